//! A hook as the pipeline's subject.

use crate::caller::Caller;
use crate::checks;
use crate::fact::Fact;
use crate::input::Manifests;
use crate::object::{Object, each_scalar, masked};
use crate::play::{Play, Trace, number};
use crate::step::Step;
use crashloop_core::{Case, Check, Exhibit, History, Subject, Trouble, text};
use crashloop_manifest::{Edit, to_yaml};
use serde_json::Value;
use std::collections::BTreeMap;
use std::time::Duration;

/// A larger number is sent only where the reply does not grow with it.
const COUNT_MAX: f64 = 100.0;
/// What stands in for it, to find out. They have equally many digits.
const COUNTS_TRIED: [usize; 2] = [10, 30];
/// After this many full waits a finalize hook is proved stuck, and is only counted and shrunk.
const FINALIZE_WAITS_MAX: u32 = 2;
const REQUEST_CHARS_MAX: usize = 60_000;

pub(crate) struct Trial<'a> {
    manifests: &'a Manifests,
    pub caller: Caller,
    finalize_wait: Duration,
    finalize_waits: u32,
    cases: u64,
    /// Whether the reply grows with the large numbers of a case, by the places that it edits.
    growth: BTreeMap<Vec<String>, bool>,
    /// The last case in words, and its last request.
    last: (Vec<String>, Value),
}

impl<'a> Trial<'a> {
    pub fn new(manifests: &'a Manifests, caller: Caller, finalize_wait: Duration) -> Self {
        let (growth, last) = Default::default();
        Self { manifests, caller, finalize_wait, finalize_waits: 0, cases: 0, growth, last }
    }

    fn play(&mut self, steps: &[Step], history: &mut History<Fact>) -> Result<Trace, Trouble> {
        if !self.caller.revive()? {
            return Ok(Trace::default());
        }
        self.cases += 1;
        let wait = (self.finalize_waits < FINALIZE_WAITS_MAX).then_some(self.finalize_wait);
        let play = Play::new(self.manifests, &mut self.caller, history, self.cases, wait);
        let trace = play.run(steps)?;
        if !trace.has_timed_out {
            self.caller.forgive();
        }
        if trace.has_waited {
            self.finalize_waits += 1;
        } else if wait.is_some() {
            self.finalize_waits = 0;
        }
        Ok(trace)
    }

    /// Plays `steps` unjudged.
    pub fn rehearse(&mut self, steps: &[Step]) -> Result<Trace, Trouble> {
        let trace = self.play(steps, &mut History::new(Vec::new()))?;
        // Some crashes come only once in a process's life, and must not be spent here.
        if trace.has_crashed {
            self.caller.program.stop();
        }
        Ok(trace)
    }

    /// A correct hook asked for two billion replicas would take all of the machine's memory.
    fn would_swell(&mut self, steps: &[Step]) -> Result<bool, Trouble> {
        let [Some(few), Some(more)] = COUNTS_TRIED.map(|count| with_counts(steps, count)) else {
            return Ok(false);
        };
        let places = steps.iter().filter_map(Step::mutant).flat_map(|it| {
            it.edits.iter().map(|edit| format!("{} {}", it.sample.title(), edit.path()))
        });
        let places: Vec<String> = places.collect();
        if let Some(grows) = self.growth.get(&places) {
            return Ok(*grows);
        }
        let [few, more] =
            [self.rehearse(&few)?.reply_bytes_max, self.rehearse(&more)?.reply_bytes_max];
        let grows = more >= few + (COUNTS_TRIED[1] - COUNTS_TRIED[0]);
        self.growth.insert(places, grows);
        Ok(grows)
    }
}

/// `steps` with `count` for each large number that they set. `None` if they set none.
fn with_counts(steps: &[Step], count: usize) -> Option<Vec<Step>> {
    let (mut steps, mut is_changed) = (steps.to_vec(), false);
    let edits = steps.iter_mut().flat_map(|step| match step {
        Step::Apply { parent: mutant, .. } | Step::Related(mutant) => &mut mutant.edits[..],
        _ => &mut [],
    });
    for edit in edits {
        let Edit::Set { value, .. } = edit else { continue };
        each_scalar(value, &mut |scalar| {
            if number(scalar).is_some_and(|it| it > COUNT_MAX) {
                *scalar = if scalar.is_string() { count.to_string().into() } else { count.into() };
                is_changed = true;
            }
        });
    }
    is_changed.then_some(steps)
}

impl Subject for Trial<'_> {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks::fresh(self.manifests.declarations.iter().any(|it| it.finalize.is_some()))
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        if self.would_swell(&case.steps)? {
            history.tag("not sent: a large number with which the reply grows");
            return Ok(());
        }
        let trace = self.play(&case.steps, history)?;
        history.changed(case.steps.iter().filter_map(Step::mutant).flat_map(|it| it.fields()));
        if let Some(doubt) = self.caller.doubt.get() {
            history.doubt(doubt);
        }
        self.last = (case.steps.iter().map(Step::to_string).collect(), trace.last_request);
        Ok(())
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let mutants = case.steps.iter().filter_map(Step::mutant);
        let mut exhibits: Vec<Exhibit> = mutants
            .map(|mutant| Exhibit {
                title: mutant.sample.title(),
                text: to_yaml(&masked(&mutant.value())),
                sample: (!mutant.edits.is_empty()).then(|| to_yaml(&masked(&mutant.sample))),
            })
            .collect();
        let (steps, request) = &self.last;
        if !request.is_null() && case.steps.iter().map(Step::to_string).eq(steps.iter().cloned()) {
            let text = text::abridge(&format!("{:#}", masked(request)), REQUEST_CHARS_MAX);
            exhibits.push(Exhibit { title: "The last request".to_owned(), text, sample: None });
        }
        exhibits
    }

    fn context(&self, _: &Case<Step>) -> Option<Value> {
        Some(self.manifests.context())
    }
}
