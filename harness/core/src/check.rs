//! Checks, and what they conclude.

use crate::Event;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A pure fold over the events of one case.
pub trait Check<F> {
    /// Its name and meaning.
    fn info(&self) -> CheckInfo;
    /// Takes in the next event.
    fn observe(&mut self, event: &Event<F>);
    /// The conclusion, once the history has ended.
    fn judge(&self) -> Judgement;
}

/// How a check is listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckInfo {
    /// In kebab case.
    pub name: &'static str,
    /// What is true when it holds.
    pub meaning: &'static str,
}

/// One check's judgement of one history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// The check was exercised, and held.
    Held,
    /// It failed, for each of these causes.
    Violated(Vec<Violation>),
    /// The check was not exercised, for this reason. If that is true of every case, the run is
    /// inconclusive.
    Untested(String),
    /// The check does not apply to this kind of subject.
    Inapplicable,
    /// It applies to the subject, but only some cases exercise it. This says which. A search in
    /// which none did is inconclusive, unless the user chose its cases.
    Unexercised(String),
}

impl Judgement {
    /// The usual conclusion: violated if there is a violation, else held if `tested`.
    pub fn of(
        violations: impl IntoIterator<Item = Violation>,
        tested: bool,
        untested: &str,
    ) -> Self {
        let violations: Vec<_> = violations.into_iter().collect();
        match (violations.is_empty(), tested) {
            (false, _) => Self::Violated(violations),
            (true, true) => Self::Held,
            (true, false) => Self::Untested(untested.to_owned()),
        }
    }
}

/// One cause for which a check failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    /// Equal for failures with one cause, so it holds no names, counts or times.
    pub signature: String,
    /// One line for the reader.
    pub summary: String,
    /// The subject's trace, or other evidence of several lines.
    pub detail: Option<String>,
    /// It goes against advice, not against a rule that anything enforces.
    pub advice: bool,
    /// It depends on a time-out, so it counts only if it happens a second time.
    pub tentative: bool,
    /// For a crash, the signature without line numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stable_signature: Option<String>,
}

impl Violation {
    /// A violation with no detail.
    pub fn new(signature: impl Into<String>, summary: impl Into<String>) -> Self {
        let (signature, summary) = (signature.into(), summary.into());
        Self {
            signature,
            summary,
            detail: None,
            advice: false,
            tentative: false,
            stable_signature: None,
        }
    }

    /// Marks it as going against advice only.
    #[must_use]
    pub fn advice(mut self) -> Self {
        self.advice = true;
        self
    }

    /// Marks it as needing a second try.
    #[must_use]
    pub fn tentative(mut self) -> Self {
        self.tentative = true;
        self
    }

    /// Adds evidence of several lines.
    #[must_use]
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }
}

/// How a run ended. The greater verdict outranks the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every check was exercised, and held.
    Held,
    /// Nothing failed, but something was left untested.
    Inconclusive,
    /// A check failed.
    Violated,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Held => "held",
            Self::Inconclusive => "inconclusive",
            Self::Violated => "violated",
        })
    }
}
