//! Inputs that are near another: with less in them, with one more edit, or spliced with a second.

use crate::inputs::{Document, Inputs};
use crashloop_core::Choices;
use crashloop_manifest::{Dictionary, Mutant};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Arc;

/// The index and the document of the step that matters most: the last with edits, or else the last.
pub(crate) fn main_document<I: Inputs>(inputs: &I, input: &[I::Step]) -> Option<(usize, Document)> {
    documents(inputs, input).max_by_key(|(_, document)| !document.mutant.edits.is_empty())
}

fn documents<I: Inputs>(inputs: &I, input: &[I::Step]) -> impl Iterator<Item = (usize, Document)> {
    input.iter().enumerate().filter_map(|(at, step)| Some((at, inputs.document(step)?)))
}

/// `input` with another document in the step `at`.
pub(crate) fn replaced<I: Inputs>(
    inputs: &I,
    input: &[I::Step],
    at: usize,
    (mutant, arrived): (Mutant, Value),
) -> Option<Vec<I::Step>> {
    let mut steps = input.to_vec();
    steps[at] = inputs.with_document(&input[at], mutant, &arrived)?;
    Some(steps)
}

/// `input` with fewer edits, and then without each of its steps.
pub(crate) fn reductions<I: Inputs>(inputs: &I, input: &[I::Step]) -> Vec<Vec<I::Step>> {
    let mut smaller = Vec::new();
    for (at, Document { mutant, mutator }) in documents(inputs, input) {
        let reduced = mutator.reductions(&mutant).into_iter().filter_map(|it| mutator.rebased(&it));
        smaller.extend(reduced.filter_map(|it| replaced(inputs, input, at, it)));
    }
    if input.len() > 1 {
        smaller.extend((0..input.len()).rev().map(|at| [&input[..at], &input[at + 1..]].concat()));
    }
    smaller
}

/// `input` with a few random edits more.
pub(crate) fn at_random<I: Inputs>(
    inputs: &I,
    input: &[I::Step],
    dictionary: &Dictionary,
    choices: &mut Choices,
) -> Option<Vec<I::Step>> {
    let (at, Document { mutant, mutator }) = main_document(inputs, input)?;
    replaced(inputs, input, at, mutator.random_near(&mutant, dictionary, choices)?)
}

/// `input` with the edits of `other` too, if they have a sample in common.
pub(crate) fn spliced<I: Inputs>(
    inputs: &I,
    input: &[I::Step],
    other: &[I::Step],
) -> Option<Vec<I::Step>> {
    let (_, Document { mutant: theirs, .. }) = main_document(inputs, other)?;
    let (at, Document { mutant, mutator }) =
        documents(inputs, input).filter(|(_, it)| it.mutant.sample == theirs.sample).last()?;
    let both = if mutant.edits.is_empty() {
        mutator.rebased(&theirs)
    } else {
        mutator.splice(&mutant, &theirs)
    };
    replaced(inputs, input, at, both?)
}

/// A stored input on today's samples. `None` if it no longer fits them.
pub(crate) fn rebased<I: Inputs>(inputs: &I, input: &[I::Step]) -> Option<Vec<I::Step>> {
    let rebase = |step: &I::Step| {
        if !inputs.is_current(step) {
            return None;
        }
        let Some(Document { mutant, mutator }) = inputs.document(step) else {
            return Some(step.clone());
        };
        let (mutant, arrived) = mutator.rebased(&mutant)?;
        inputs.with_document(step, mutant, &arrived)
    };
    input.iter().map(rebase).collect::<Option<Vec<_>>>().filter(|steps| !steps.is_empty())
}

/// The variations of one step of an input, in their order.
pub(crate) struct Sweep<S> {
    input: Vec<S>,
    at: usize,
    mutants: Box<dyn Iterator<Item = (Mutant, Value)> + Send>,
}

impl<S> Sweep<S> {
    /// `mutants` gets the main document of `input`, if that has one.
    pub fn new<I: Inputs<Step = S>, M: Iterator<Item = (Mutant, Value)> + Send + 'static>(
        inputs: &I,
        input: Vec<S>,
        mutants: impl FnOnce(&Document) -> M,
    ) -> Option<Self> {
        let (at, document) = main_document(inputs, &input)?;
        Some(Self { input, at, mutants: Box::new(mutants(&document)) })
    }

    pub fn next<I: Inputs<Step = S>>(&mut self, inputs: &I) -> Option<Vec<S>> {
        self.mutants.find_map(|mutant| replaced(inputs, &self.input, self.at, mutant))
    }
}

/// Several sweeps that take turns.
pub(crate) struct Sweeps<S>(VecDeque<Sweep<S>>);

impl<S> Sweeps<S> {
    /// The samples, with the program's strings in them.
    pub fn with_words<I: Inputs<Step = S>>(inputs: &I, dictionary: &Arc<Dictionary>) -> Self {
        let sweep = |sample| Sweep::new(inputs, sample, |it| it.mutator.with_words(dictionary));
        Self(inputs.samples().into_iter().filter_map(sweep).collect())
    }

    /// The samples, with fields that they lack.
    pub fn with_new_fields<I: Inputs<Step = S>>(inputs: &I) -> Self {
        let sweep = |sample| Sweep::new(inputs, sample, |it| it.mutator.with_new_fields());
        Self(inputs.samples().into_iter().filter_map(sweep).collect())
    }

    pub fn next<I: Inputs<Step = S>>(&mut self, inputs: &I) -> Option<Vec<S>> {
        loop {
            let mut sweep = self.0.pop_front()?;
            if let Some(input) = sweep.next(inputs) {
                self.0.push_back(sweep);
                return Some(input);
            }
        }
    }
}
