//! A subject that adds up numbers, and fails as its `behaviour` says.

use crashloop_core::{
    Case, Check, CheckInfo, Choices, Crash, Event, Finding, History, Judgement, NoCrash, Origin,
    Outcome, Search, Step, Subject, Trouble, Violation,
};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Add(pub u32);

impl Step for Add {
    fn simpler(&self) -> Vec<Self> {
        [0, self.0 / 2, self.0.saturating_sub(1)]
            .into_iter()
            .filter(|it| *it < self.0)
            .map(Self)
            .collect()
    }
}

impl fmt::Display for Add {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "add {}", self.0)
    }
}

pub struct Toy<B> {
    pub behaviour: B,
    pub is_exact: bool,
}

pub fn toy<B: FnMut(u32, &mut History<String>)>(behaviour: B) -> Toy<B> {
    Toy { behaviour, is_exact: true }
}

pub fn crash(history: &mut History<String>, message: &str) {
    let crash = Crash::new(message.to_owned(), None, Some(message.to_owned()));
    history.crash(Duration::ZERO, message, crash);
}

/// Crashes with `message` on any number from 90 up.
pub fn overflowing(message: &str) -> impl Subject<Step = Add, Fact = String> {
    let message = message.to_owned();
    toy(move |number, history| {
        if number >= 90 {
            crash(history, &message);
        }
    })
}

pub fn sound() -> impl Subject<Step = Add> {
    toy(|_, _| {})
}

impl<B: FnMut(u32, &mut History<String>)> Subject for Toy<B> {
    type Step = Add;
    type Fact = String;

    fn checks(&self) -> Vec<Box<dyn Check<String>>> {
        vec![Box::<NoCrash>::default(), Box::<Prompt>::default()]
    }

    fn run(&mut self, case: &Case<Add>, history: &mut History<String>) -> Result<(), Trouble> {
        for step in &case.steps {
            history.fact(Duration::ZERO, "toy", step.to_string());
            (self.behaviour)(step.0, history);
        }
        Ok(())
    }

    fn is_exact(&self) -> bool {
        self.is_exact
    }
}

/// Fails, tentatively, on the fact "timed out".
#[derive(Default)]
struct Prompt(Option<Violation>);

impl Check<String> for Prompt {
    fn info(&self) -> CheckInfo {
        CheckInfo { name: "prompt", meaning: "it answers in time" }
    }

    fn observe(&mut self, event: &Event<String>) {
        if event.fact().is_some_and(|fact| fact == "timed out") {
            self.0 = Some(Violation::new("late", "it timed out").tentative());
        }
    }

    fn judge(&self) -> Judgement {
        Judgement::of(self.0.clone(), true, "")
    }
}

pub fn case(_: u64, choices: &mut Choices) -> Option<Case<Add>> {
    Some(Case::new((0..8).map(|_| Add(choices.below(100) as u32)).collect()))
}

pub fn origin() -> Origin {
    Origin::new("test", "toy")
}

pub fn budget(seed: u64, cases: u64) -> Search {
    let mut search = Search::new(seed);
    search.cases_max = Some(cases);
    search
}

pub fn run(search: &Search, subject: &mut impl Subject<Step = Add>) -> Outcome {
    search.run(&origin(), subject, case).unwrap()
}

pub fn finding(message: &str) -> Finding {
    run(&budget(1, 20), &mut overflowing(message)).findings.remove(0)
}
