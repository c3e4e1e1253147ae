//! The order of the single faults. There is seldom time for all, so each kind comes early.

use crashloop_core::first_of_each;

use crate::stable_hash::StableHash;
use crate::{Effect, NthCall, Plan, Step, When};

/// The steps of one case.
type Steps = Vec<Step>;

impl Plan {
    /// The cases of [`faulted`](Self::faulted): one of each kind of fault, writes first, and then
    /// the rest. Among those, a kill after each write and a failure of each write come first.
    pub fn faults_in_rounds(&self, seed: u64) -> (Vec<Steps>, Vec<Steps>) {
        let mut all = self.faulted();
        all.sort_by_cached_key(|steps| {
            let request = request_of(steps);
            // How often a request is repeated depends on timing, so repeats come last.
            let is_repeat = request.is_some_and(|it| it.nth > 1);
            let is_write = request.is_some_and(|it| it.class.is_write());
            // If a controller misses a deletion, no later event makes up for it.
            let ends_in_deletion = matches!(steps.last(), Some(Step::Delete { .. }));
            // Unlike a shuffle, a hash leaves the others in order when one case is added.
            let words = steps.iter().map(Step::to_string);
            let hash = words.fold(StableHash::default().number(seed), |hash, it| hash.text(&it));
            (is_repeat, !is_write, !ends_in_deletion, hash.finish())
        });
        let (mut first_round, mut rest) = first_of_each(all, kind_of);
        first_round.sort_by_key(|steps| urgency(steps));
        rest.sort_by_key(|steps| {
            (request_of(steps).is_some_and(|it| it.nth > 1), urgency(steps).min(2))
        });
        (first_round, rest)
    }
}

/// The request that meets the fault, unless that is an outage.
fn request_of(steps: &[Step]) -> Option<&NthCall> {
    steps.iter().find_map(Step::awaited)
}

/// Cases with a lower value run sooner.
fn urgency(steps: &[Step]) -> u8 {
    let is_write = request_of(steps).is_some_and(|it| it.class.is_write());
    let has = |wanted| {
        steps.iter().any(|it| matches!(it, Step::Fault { effect, .. } if *effect == wanted))
    };
    match is_write {
        true if has(Effect::Kill) => 0,
        true if has(Effect::Fail) => 1,
        true => 2,
        false => 3,
    }
}

fn kind_of(steps: &Steps) -> String {
    let kind = steps.iter().rev().find_map(|step| match step {
        Step::Fault { effect, .. } => Some(effect.to_string()),
        Step::Outage { of, .. } => Some(of.sort().to_owned()),
        _ if matches!(step.when(), Some(When::Before(_))) => Some("overtaken".to_owned()),
        _ => None,
    });
    kind.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::time::Duration;

    use crashloop_core::{Event, Happening};
    use serde_json::json;

    use super::*;
    use crate::{Action, CallClass, Called, Changed, Fact, ObjectName, Run};

    /// A run in which the controller makes these requests, as `verb resource code`, after one change.
    fn run(requests: &[&str]) -> Run {
        let called = |request: &str| {
            let [verb, resource, code] = request.split(' ').collect::<Vec<_>>()[..] else {
                panic!()
            };
            let class = CallClass { verb: verb.into(), resource: resource.into() };
            let (words, code) = (request.into(), code.parse().ok());
            Fact::Called(Called {
                class,
                words,
                code,
                refusal: None,
                is_guarded: true,
                allows_stale: false,
            })
        };
        let object = ObjectName::of(&json!({}));
        let change =
            Changed { step: 0, action: Action::Create, object, mutation: None, refusal: None };
        let facts = [called("watch configmaps 200"), Fact::Changed(change)].into_iter();
        let event =
            |fact| Event { at: Duration::ZERO, lane: String::new(), what: Happening::Fact(fact) };
        let events = facts.chain(requests.iter().map(|it| called(it))).map(event).collect();
        Run { events, doubts: Vec::new() }
    }

    fn planned(runs: &[Run]) -> (Vec<Steps>, Vec<Steps>) {
        let sample = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
        let mut plan = Plan::new(&[], vec![sample]).unwrap();
        plan.learn_agreed(runs);
        plan.faults_in_rounds(7)
    }

    #[test]
    fn each_kind_of_fault_comes_once_before_any_comes_twice_and_writes_come_first() {
        let (first, rest) = planned(&[run(&["get secrets 200", "update secrets 200"])]);
        let kinds: BTreeSet<String> = first.iter().map(kind_of).collect();
        assert_eq!(kinds.len(), first.len());
        assert!(
            rest.len() > first.len() && rest.iter().all(|steps| kinds.contains(&kind_of(steps)))
        );
        let on_writes = first.iter().map(|it| request_of(it).is_some_and(|it| it.class.is_write()));
        assert_eq!(on_writes.take_while(|it| *it).count(), 8);
    }

    #[test]
    fn calibrations_that_differ_by_timing_plan_the_same_cases() {
        let usual = || run(&["get secrets 200", "update secrets 200"]);
        let reordered = run(&["update secrets 200", "update secrets 409", "get secrets 200"]);
        let longer =
            run(&["get secrets 200", "update secrets 200", "get secrets 200", "get pods 200"]);
        let words = |runs: &[Run]| {
            format!(
                "{:?}",
                planned(runs).1.concat().iter().map(Step::to_string).collect::<Vec<_>>()
            )
        };
        assert_eq!(words(&[usual(), usual()]), words(&[reordered, longer]));
        let twice = || run(&["get secrets 200", "update secrets 200", "get secrets 200"]);
        assert_eq!(words(&[usual(), usual()]), words(&[twice(), twice()]));
        assert_ne!(words(&[usual()]), words(&[twice()]));
        assert_ne!(words(&[usual()]), words(&[run(&["get secrets 200"])]));
    }
}
