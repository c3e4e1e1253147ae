use crashloop_mqtt::{Broker, ClientError, Message};
use std::time::Duration;

const WAIT: Duration = Duration::from_secs(30);

#[test]
fn properties_pass_in_order_with_repeats_and_empty_keys() {
    let broker = Broker::start().unwrap();
    let client = broker.client().unwrap();
    client.subscribe("a/#").unwrap();
    let mut message = Message::new("a/b", vec![7; 1 << 20]);
    message.content_type = Some("x/y".into());
    message.user_properties =
        [("k", "2"), ("", ""), ("k", "1")].map(|(k, v)| (k.into(), v.into())).into();
    client.publish(&message).unwrap();
    assert_eq!(client.receive(WAIT).unwrap(), Some(message));
    assert_eq!(client.receive(Duration::from_millis(10)).unwrap(), None);
}

#[test]
fn nothing_is_dropped_for_a_subscriber_that_is_a_whole_window_behind() {
    let broker = Broker::start().unwrap();
    let (publisher, subscriber) = (broker.client().unwrap(), broker.client().unwrap());
    subscriber.subscribe("#").unwrap();
    let window = Broker::WINDOW_BYTES / 14_010;
    let payload = bytes::Bytes::from(vec![b'x'; 14_000]);
    for index in 0..6000 + window {
        if let Some(due) = index.checked_sub(window) {
            assert_eq!(subscriber.receive(WAIT).unwrap().unwrap().topic, format!("n/{due}"));
        }
        if index < 6000 {
            let message = Message::new(format!("n/{index}"), payload.clone());
            publisher.publish_without_waiting(&message).unwrap();
        }
    }
    publisher.flush().unwrap();
}

#[test]
fn threads_share_one_client() {
    let broker = Broker::start().unwrap();
    let (client, subscriber) = (&broker.client().unwrap(), broker.client().unwrap());
    subscriber.subscribe("#").unwrap();
    std::thread::scope(|scope| {
        for thread in 0..10 {
            let message = move |index| Message::new(format!("{thread}/{index}"), "x");
            scope.spawn(move || (0..20).for_each(|index| client.publish(&message(index)).unwrap()));
        }
    });
    let topics: std::collections::BTreeSet<_> =
        (0..200).map(|_| subscriber.receive(WAIT).unwrap().unwrap().topic).collect();
    assert_eq!(topics.len(), 200);
}

#[test]
fn a_topic_may_start_with_any_character_and_a_string_that_is_too_long_is_refused() {
    let client = Broker::start().unwrap().client().unwrap();
    client.subscribe("#").unwrap();
    let too_long = Message::new("a".repeat(1 << 16), "x");
    assert!(matches!(client.publish(&too_long), Err(ClientError::Unsendable(_))));
    client.publish(&Message::new("éa", "x")).unwrap();
    assert_eq!(client.receive(WAIT).unwrap().unwrap().topic, "éa");
}

#[test]
fn properties_do_not_count_towards_the_window() {
    let broker = Broker::start().unwrap();
    let (publisher, subscriber) = (broker.client().unwrap(), broker.client().unwrap());
    subscriber.subscribe("#").unwrap();
    let mut message = Message::new("a", "x");
    message.correlation_data = Some(vec![0; 60_000].into());
    for _ in 0..1200 {
        publisher.publish_without_waiting(&message).unwrap();
    }
    publisher.flush().unwrap();
    for _ in 0..1200 {
        assert!(subscriber.receive(WAIT).unwrap().is_some());
    }
}

#[test]
fn text_that_mqtt_forbids_reaches_the_subscriber() {
    let client = Broker::start().unwrap().client().unwrap();
    client.subscribe("a#").unwrap();
    client.subscribe("#").unwrap();
    for text in ["", "a/+", "a\0b"] {
        let mut message = Message::new(text, "x");
        message.response_topic = Some(text.into());
        message.user_properties = vec![(text.into(), text.into())];
        client.publish(&message).unwrap();
        assert_eq!(client.receive(WAIT).unwrap(), Some(message));
    }
}

#[test]
fn each_filter_that_matches_gets_a_copy() {
    let client = Broker::start().unwrap().client().unwrap();
    client.subscribe("a/#").unwrap();
    client.subscribe("+/b").unwrap();
    client.publish(&Message::new("a/b", "x")).unwrap();
    client.publish(&Message::new("a/c", "x")).unwrap();
    let topics = [(); 3].map(|()| client.receive(WAIT).unwrap().unwrap().topic);
    assert_eq!(topics, ["a/b", "a/b", "a/c"]);
}

#[test]
fn the_members_of_a_shared_subscription_take_turns_whatever_else_is_published() {
    let broker = Broker::start().unwrap();
    let [sender, workers @ ..] = [(); 3].map(|()| broker.client().unwrap());
    workers.iter().for_each(|worker| worker.subscribe("$share/group/jobs").unwrap());
    for topic in ["jobs", "results", "jobs"] {
        sender.publish(&Message::new(topic, "x")).unwrap();
    }
    for worker in workers {
        assert!(worker.receive(WAIT).unwrap().is_some());
    }
}
