//! Two jobs that meet the same cause.

use crate::toy::{Add, origin, toy};
use crashloop_core::{
    Case, Check, CheckInfo, Event, History, Judgement, Outcome, Purpose, Search, Subject, Trouble,
    Verdict, Violation,
};
use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const CASES_EACH: u64 = 3;

/// Fails on the fact "wrong". Unlike a crash, that counts only if it happens again.
#[derive(Default)]
struct Right(Option<Violation>);

impl Check<String> for Right {
    fn info(&self) -> CheckInfo {
        CheckInfo { name: "right", meaning: "the sum is right" }
    }

    fn observe(&mut self, event: &Event<String>) {
        if event.fact().is_some_and(|fact| fact == "wrong") {
            self.0 = Some(Violation::new("wrong", "the sum is wrong"));
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.0.clone(), true, "")
    }
}

struct Inexact<S>(S);

impl<S: Subject<Step = Add, Fact = String>> Subject for Inexact<S> {
    type Step = Add;
    type Fact = String;

    fn checks(&self) -> Vec<Box<dyn Check<String>>> {
        vec![Box::<Right>::default()]
    }

    fn run(&mut self, case: &Case<Add>, history: &mut History<String>) -> Result<(), Trouble> {
        self.0.run(case, history)
    }

    fn is_exact(&self) -> bool {
        false
    }
}

/// The second job runs all of its cases while the first is running its first one again. Also
/// returns how often each job ran a case again.
fn search(first_job_fails_again: bool) -> (Outcome, [u32; 2]) {
    let (first_has_begun, second_has_ended) = (Barrier::new(2), Barrier::new(2));
    let reruns = [AtomicU32::new(0), AtomicU32::new(0)];
    let job = |slice: &Search| {
        let number = slice.shard.index as usize;
        let mut has_failed = false;
        let mut subject = Inexact(toy(|_, history: &mut History<String>| {
            if *history.purpose() != Purpose::Search
                && reruns[number].fetch_add(1, Ordering::Relaxed) == 0
                && number == 0
            {
                first_has_begun.wait();
                second_has_ended.wait();
            }
            if number == 1 || first_job_fails_again || !has_failed {
                history.fact(Duration::ZERO, "toy", "wrong".to_owned());
            }
            has_failed = true;
        }));
        if number == 1 {
            first_has_begun.wait();
        }
        slice.run(&origin(), &mut subject, |index, _| {
            let has_ended = index >= 2 * CASES_EACH;
            if has_ended && number == 1 {
                second_has_ended.wait();
            }
            (!has_ended).then(|| Case::new(vec![Add(4)]))
        })
    };
    (Search::new(1).in_parallel(2, job).unwrap(), reruns.map(AtomicU32::into_inner))
}

#[test]
fn one_job_shrinks_a_cause_and_the_cases_of_both_are_counted() {
    let (outcome, reruns) = search(true);
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    assert_eq!((&*finding.steps[0], finding.count), ("add 0", 2 * CASES_EACH));
    assert_eq!(reruns[1], 0);
}

#[test]
fn a_healthy_case_does_not_take_the_findings_of_another_job() {
    let first_has_ended = Barrier::new(2);
    let job = |slice: &Search| {
        let is_first = slice.shard.index == 0;
        let mut subject = Inexact(toy(|_, history: &mut History<String>| {
            let fact = if is_first { "wrong" } else { "right" };
            history.fact(Duration::ZERO, "toy", fact.to_owned());
        }));
        let case = Case::new(vec![Add(4)]);
        if is_first {
            let only_case = |index, _: &mut _| (index == 0).then(|| case.clone());
            let outcome = slice.run(&origin(), &mut subject, only_case);
            first_has_ended.wait();
            return outcome;
        }
        first_has_ended.wait();
        let healthy = slice.run_one(&origin(), &mut subject, case);
        assert!(healthy.as_ref().unwrap().findings.is_empty());
        healthy
    };
    assert_eq!(Search::new(1).in_parallel(2, job).unwrap().findings.len(), 1);
}

#[test]
fn a_cause_that_one_job_cannot_confirm_is_tried_by_the_next() {
    let (outcome, _) = search(false);
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    assert_eq!((&*finding.steps[0], finding.count), ("add 0", 1 + CASES_EACH));
    assert_eq!(outcome.verdict(), Verdict::Violated);
}
