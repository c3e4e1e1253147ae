//! A rebuilt incident, and the ending that each of its variants should have.

use crate::{
    Case, CheckInfo, Choices, Finding, Origin, Outcome, Replay, ReplayError, Search, Subject,
    Trouble, Verdict,
};
use std::sync::Arc;

/// One rebuilt incident.
pub struct Scenario {
    /// In kebab case.
    pub name: &'static str,
    /// What happened, in one line.
    pub incident: &'static str,
    /// The checks that its variants are held to.
    pub checks: Vec<CheckInfo>,
    /// The buggy program first, then workarounds and fixes.
    pub variants: Vec<Variant>,
}

impl Scenario {
    /// The [`Origin::kind`] of its findings.
    pub const KIND: &str = "scenario";

    /// The variant of that name.
    pub fn variant(&self, name: &str) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.name == name)
    }

    /// How the findings of one of its variants name their subject.
    pub fn origin(&self, variant: &Variant) -> Origin {
        Origin::new(Self::KIND, self.name).with_variant(variant.name)
    }

    /// Runs the fixed set of cases of one of its variants. The expected findings come first.
    pub fn search(&self, variant: &Variant, search: &Search) -> Result<Outcome, Trouble> {
        let mut outcome = (variant.search)(&self.origin(variant), search)?;
        outcome.findings.sort_by_key(|finding| {
            variant.failures.iter().position(|it| it.is_shown_by(finding)).unwrap_or(usize::MAX)
        });
        Ok(outcome)
    }

    /// Whether `variant` can still end as expected when the checks in `skip` are left out.
    pub fn is_judged(&self, variant: &Variant, skip: &[String]) -> bool {
        if variant.failures.is_empty() {
            let checks = variant.checks.as_ref().unwrap_or(&self.checks);
            checks.iter().any(|check| !skip.iter().any(|name| name == check.name))
        } else {
            variant.failures_checked(skip).next().is_some()
        }
    }
}

/// A finding that a variant must yield.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The check that fails.
    pub check: &'static str,
    /// Words that the finding's summary contains.
    pub cause: &'static str,
}

impl Failure {
    fn is_shown_by(&self, finding: &Finding) -> bool {
        finding.check == self.check && finding.summary.contains(self.cause)
    }
}

type SearchFn = dyn Fn(&Origin, &Search) -> Result<Outcome, Trouble> + Send + Sync;
type ReplayFn = dyn Fn(&Finding) -> Result<Replay, ReplayError> + Send + Sync;

/// One version of a scenario's program, with its cases.
pub struct Variant {
    /// In kebab case.
    pub name: &'static str,
    /// How it differs, in one line.
    pub about: &'static str,
    /// The findings that it must produce. The subject never sees this.
    pub failures: Vec<Failure>,
    /// The scenario's checks that apply to it, where not all do.
    checks: Option<Vec<CheckInfo>>,
    search: Box<SearchFn>,
    replay: Box<ReplayFn>,
}

impl Variant {
    /// A variant that should hold. `start` sets up its subject, and `cases` must come to an end.
    pub fn new<S: Subject>(
        name: &'static str,
        about: &'static str,
        start: impl Fn() -> Result<S, Trouble> + Send + Sync + 'static,
        cases: impl Fn(u64, &mut Choices) -> Option<Case<S::Step>> + Send + Sync + 'static,
    ) -> Self {
        let start = Arc::new(start);
        let start_again = Arc::clone(&start);
        Self {
            name,
            about,
            failures: Vec::new(),
            checks: None,
            search: Box::new(move |origin, search| search.run(origin, &mut start()?, &cases)),
            replay: Box::new(move |finding| crate::replay(finding, &mut start_again()?)),
        }
    }

    /// Expects a finding of `check` whose summary contains `cause`.
    #[must_use]
    pub fn fails(mut self, check: &'static str, cause: &'static str) -> Self {
        self.failures.push(Failure { check, cause });
        self
    }

    /// Says that of the scenario's checks, only these apply to it.
    #[must_use]
    pub fn judged_by(mut self, checks: Vec<CheckInfo>) -> Self {
        self.checks = Some(checks);
        self
    }

    /// The verdict that it should get.
    pub fn expected(&self) -> Verdict {
        if self.failures.is_empty() { Verdict::Held } else { Verdict::Violated }
    }

    /// How `outcome` departs from the expected ending, if it does.
    pub fn surprise(&self, outcome: &Outcome, skip: &[String]) -> Option<String> {
        if self.failures.is_empty() {
            let failed = outcome.findings.first().map(|finding| {
                format!("it should hold, but violates {}: {}", finding.check, finding.summary)
            });
            return failed.or_else(|| outcome.doubts().into_iter().next());
        }
        let found = |failure: &&Failure| outcome.findings.iter().any(|it| failure.is_shown_by(it));
        let Failure { check, cause } =
            self.failures_checked(skip).find(|failure| !found(failure))?;
        Some(format!("it should violate {check} with \"{cause}\", and did not"))
    }

    /// Runs a finding's case on this variant.
    pub fn replay(&self, finding: &Finding) -> Result<Replay, ReplayError> {
        (self.replay)(finding)
    }

    fn failures_checked(&self, skip: &[String]) -> impl Iterator<Item = &Failure> {
        self.failures.iter().filter(|failure| !skip.iter().any(|name| name == failure.check))
    }
}
