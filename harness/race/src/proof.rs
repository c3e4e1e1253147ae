//! What an exhaustive search concluded.

use crashloop_core::{Moment, Verdict, Violation, text};
use std::collections::BTreeMap;
use std::fmt;

/// The result of an exhaustive search. `Display` shows the failing interleaving, if there is one.
#[derive(Clone, Debug)]
#[must_use = "call `assert_held`, or look at the verdict"]
pub struct Proof {
    pub(crate) executions: u64,
    pub(crate) failure: Option<(&'static str, Violation, Vec<Moment>)>,
    pub(crate) doubt: Option<String>,
    preemptions_max: Option<usize>,
    /// For each check, why no execution has tested it yet.
    untested: BTreeMap<&'static str, Option<String>>,
}

impl Proof {
    pub(crate) fn new(preemptions_max: Option<usize>) -> Self {
        Self {
            executions: 0,
            failure: None,
            doubt: None,
            preemptions_max,
            untested: BTreeMap::new(),
        }
    }

    /// Held only if the search ran to its end.
    pub fn verdict(&self) -> Verdict {
        match (&self.failure, self.reason_to_doubt()) {
            (Some(_), _) => Verdict::Violated,
            (None, Some(_)) => Verdict::Inconclusive,
            (None, None) => Verdict::Held,
        }
    }

    /// How many interleavings were run.
    pub fn executions(&self) -> u64 {
        self.executions
    }

    /// Fails the test unless the verdict is held.
    #[track_caller]
    pub fn assert_held(&self) {
        assert!(self.verdict() == Verdict::Held, "{self}");
    }

    pub(crate) fn is_decided(&self) -> bool {
        self.failure.is_some() || self.doubt.is_some()
    }

    pub(crate) fn tested(&mut self, check: &'static str) {
        self.untested.insert(check, None);
    }

    pub(crate) fn untested(&mut self, check: &'static str, reason: String) {
        self.untested.entry(check).or_insert(Some(reason));
    }

    fn reason_to_doubt(&self) -> Option<String> {
        let untested = self.untested.iter().find_map(|(check, reason)| {
            Some(format!("{check} was not tested: {}", reason.as_ref()?))
        });
        let alone = "no two threads share a value of crashloop's types, so one order was tried";
        self.doubt.clone().or(untested).or((self.executions < 2).then(|| alone.to_owned()))
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.failure, self.reason_to_doubt()) {
            (Some((check, violation, timeline)), _) => {
                writeln!(f, "VIOLATED {check}: {}", text::escape_controls(&violation.summary))?;
                f.write_str(&text::timeline(timeline))?;
                for line in violation.detail.iter().flat_map(|detail| detail.lines()) {
                    writeln!(f, "  | {}", text::escape_controls(line))?;
                }
            }
            (None, Some(reason)) => writeln!(f, "INCONCLUSIVE: {reason}")?,
            (None, None) => writeln!(f, "HELD")?,
        }
        let executions = text::count(self.executions, "execution");
        match self.preemptions_max {
            Some(max) => {
                write!(f, "{executions} · at most {}", text::count(max as u64, "preemption"))
            }
            None => write!(f, "{executions} · no preemption bound"),
        }
    }
}
