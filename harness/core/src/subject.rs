//! The code under test.

use crate::{Case, Check, Cutoff, Exhibit, History, Moment, Step, Trouble, Violation};
use std::fmt::Display;

/// The code under test, with whatever it needs around it.
pub trait Subject {
    /// What its cases are made of.
    type Step: Step + Send;
    /// What its histories are made of.
    type Fact: Display;

    /// Fresh checks for one case.
    fn checks(&self) -> Vec<Box<dyn Check<Self::Fact>>>;

    /// Runs one case. [`History::purpose`] says why.
    ///
    /// A subject may keep its process from case to case, but not once a check has failed.
    /// The subject's own failure is an event in `history`, never an error.
    fn run(
        &mut self,
        case: &Case<Self::Step>,
        history: &mut History<Self::Fact>,
    ) -> Result<(), Trouble>;

    /// Whether the subject is deterministic: the same case always gives the same history. An
    /// outside program has its own scheduling.
    fn is_exact(&self) -> bool {
        true
    }

    /// What to show beside a finding's case, such as the YAML that triggers it.
    fn exhibits(&self, _case: &Case<Self::Step>) -> Vec<Exhibit> {
        Vec::new()
    }

    /// What `replay` needs in order to set up this subject again for `case`. Never a command.
    fn context(&self, _case: &Case<Self::Step>) -> Option<serde_json::Value> {
        None
    }

    /// Whether a run to [confirm](crate::Purpose::Confirm) takes so long that the search should not
    /// wait for it.
    fn is_slow_to_confirm(&self) -> bool {
        false
    }

    /// Whether a confirmation is so cheap that each shrunk case should get one.
    fn confirms_shrunk_cases(&self) -> bool {
        false
    }

    /// A way to set up another copy on another thread, where a slow confirmation can wait. `None`
    /// if copies cannot run side by side. Such confirmations then come after the search.
    fn copier<'a>(&self) -> Option<Copier<'a, Self>>
    where
        Self: Sized + 'a,
    {
        None
    }

    /// The part of a long case that probably caused its failure, if the violation says which. A
    /// nondeterministic subject's shrinking begins there.
    #[doc(hidden)]
    fn likely_part(&self, _run: &FailedRun<Self::Step>) -> Option<Case<Self::Step>> {
        None
    }

    /// For a failure that its own case does not reproduce: a case that also includes the steps that
    /// the same process ran earlier.
    fn case_leading_to(&mut self, _signature: &str) -> Option<Case<Self::Step>> {
        None
    }

    /// Hands over a failure that it saw outside any case, such as a crash in a restart.
    fn take_incidental_failure(&mut self) -> Option<FailedRun<Self::Step>> {
        None
    }
}

/// Sets up a copy of a subject, which must end its work when the cutoff comes.
pub type Copier<'a, S> = Box<dyn FnOnce(Cutoff) -> Result<S, Trouble> + Send + 'a>;

/// One run in which a check failed.
#[derive(Clone, Debug)]
pub struct FailedRun<S> {
    /// What was run.
    pub case: Case<S>,
    /// The check.
    pub check: &'static str,
    /// How it failed.
    pub violation: Violation,
    /// What happened.
    pub timeline: Vec<Moment>,
    /// The program's last output.
    pub log: Option<String>,
}

/// A check and a signature.
pub(crate) type Cause = (&'static str, String);

impl<S> FailedRun<S> {
    pub(crate) fn cause(&self) -> Cause {
        (self.check, self.violation.signature.clone())
    }
}
