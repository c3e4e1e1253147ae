//! The bytes that are sent for a sample, and for its mutations.

use super::mutations::Mutations;
use crate::Input;
use crate::good_message::GoodMessage;
use crate::{Message, Sample};
use crashloop_manifest::WrittenDocument;
use serde_json::json;

const EVENT: &str = r#"{"specversion":"1.0","type":"t","id":"a-1","source":"s","seq":7,"data":{"z":1.10,"id":"a-1"}}"#;

/// In its first mode, as it is after a finding has saved it.
fn good(yaml: &str) -> GoodMessage {
    let documents = WrittenDocument::read_bytes("messages.yaml", yaml.as_bytes()).unwrap();
    let sample = Sample::all_in(&documents[0]).unwrap().remove(0);
    let restored = serde_json::from_value(json!(sample)).unwrap();
    let [own, restored] =
        [sample, restored].map(|it| GoodMessage::of_sample(1, &it, true).remove(0));
    assert_eq!(own.message(), restored.message());
    restored
}

fn mutated(good: GoodMessage, change: &str) -> String {
    let is_it = |input: &Input| input.change.as_deref() == Some(change);
    let (common, rest) = Mutations::of(good, true).sweep();
    let input = common.into_iter().map(|(_, input)| input).chain(rest).find(is_it).expect(change);
    String::from_utf8(input.message().payload.into()).unwrap()
}

#[test]
fn a_payload_is_sent_as_written() {
    for text in ["ON", "True", "21.0", "0755", "1e3", "+1", "18446744073709551617", "null", ""] {
        assert_eq!(good(&format!("topic: a\npayload: {text}")).message().payload, text);
    }
    let payload = |text| good(text).message().payload;
    assert_eq!(payload("{topic: a, payload: {y: 20, x: 10}}"), r#"{"y":20,"x":10}"#);
    assert_eq!(payload(r#"[{"topic": "a", "payload": {"t": 21.0}}]"#), r#"{"t":21.0}"#);
    assert_eq!(payload("{topic: a, payload: !!binary /wA=}")[..], [0xff, 0]);
}

#[test]
fn properties_are_sent_as_written() {
    let properties = "user_properties: {y: 1.10, a: on, y: 2}\ncorrelation_data: !!binary /wA=";
    let mut expected = Message::new("a", "x");
    let pairs = [("y", "1.10"), ("a", "on"), ("y", "2")];
    expected.user_properties = pairs.map(|(key, value)| (key.into(), value.into())).into();
    expected.correlation_data = Some(vec![0xff, 0].into());
    assert_eq!(good(&format!("topic: a\npayload: x\n{properties}")).message(), expected);
}

#[test]
fn a_mutation_leaves_the_other_fields_as_written() {
    let json = r#"{"z":21.0,"m":1,"a":18446744073709551617}"#;
    for payload in [json.to_owned(), format!("'{json}'")] {
        let good = good(&format!("topic: a\npayload: {payload}"));
        assert_eq!(mutated(good, "without m"), json.replace(r#""m":1,"#, ""));
    }
}

#[test]
fn a_structured_event_keeps_its_order_and_its_types_and_only_its_own_id_is_made_fresh() {
    let good = good(&format!("topic: a\nevent: {EVENT}"));
    assert_eq!(good.input().numbered(5).payload, EVENT.replacen("a-1", "10000005", 1));
    let untyped = mutated(good.clone(), "without the attribute type");
    assert_eq!(untyped, EVENT.replace(r#""type":"t","#, ""));
    assert_eq!(mutated(good, "without id"), EVENT.replace(r#","id":"a-1"}"#, "}"));
}

#[test]
fn an_event_s_binary_data_arrives_as_its_bytes() {
    let event = "event: {specversion: 1.0, id: a, source: s, type: t, data: !!binary MTI=}";
    assert_eq!(good(&format!("topic: a\nmode: binary\n{event}")).message().payload, "12");
    let structured = good(&format!("topic: a\n{event}")).message().payload;
    assert!(structured.ends_with(br#""type":"t","data_base64":"MTI="}"#), "{structured:?}");
}

#[test]
fn a_sample_in_an_older_finding_sends_what_it_sent_then() {
    let sample = serde_json::from_value(json!({"topic": "a", "payload": {"true": 20, "x": 10}}));
    let good = GoodMessage::of_sample(1, &sample.unwrap(), true).remove(0);
    assert_eq!(good.message().payload, r#"{"true":20,"x":10}"#);
}

#[test]
fn the_edits_of_a_body_are_worked_out_from_a_saved_message_in_each_form() {
    let event = format!("event: {EVENT}");
    for body in
        ["payload: {z: 1, list: [a, b]}", "payload: ON", &event, &format!("mode: binary\n{event}")]
    {
        let good = good(&format!("topic: a\n{body}"));
        let mutations = Mutations::of(good.clone(), true);
        assert!(good.edited_into(&good.input()).unwrap().edits.is_empty());
        let mutants = mutations.mutator.as_ref().unwrap().sweep();
        // Text stays text whatever is put there, and an event's own decoding rewrites bare data.
        let mutants = mutants.filter(|(it, value)| {
            if it.sample.is_string() { value.is_string() } else { value.is_object() }
        });
        let mut count = 0;
        for (mutant, value) in mutants {
            let Some(input) = mutations.with_edits(&mutant) else { continue };
            let saved = serde_json::from_value(json!(input)).unwrap();
            assert_eq!(good.edited_into(&saved).map(|it| it.value()), Some(value), "{input}");
            count += 1;
        }
        assert!(count > 3, "{body}");
    }
}

#[test]
fn a_message_with_another_attribute_is_no_edit_of_its_body() {
    let good = good(&format!("topic: a\nevent: {EVENT}"));
    let (common, _) = Mutations::of(good.clone(), true).sweep();
    let (_, input) = common.iter().find(|(kind, _)| kind == "an odd type").unwrap();
    assert!(good.edited_into(input).is_none());
}
