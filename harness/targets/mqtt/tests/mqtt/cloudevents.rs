use crashloop_mqtt::{CloudEvent, EventError, Message, Mode};

const MODES: [Mode; 3] = [Mode::Binary, Mode::BinaryPrefixed, Mode::Structured];

fn event() -> CloudEvent {
    CloudEvent::new("1", "/s", "t").with("extra", "e").with_data("application/json", r#"{"a":1}"#)
}

#[test]
fn every_sort_of_data_goes_there_and_back_in_every_mode() {
    let events = [
        event(),
        CloudEvent::new("1", "/s", "t"),
        event().with_data("text/plain", "not \"JSON\""),
        event().with_data("application/octet-stream", vec![0xff, 0]),
    ];
    for (event, mode) in events.iter().flat_map(|event| MODES.map(|mode| (event, mode))) {
        let message = event.encode("a", mode);
        assert_eq!(Mode::of(&message), Some(mode));
        assert_eq!(CloudEvent::decode(&message).as_ref(), Ok(event), "{mode:?}");
    }
}

#[test]
fn a_missing_or_empty_attribute_is_named() {
    for (name, mode) in ["id", "source", "type"].iter().flat_map(|n| MODES.map(|m| (*n, m))) {
        let decode = |event: &CloudEvent| CloudEvent::decode(&event.encode("a", mode));
        let mut event = event().with(name, "");
        assert_eq!(decode(&event), Err(EventError::Empty(name)));
        event.attributes.remove(name);
        assert_eq!(decode(&event), Err(EventError::Missing(name)));
    }
}

#[test]
fn repeats_empty_keys_and_unfit_data_are_named() {
    let with = |mode, key: &str| {
        let mut message = event().encode("a", mode);
        message.user_properties.push((key.into(), "2".into()));
        CloudEvent::decode(&message)
    };
    assert_eq!(with(Mode::Binary, "id"), Err(EventError::Repeated("id".into())));
    assert_eq!(with(Mode::BinaryPrefixed, "ce-extra"), Err(EventError::Repeated("extra".into())));
    assert_eq!(with(Mode::BinaryPrefixed, ""), Err(EventError::EmptyKey));
    assert_eq!(with(Mode::BinaryPrefixed, "id"), Ok(event()));
    let twice = r#"{"specversion":"1.0","id":"1","id":"2","source":"s","type":"t"}"#;
    assert_eq!(
        CloudEvent::decode(&Message::new("a", twice)),
        Err(EventError::Repeated("id".into()))
    );
    let torn = event().with_data("application/x+json; v=1", "{").encode("a", Mode::Binary);
    assert!(matches!(CloudEvent::decode(&torn), Err(EventError::Data { .. })));
}

#[test]
fn the_content_type_may_be_a_user_property() {
    let mut message = event().encode("a", Mode::BinaryPrefixed);
    let content_type = message.content_type.take().unwrap();
    message.user_properties.push(("Content-Type".into(), content_type));
    assert_eq!(CloudEvent::decode(&message), Ok(event()));
}

#[test]
fn plain_mqtt_claims_no_event() {
    let mut message = Message::new("a", r#"{"id":1,"rejected":{"specversion":"1.0"}}"#);
    message.user_properties = ["id", "source", "type"].map(|key| (key.into(), "x".into())).into();
    assert_eq!(CloudEvent::decode(&message), Err(EventError::NotAnEvent));
}
