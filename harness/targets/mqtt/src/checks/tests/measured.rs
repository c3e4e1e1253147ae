//! The checks that judge a measurement.

use super::judged;
use crate::{Answers, Count, Fact, Interruption, Load, Loads, Reaction, Reactions, Retries};
use crashloop_program::Usage;
use serde_json::{Value, json};
use std::time::Duration;

#[test]
fn a_check_with_a_case_of_its_own_is_missed_only_where_it_applies() {
    assert_eq!(judged("none-lost", &[Fact::Applies("backs-off")]), "inapplicable");
    assert_eq!(judged("none-lost", &[Fact::Applies("none-lost")]), "unexercised");
}

#[test]
fn a_loss_is_put_down_to_the_kill_only_if_a_response_was_owed_then() {
    let across_a_kill = |before: (u64, u64), in_all: (u64, u64)| {
        let [before, in_all] =
            [before, in_all].map(|(acknowledged, answered)| Count { acknowledged, answered });
        judged(
            "none-lost",
            &[Fact::Answers(Answers { interruption: Interruption::Kill, before, in_all })],
        )
    };
    assert_eq!(across_a_kill((9, 3), (20, 14)), "acknowledged before a kill");
    assert_eq!(across_a_kill((9, 9), (20, 9)), "queued for its session");
    assert_eq!(across_a_kill((9, 3), (20, 20)), "held");
    assert_eq!(across_a_kill((9, 10), (20, 21)), "held");
}

#[test]
fn a_few_quick_attempts_or_a_steady_pause_are_no_storm() {
    let retries = |attempts, ms| {
        judged(
            "backs-off",
            &[Fact::Retries(Retries { attempts, within: Duration::from_millis(ms) })],
        )
    };
    assert_eq!([retries(11, 10), retries(100, 2000)], ["held"; 2]);
    assert_eq!([retries(300, 40), retries(190, 2000)], ["reconnect storm"; 2]);
}

/// Three values for new messages, two for retained ones, and one for a reconnect alone.
fn retained(field: &str, values: Value) -> String {
    let reaction = |value: &Value| {
        let mut reaction = Reaction::default();
        if field == "POST" {
            reaction.writes.extend(value.as_str().map(String::from));
        } else if !value.is_null() {
            reaction.values.insert(("state".into(), field.into()), value.clone());
        }
        reaction
    };
    let all: Vec<Reaction> = values.as_array().unwrap().iter().map(reaction).collect();
    let reactions =
        Reactions { live: all[..3].into(), retained: all[3..5].into(), bare: all[5].clone() };
    judged("retained-once", &[Fact::Reactions(reactions.into())])
}

#[test]
fn a_toggle_a_count_and_a_post_show_that_a_command_was_carried_out_again() {
    assert_eq!(retained("power", json!(["ON", "OFF", "ON", "OFF", "ON", "ON"])), "acts again");
    assert_eq!(retained("grams", json!([90, 80, 70, 60, 50, null])), "acts again");
    assert_eq!(retained("POST", json!(["a", "a", "a", "a", "a", null])), "acts again");
}

#[test]
fn state_ids_and_what_any_reconnect_does_are_not_acting() {
    for (field, values) in [
        ("power", json!(["ON", "ON", "ON", "ON", "ON", null])),
        ("power", json!(["ON", "OFF", "ON", "ON", "ON", "ON"])),
        ("token", json!(["a", "b", "c", "d", "e", null])),
        ("uptime", json!([1, 2, 3, 5, 7, null])),
        ("count", json!([1, 2, 3, 4, 5, 6])),
        ("reply.seq", json!([1, 2, 3, 4, 5, null])),
        ("messageId", json!([1, 2, 3, 4, 5, null])),
        ("POST", json!(["a", "a", "a", "a", "a", "a"])),
        ("POST", json!(["a", "a", "a", null, null, null])),
    ] {
        assert_eq!(retained(field, values.clone()), "held", "{field} {values}");
    }
}

fn memory(changing: [u64; 8], fixed: [u64; 8]) -> String {
    let [changing, fixed] = [changing, fixed].map(|megabytes| Load {
        messages: 30_000,
        usage: megabytes.map(|it| Usage { memory_bytes: it << 20, ..Usage::default() }).into(),
        at_rest: None,
    });
    judged("bounded-memory", &[Fact::Loads(Loads { changing, fixed }.into())])
}

#[test]
fn warm_up_garbage_and_a_full_cache_are_no_leak() {
    let (flat, rising) = ([9; 8], [10, 12, 14, 16, 18, 20, 22, 24]);
    assert_eq!(memory(rising, flat), "memory");
    assert_eq!(memory(rising, rising), "held");
    assert_eq!(memory([10, 30, 10, 40, 10, 50, 10, 60], flat), "held");
    assert_eq!(memory([10, 20, 30, 40, 50, 51, 51, 51], flat), "held");
}

#[test]
fn threads_that_end_by_themselves_are_no_leak_and_a_short_load_is_no_pass() {
    let threads = |counts: [u64; 4], at_rest, messages| {
        let usage = |threads| Usage { threads, memory_bytes: threads << 20, files: 3 };
        let changing =
            Load { messages, usage: counts.map(usage).into(), at_rest: Some(usage(at_rest)) };
        judged("bounded-memory", &[Fact::Loads(Loads { changing, ..Loads::default() }.into())])
    };
    assert_eq!(threads([200, 400, 600, 800], 800, 800), "threads");
    assert_eq!(threads([200, 400, 600, 800], 2, 1000), "held");
    assert_eq!(threads([2; 4], 2, 200), "inapplicable");
}
