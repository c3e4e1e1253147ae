//! The budget, the order of work, and what becomes of a suspicion.

use crate::toy::{Add, Toy, budget, origin, toy};
use crashloop_core::{
    Agenda, Attempt, Case, Check, CheckInfo, Choices, Copier, Event, History, Judgement, Outcome,
    Planned, Purpose, Replay, Search, StageTally, Strategy, Subject, Trouble, Verdict, Violation,
    cancellable, first_of_each, replay,
};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

/// Small numbers and large ones, and what it learnt of each.
struct Listed(Agenda<'static, Add>, Vec<bool>);

fn listed() -> Listed {
    listed_in(Agenda::default())
}

fn listed_in(mut agenda: Agenda<'static, Add>) -> Listed {
    let one = |number| vec![Add(number)];
    agenda.add("small numbers", [1, 2].map(one), [3, 4, 5, 6].map(one), 2);
    agenda.add("large numbers", [91].map(one), [92, 93].map(one), 1);
    Listed(agenda, Vec::new())
}

impl<S: Subject<Step = Add>> Strategy<S> for Listed {
    fn next(&mut self, _: &S, index: u64, _: &mut Choices) -> Option<Planned<Add>> {
        self.0.case(index)
    }

    fn learn(&mut self, _: &S, attempt: &Attempt) {
        self.1.push(attempt.has_failed());
    }

    fn first_round(&self) -> u64 {
        self.0.first_round()
    }

    fn stages(&mut self, _: Duration) -> Vec<StageTally> {
        self.0.sizes(Duration::MAX)
    }
}

#[test]
fn the_stages_can_have_their_shares_in_the_first_round_too() {
    let mut agenda = listed_in(Agenda::with_shares_from_the_start()).0;
    let order: Vec<u32> =
        (0..).map_while(|at| agenda.case(at)).map(|it| it.case.steps[0].0).collect();
    assert_eq!(order, [1, 2, 91, 3, 4, 92, 5, 6, 93]);
}

#[test]
fn each_kind_comes_once_before_any_comes_twice_and_then_the_stages_take_turns() {
    let mut agenda = listed().0;
    let order: Vec<u32> =
        (0..).map_while(|at| agenda.case(at)).map(|it| it.case.steps[0].0).collect();
    assert_eq!(order, [1, 91, 2, 3, 4, 92, 5, 6, 93]);
    assert_eq!(
        first_of_each([11, 12, 13, 21, 22, 31], |it| it / 10),
        (vec![11, 21, 31], vec![12, 22, 13])
    );
}

#[test]
fn a_search_says_what_it_tried_out_of_how_much_and_the_strategy_sees_each_result() {
    let (mut strategy, mut subject) = (listed(), crate::toy::overflowing("boom"));
    let outcome = budget(1, 4).explore(&origin(), &mut subject, &mut strategy).unwrap();
    let stages: Vec<_> = outcome.stages.iter().map(ToString::to_string).collect();
    assert_eq!(stages, ["3 of 6 small numbers", "1 of 3 large numbers"]);
    assert_eq!(strategy.1, [false, true, false, false]);
}

#[test]
fn time_that_ends_in_the_first_round_is_inconclusive_and_a_budget_in_cases_is_not() {
    let slow = || toy(|_, _| std::thread::sleep(Duration::from_millis(5)));
    let mut brief = Search::new(1);
    brief.time_max = Some(Duration::from_millis(1));
    let doubts = brief.explore(&origin(), &mut slow(), &mut listed()).unwrap().doubts();
    assert!(doubts.len() == 1 && doubts[0].contains("needs about --time"), "{doubts:?}");
    let chosen = budget(1, 1).explore(&origin(), &mut slow(), &mut listed()).unwrap();
    assert_eq!(chosen.verdict(), Verdict::Held);
}

#[test]
fn a_slow_start_in_each_case_does_not_use_up_the_first_round() {
    let mut slow_to_start = toy(|_, history| {
        std::thread::sleep(Duration::from_millis(250));
        history.add_start_up(Duration::from_secs(20));
    });
    let mut brief = Search::new(1);
    brief.time_max = Some(Duration::from_millis(200));
    let outcome = brief.explore(&origin(), &mut slow_to_start, &mut listed()).unwrap();
    assert_eq!((outcome.verdict(), outcome.total.cases), (Verdict::Held, 3));
}

/// Only a 7 exercises it, and that is a failure on the fact "lost".
#[derive(Default)]
struct Sevens(bool, bool);

impl Check<String> for Sevens {
    fn info(&self) -> CheckInfo {
        CheckInfo { name: "sevens", meaning: "no 7 is lost" }
    }

    fn observe(&mut self, event: &Event<String>) {
        self.0 |= event.fact().is_some_and(|it| it == "add 7");
        self.1 |= event.fact().is_some_and(|it| it == "lost");
    }

    fn judge(&self) -> Judgement {
        match self {
            Self(_, true) => Judgement::Violated(vec![Violation::new("lost", "a 7 is lost")]),
            Self(true, _) => Judgement::Held,
            _ => Judgement::Unexercised("no case had a 7".into()),
        }
    }
}

type Behaviour = Arc<dyn Fn(u32, &mut History<String>) + Send + Sync>;

/// A toy that is not exact, is held to `Sevens` too, and is slow to confirm.
#[derive(Clone)]
struct Slow {
    behaviour: Behaviour,
    can_be_copied: bool,
}

fn slow(behaviour: impl Fn(u32, &mut History<String>) + Send + Sync + 'static) -> Slow {
    Slow { behaviour: Arc::new(behaviour), can_be_copied: true }
}

impl Subject for Slow {
    type Step = Add;
    type Fact = String;

    fn checks(&self) -> Vec<Box<dyn Check<String>>> {
        let mut checks = toy(|_, _| {}).checks();
        checks.push(Box::<Sevens>::default());
        checks
    }

    fn run(&mut self, case: &Case<Add>, history: &mut History<String>) -> Result<(), Trouble> {
        Toy { behaviour: &*self.behaviour, is_exact: false }.run(case, history)
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn is_slow_to_confirm(&self) -> bool {
        true
    }

    fn copier<'a>(&self) -> Option<Copier<'a, Self>> {
        let copy = self.clone();
        if self.can_be_copied { Some(Box::new(|_| Ok(copy))) } else { None }
    }
}

fn search_of(search: &Search, subject: &mut Slow, numbers: &[u32]) -> Outcome {
    let case = |index, _: &mut _| Some(Case::new(vec![Add(*numbers.get(index as usize)?)]));
    search.run(&origin(), subject, case).unwrap()
}

fn say(history: &mut History<String>, fact: &str) {
    history.fact(Duration::ZERO, "toy", fact.to_owned());
}

#[test]
fn a_check_that_no_case_exercised_is_inconclusive_unless_the_user_chose_the_cases() {
    let doubts = |search, numbers| search_of(&search, &mut slow(|_, _| {}), numbers).doubts();
    assert_eq!(doubts(Search::new(1), &[1]), ["sevens was not tested: no case had a 7"]);
    assert_eq!(doubts(Search::new(1), &[1, 7]), [""; 0]);
    assert_eq!(doubts(budget(1, 1), &[1, 7]), [""; 0]);
}

#[test]
fn the_search_goes_on_while_a_confirmation_waits() {
    for (can_be_copied, lasts) in [(true, true), (true, false), (false, true), (false, false)] {
        let has_gone_on = AtomicBool::new(false);
        let mut subject = slow(move |number, history| {
            has_gone_on.fetch_or(number == 7, Ordering::Relaxed);
            let is_confirming = *history.purpose() == Purpose::Confirm;
            // A confirmation that held up the search would never end.
            while is_confirming && !has_gone_on.load(Ordering::Relaxed) {
                std::thread::yield_now();
            }
            if number == 5 && (lasts || !is_confirming) {
                say(history, "timed out");
            }
        });
        subject.can_be_copied = can_be_copied;
        let outcome = search_of(&Search::new(1), &mut subject, &[5, 5, 7]);
        let counts: Vec<_> = outcome.findings.iter().map(|it| it.count).collect();
        let expected =
            if lasts { (Verdict::Violated, vec![2], 2) } else { (Verdict::Held, vec![], 0) };
        assert_eq!((outcome.verdict(), counts, outcome.total.failing), expected, "{outcome:#?}");
    }
}

#[test]
fn at_the_deadline_a_suspicion_is_kept_and_the_run_is_inconclusive() {
    let mut search = Search::new(1);
    search.deadline = Some(Instant::now() + Duration::from_secs(1));
    let cutoff = search.cutoff();
    let mut subject = slow(move |_, history| {
        while *history.purpose() == Purpose::Confirm && !cutoff.has_come() {
            std::thread::sleep(Duration::from_millis(5));
        }
        say(history, "timed out");
    });
    let outcome = search_of(&search, &mut subject, &[7]);
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert!(outcome.findings[0].to_string().starts_with("SUSPECTED prompt"), "{outcome:#?}");
}

#[test]
fn a_failure_that_hardly_comes_again_fails_the_run_only_with_a_crash_to_show() {
    for (is_crash, verdict) in [(false, Verdict::Inconclusive), (true, Verdict::Violated)] {
        let has_failed = AtomicBool::new(false);
        let mut subject = slow(move |_, history| match has_failed.swap(true, Ordering::Relaxed) {
            true => {}
            false if is_crash => crate::toy::crash(history, "boom"),
            false => say(history, "lost"),
        });
        let outcome = search_of(&Search::new(1), &mut subject, &[7]);
        assert_eq!((outcome.verdict(), outcome.findings.len()), (verdict, 1));
    }
}

#[test]
fn the_runs_that_a_cancel_cuts_short_do_not_make_a_failure_rare() {
    let cancel = Arc::new(AtomicBool::new(false));
    let search = cancellable(&Search::new(1), &cancel);
    let has_failed = AtomicBool::new(false);
    let mut subject = slow(move |_, history| {
        if has_failed.swap(true, Ordering::Relaxed) {
            cancel.store(true, Ordering::Relaxed);
        } else {
            say(history, "lost");
        }
    });
    let outcome = search_of(&search, &mut subject, &[7, 7]);
    assert_eq!((outcome.verdict(), outcome.total.cases), (Verdict::Violated, 1), "{outcome:#?}");
    assert_eq!(outcome.doubts(), [""; 0]);
}

#[test]
fn a_replay_tries_again_what_went_unjudged_but_not_for_ever() {
    let mut losing = slow(|number, history| {
        if number == 7 {
            say(history, "lost");
        }
    });
    let finding = search_of(&Search::new(1), &mut losing, &[7]).findings.remove(0);
    let unjudged_in = |period: u32| {
        let runs = AtomicU32::new(0);
        let mut subject = slow(move |_, history| {
            if runs.fetch_add(1, Ordering::Relaxed).is_multiple_of(period) {
                history.doubt("the fault did not fire");
            }
        });
        replay(&finding, &mut subject).unwrap()
    };
    assert_eq!(unjudged_in(2).verdict(), Verdict::Held);
    assert_eq!(unjudged_in(1), Replay::Inconclusive("the fault did not fire".into()));
}
