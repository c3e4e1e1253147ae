//! Correct behaviour is never a finding.

use crate::support::{
    EVENT, PAHO, PLAIN, assert_held, cases, held, run, run_case, setup, small_agent,
};
use crashloop_core::{Search, Shard, Verdict};
use crashloop_mqtt::Step;
use std::time::Duration;

#[test]
fn a_sound_agent_is_put_to_each_check_of_the_first_round_and_holds() {
    let outcome = run(small_agent("sound", EVENT), &cases(1, 36));
    assert_held(&outcome);
    for check in ["no-crash", "no-hang", "well-formed", "whole-events", "unique-events", "recovers"]
    {
        assert!(held(&outcome, check) > 0, "{check}");
    }
    for tag in ["burst", "cold start", "connection reset", "duplicate", "mutated message"] {
        assert!(outcome.tags.contains_key(tag), "{tag}");
    }
}

#[test]
fn a_time_that_ends_in_the_first_round_is_inconclusive_but_calibration_is_finished() {
    let mut search = Search::new(1);
    search.time_max = Some(Duration::from_millis(1));
    let outcome = run(small_agent("sound", EVENT), &search);
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert!(outcome.doubts()[0].contains("that needs about --time"), "{:?}", outcome.doubts());
    assert!(search.notes.all().contains(&"the agent responds on replies".to_owned()));
}

#[test]
fn a_plain_agent_with_no_samples_is_not_held_to_cloudevents() {
    let outcome = run(small_agent("plain 2", ""), &cases(1, 12));
    assert_held(&outcome);
    assert_eq!(held(&outcome, "whole-events"), 0);
    assert!(held(&outcome, "no-hang") > 0 && outcome.tags.contains_key("mutated message"));
}

#[test]
fn an_exit_on_a_lost_connection_is_answered_with_a_restart() {
    assert_held(&run(small_agent("exits-on-reset", PLAIN), &cases(1, 18)));
}

#[test]
fn an_agent_may_ignore_an_id_that_it_has_seen() {
    let outcome = run(small_agent("ignores-seen-ids", EVENT), &cases(1, 20));
    assert_held(&outcome);
    assert!(held(&outcome, "whole-events") > 10);
}

#[test]
fn an_id_made_from_a_duplicate_s_id_may_repeat() {
    let outcome = run(small_agent("derives-ids", EVENT), &cases(1, 18));
    assert_held(&outcome);
    assert!(outcome.tags.contains_key("duplicate"));
}

#[test]
fn a_relay_is_not_blamed_for_the_broken_events_that_it_was_sent() {
    assert_held(&run(small_agent("relays", EVENT), &cases(1, 36)));
}

#[test]
fn a_publisher_that_has_finished_has_not_hung() {
    let mut setup = small_agent("ticks-twenty-times", "");
    setup.settle = Some(Duration::from_secs(1));
    let steps =
        vec![Step::Listen { ms: 1500 }, Step::Reset { after_packets: 0, sessions_lost: false }];
    assert_held(&run_case(setup, &steps));
}

#[test]
fn shards_together_run_each_case_once() {
    let shard = |index| {
        let mut search = cases(1, 9);
        search.shard = Shard { index, count: 2 };
        run(small_agent("sound", PLAIN), &search)
    };
    let (mut outcome, whole) = (shard(0), run(small_agent("sound", PLAIN), &cases(1, 9)));
    outcome.merge(shard(1));
    assert_eq!(
        (outcome.total, outcome.tags, outcome.stages),
        (whole.total, whole.tags, whole.stages)
    );
}

#[test]
fn samples_that_miss_every_subscription_prove_nothing() {
    let mut setup = small_agent("sound", "{topic: elsewhere, payload: x}");
    setup.settle = Some(Duration::from_secs(2));
    let outcome = run(setup, &cases(1, 2));
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert_eq!(outcome.doubts()[0], "no sample reaches the agent, which subscribes to commands/#");
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn paho_s_trusting_twin_is_caught_with_its_traceback() {
    let setup = setup(&["python3", PAHO, "{broker_port}", "--trusting"], PLAIN);
    let finding = crate::support::first_finding(setup, false);
    assert!(finding.summary.contains("JSONDecodeError"), "{finding}");
    assert_eq!(finding.signature, "json.decoder.JSONDecodeError at paho_agent.py:17 in name_in");
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn a_heartbeat_is_not_taken_for_an_answer() {
    let setup = setup(&["python3", PAHO, "{broker_port}", "--heartbeat"], PLAIN);
    let search = cases(1, 2);
    assert_held(&run(setup, &search));
    let notes = search.notes.all();
    assert!(notes.iter().all(|note| !note.contains("responds on")), "{notes:?}");
}
