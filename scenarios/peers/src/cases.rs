//! Searching from a healthy sample, and judging one case.

use crashloop_core::{Case, Choices, History, Judgement, Subject, Trouble, Violation};
use crashloop_manifest::{Mutant, Mutator};

const SWEPT_MAX: usize = 60;
const RANDOM: usize = 20;

/// The inputs of a scenario's search: the sample, the start of its sweep, then random combinations.
pub struct Inputs {
    mutator: Mutator,
    fixed: Vec<Mutant>,
}

impl Inputs {
    /// The inputs that `mutator` makes.
    pub fn new(mutator: Mutator) -> Self {
        let sweep = mutator.sweep().map(|(mutant, _)| mutant).take(SWEPT_MAX);
        let fixed =
            [Mutant::unchanged(mutator.sample().clone())].into_iter().chain(sweep).collect();
        Self { mutator, fixed }
    }

    /// The input with this number or, past the last, by how much the number is too large.
    pub fn nth(&self, index: u64, choices: &mut Choices) -> Result<Mutant, usize> {
        let index = usize::try_from(index).unwrap_or(usize::MAX);
        match (self.fixed.get(index), index.checked_sub(self.fixed.len() + RANDOM)) {
            (Some(mutant), _) => Ok(mutant.clone()),
            (None, None) => Ok(self.mutator.random(choices).0),
            (None, Some(past)) => Err(past),
        }
    }
}

/// The name of a check that failed, and how.
pub type Violated = Option<(&'static str, Violation)>;

/// Runs `steps` once, and gives the first check that they violate, with its name.
pub fn first_violation<S: Subject>(
    subject: &mut S,
    steps: Vec<S::Step>,
) -> Result<Violated, Trouble> {
    let mut history = History::new(subject.checks());
    subject.run(&Case::new(steps), &mut history)?;
    Ok(history.judgements().into_iter().find_map(|(check, judgement)| match judgement {
        Judgement::Violated(violations) => Some((check.name, violations.into_iter().next()?)),
        _ => None,
    }))
}
