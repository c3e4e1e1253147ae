//! Running a finding's case again.

use crate::subject::Attempt;
use crate::{
    Case, Finding, History, Judgement, Moment, Reproduction, Subject, Trouble, Verdict, Violation,
    secrets, text,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

const TRIES_MAX: u32 = 1000;
/// Why a replay that was stopped is inconclusive.
pub const INTERRUPTED: &str = "the replay was interrupted";

/// What came of running a finding again. `Display` gives the text for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Replay {
    /// It fails, as before or in another way.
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
        /// Whether it has another cause than the finding, whose own failure did not show.
        #[serde(default)]
        is_different: bool,
    },
    /// The finding's check was put to the test, and nothing failed.
    #[non_exhaustive]
    Holds {
        /// How often it was run.
        tries: u32,
    },
    /// The finding was not put to the test, for this reason.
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
    replay_until(finding, subject, &AtomicBool::new(false))
}

/// As [`replay`], but inconclusive as soon as `stop` is set.
pub fn replay_until<S: Subject>(
    finding: &Finding,
    subject: &mut S,
    stop: &AtomicBool,
) -> Result<Replay, ReplayError> {
    let steps = finding.case.steps.iter().zip(1..).map(|(saved, step)| {
        serde_json::from_value(saved.clone()).map_err(|cause| ReplayError::ForeignStep {
            step,
            cause: text::escape_controls(&cause.to_string()),
        })
    });
    let case =
        Case { steps: steps.collect::<Result<_, _>>()?, schedule: finding.case.schedule.clone() };
    let tries = tries_needed(finding.reproduction);
    let (mut doubt, mut different) = (None, None);
    for _ in 0..tries {
        let history = |subject: &S| History::new(subject.checks()).narrated();
        let attempt = Attempt::run_confirmed(subject, &case, history, |_, _| false);
        // Whatever went wrong in such a run may be our doing.
        if stop.load(Ordering::Relaxed) {
            return Ok(Replay::Inconclusive(INTERRUPTED.to_owned()));
        }
        let attempt = attempt?;
        match failure(&attempt, finding) {
            Some(same @ Replay::Fails { is_different: false, .. }) => return Ok(same),
            Some(other) => different = different.or(Some(other)),
            None => doubt = doubt.or_else(|| doubt_about(&attempt, &finding.check)),
        }
    }
    let doubt = doubt.map(|reason| Replay::Inconclusive(secrets::mask(&reason)));
    Ok(different.or(doubt).unwrap_or(Replay::Holds { tries }))
}

/// The failure in `attempt` that is most like the finding's, if there is any.
fn failure(attempt: &Attempt, finding: &Finding) -> Option<Replay> {
    attempt.violations().next()?;
    let mut saved = finding.clone();
    saved.mask();
    let is_same = |check: &str, it: &Violation| {
        check == saved.check
            && (has_signature_of(&saved, it) || saved.reads_like(&it.signature, &it.summary))
    };
    let mut violations: Vec<_> = attempt.violations().map(|(it, v)| (it, v.clone())).collect();
    for (_, violation) in &mut violations {
        violation.summary = secrets::mask(&violation.summary);
        violation.detail = violation.detail.as_deref().map(secrets::mask);
    }
    let (check, violation) = violations.into_iter().min_by_key(|(check, violation)| {
        (*check != saved.check, !is_same(check, violation), !has_signature_of(&saved, violation))
    })?;
    let mut timeline = attempt.timeline.clone();
    timeline.iter_mut().flat_map(Moment::texts).for_each(|text| *text = secrets::mask(text));
    let is_different = !is_same(check, &violation);
    let identical = !is_different && timeline == saved.timeline;
    Some(Replay::Fails { check: check.to_owned(), violation, timeline, identical, is_different })
}

/// A subject that was given the stand-in prints that where it printed the secret.
fn has_signature_of(finding: &Finding, violation: &Violation) -> bool {
    violation.signature == finding.signature
        || violation.signature.replace(secrets::STAND_IN, "#") == finding.signature
}

/// What `replay` is worth if the secret values named in `lacking` were not at hand: unless it met
/// the very failure of `finding`, it proves nothing. `advice` says how to give them.
pub fn discounted(
    replay: Replay,
    finding: &Finding,
    lacking: &BTreeSet<String>,
    advice: &str,
) -> Replay {
    let seen = match &replay {
        _ if lacking.is_empty() => return replay,
        Replay::Fails { check, violation, .. } => {
            if *check == finding.check && has_signature_of(finding, violation) {
                return replay;
            }
            format!("a different failure showed ({check}: {})", violation.summary)
        }
        Replay::Holds { .. } => "the saved failure did not show".to_owned(),
        Replay::Inconclusive(reason) => reason.clone(),
    };
    let names = secrets::listed(lacking);
    Replay::Inconclusive(format!(
        "{seen}, but the subject got the word \"{}\" in place of the secret values {names}: {advice}",
        secrets::STAND_IN
    ))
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
    /// Violated if it fails, as before or in another way.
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
            Self::Fails { check, violation, timeline, identical, is_different } => {
                writeln!(
                    f,
                    "VIOLATED {}: {}",
                    text::escape_controls(check),
                    text::escape_controls(&violation.summary)
                )?;
                f.write_str(&text::timeline(timeline))?;
                f.write_str(if *is_different {
                    "a different failure: the saved one did not show"
                } else if *identical {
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
            Self::Inconclusive(reason) => {
                write!(f, "INCONCLUSIVE: {}", text::escape_controls(reason))
            }
        }
    }
}
