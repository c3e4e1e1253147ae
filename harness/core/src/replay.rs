//! Running a finding's case again.

use crate::subject::Attempt;
use crate::{
    Case, Finding, History, Judgement, Moment, Reproduction, Subject, Trouble, Verdict, Violation,
    text,
};
use serde::{Deserialize, Serialize};
use std::fmt;

const TRIES_MAX: u32 = 1000;

/// What came of running a finding again. `Display` gives the text for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Replay {
    /// It still fails.
    #[non_exhaustive]
    Fails {
        /// The finding's own check if that failed, or else another.
        check: String,
        /// How it failed this time.
        violation: Violation,
        /// What happened this time.
        timeline: Vec<Moment>,
        /// Whether that is, event for event, what the finding holds.
        identical: bool,
    },
    /// The finding's check was put to the test, and nothing failed.
    #[non_exhaustive]
    Holds {
        /// How often it was run.
        tries: u32,
    },
    /// Nothing failed, but the finding's check was not put to the test, for this reason.
    Inconclusive(String),
}

/// Why a finding could not be run again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It was saved from another sort of subject.
    #[error("step {step} of its case does not fit this subject: {cause}")]
    ForeignStep {
        /// Counted from 1.
        step: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The harness could not go on.
    #[error(transparent)]
    Trouble(#[from] Trouble),
}

/// Runs the case of `finding` on `subject`, often enough to tell a fix from luck.
pub fn replay<S: Subject>(finding: &Finding, subject: &mut S) -> Result<Replay, ReplayError> {
    let steps = finding.case.steps.iter().zip(1..).map(|(saved, step)| {
        serde_json::from_value(saved.clone()).map_err(|cause| ReplayError::ForeignStep {
            step,
            cause: text::inert(&cause.to_string()),
        })
    });
    let case =
        Case { steps: steps.collect::<Result<_, _>>()?, schedule: finding.case.schedule.clone() };
    let tries = tries_needed(finding.reproduction);
    let mut doubt = None;
    for _ in 0..tries {
        let history = |subject: &S| History::new(subject.checks()).narrated();
        let attempt = Attempt::run_confirmed(subject, &case, history, |_, _| false)?;
        let closest = attempt.violations().min_by_key(|(check, violation)| {
            (*check != finding.check, violation.signature != finding.signature)
        });
        if let Some((check, violation)) = closest {
            return Ok(Replay::Fails {
                check: check.to_owned(),
                violation: violation.clone(),
                identical: check == finding.check && attempt.timeline == finding.timeline,
                timeline: attempt.timeline.clone(),
            });
        }
        doubt = doubt.or_else(|| doubt_about(&attempt, &finding.check));
    }
    Ok(doubt.map_or(Replay::Holds { tries }, Replay::Inconclusive))
}

/// Enough that a failure as likely as it was would show with 99% odds.
fn tries_needed(reproduction: Reproduction) -> u32 {
    match reproduction {
        Reproduction::Exact => 1,
        Reproduction::Rate { reproduced, tries } => {
            tries.saturating_mul(5).div_ceil(reproduced.max(1)).clamp(5, TRIES_MAX)
        }
        Reproduction::Once => 1,
    }
}

fn doubt_about(attempt: &Attempt, check: &str) -> Option<String> {
    let judgement = attempt.judgements.iter().find(|(info, _)| info.name == check);
    attempt.doubts.first().cloned().or_else(|| match judgement {
        Some((_, Judgement::Held)) => None,
        Some((_, Judgement::Untested(reason))) => Some(format!("{check} was not tested: {reason}")),
        _ => Some(format!("{check} does not apply to this subject")),
    })
}

impl Replay {
    /// Violated if it still fails.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Fails { .. } => Verdict::Violated,
            Self::Holds { .. } => Verdict::Held,
            Self::Inconclusive(_) => Verdict::Inconclusive,
        }
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fails { check, violation, timeline, identical } => {
                writeln!(
                    f,
                    "VIOLATED {}: {}",
                    text::inert(check),
                    text::inert(&violation.summary)
                )?;
                f.write_str(&text::timeline(timeline))?;
                f.write_str(if *identical {
                    "reproduced exactly"
                } else {
                    "it fails, with a history that differs from the saved one"
                })
            }
            Self::Holds { tries: 1 } => f.write_str("HELD: the case no longer fails"),
            Self::Holds { tries } => {
                let rate = 300.0 / f64::from(*tries);
                write!(f, "HELD in {tries} tries, which rules out a rate above {rate:.1}% (at 95%)")
            }
            Self::Inconclusive(reason) => write!(f, "INCONCLUSIVE: {}", text::inert(reason)),
        }
    }
}
