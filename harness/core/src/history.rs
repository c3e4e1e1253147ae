//! What happens while a case runs. Events go straight to the checks, and are not kept.

use crate::{
    Check, CheckInfo, Crash, Event, Happening, Judgement, Moment, NoCrash, Turn, secrets, text,
};
use std::collections::{BTreeSet, VecDeque};
use std::fmt::Display;
use std::time::Duration;

const TIMELINE_HEAD_MAX: usize = 100;
const TIMELINE_TAIL_MAX: usize = 300;
const MOMENT_CHARS_MAX: usize = 600;

/// Why a case is being run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// To look for failures. Waits are short, so a violation that depends on one is tentative.
    #[default]
    Search,
    /// To confirm or refute a tentative violation. The subject gets as much time as a correct one
    /// needs.
    Confirm,
    /// To see whether a confirmed failure shows again. Nothing else is of interest.
    Shrink {
        /// The check that failed.
        check: String,
        /// The signature of its failure.
        signature: String,
    },
    /// To see whether a saved finding still fails. That proves nothing unless its faults fire.
    Replay,
}

impl Display for Purpose {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Search => "search",
            Self::Confirm => "confirm",
            Self::Shrink { .. } => "shrink",
            Self::Replay => "replay",
        })
    }
}

/// Where a subject records one case.
pub struct History<F> {
    checks: Vec<Box<dyn Check<F>>>,
    timeline: Option<Timeline>,
    purpose: Purpose,
    /// Whether only the recurrence of the failure matters, because nobody will read the messages.
    pub(crate) is_candidate: bool,
    pub(crate) log: Option<String>,
    pub(crate) start_up: Duration,
    pub(crate) turns: Option<Vec<Turn>>,
    pub(crate) tags: BTreeSet<String>,
    pub(crate) fields: Vec<String>,
    pub(crate) doubts: Vec<String>,
}

impl<F: Display> History<F> {
    /// A history that feeds `checks`.
    pub fn new(checks: Vec<Box<dyn Check<F>>>) -> Self {
        Self {
            checks,
            timeline: None,
            purpose: Purpose::Search,
            is_candidate: false,
            log: None,
            start_up: Duration::ZERO,
            turns: None,
            tags: BTreeSet::new(),
            fields: Vec::new(),
            doubts: Vec::new(),
        }
    }

    /// Tells the subject why the case is run.
    #[must_use]
    pub fn with_purpose(mut self, purpose: Purpose) -> Self {
        self.purpose = purpose;
        self
    }

    /// Why the case is run.
    pub fn purpose(&self) -> &Purpose {
        &self.purpose
    }

    /// Whether this check is judging the case. A violation of only a skipped check must not end the
    /// case.
    pub fn has_check(&self, name: &str) -> bool {
        self.checks.iter().any(|check| check.info().name == name)
    }

    /// Whether a check has failed so far.
    pub fn is_violated(&self) -> bool {
        self.checks.iter().any(|check| matches!(check.judge(), Judgement::Violated(_)))
    }

    /// Keeps the program's last output for the finding, if a check has failed.
    pub fn attach_log(&mut self, log: impl FnOnce() -> String) {
        if self.is_violated() {
            self.log = Some(log());
        }
    }

    /// Says that the program took this long to start, which the first round is not charged for.
    #[doc(hidden)]
    pub fn add_start_up(&mut self, time: Duration) {
        self.start_up += time;
    }

    /// Also keeps the start and the end of the history, in words.
    #[must_use]
    pub fn narrated(mut self) -> Self {
        self.timeline = Some(Timeline::default());
        self
    }

    /// Whether anyone will read notes. If not, a subject need not make them.
    pub fn is_narrated(&self) -> bool {
        self.timeline.is_some()
    }

    /// The signature of the crash that is being shrunk. A slow subject may stop once it is seen.
    pub fn sought_crash(&self) -> Option<&str> {
        match &self.purpose {
            Purpose::Shrink { check, signature }
                if self.is_candidate && check == NoCrash::INFO.name =>
            {
                Some(signature)
            }
            _ => None,
        }
    }

    /// Records an event that the checks need, and that would only bury the others in a timeline.
    pub fn record_quietly(&mut self, event: &Event<F>) {
        self.checks.iter_mut().for_each(|check| check.observe(event));
    }

    /// Records an event.
    pub fn record(&mut self, event: Event<F>) {
        self.record_quietly(&event);
        if let Some(timeline) = &mut self.timeline {
            let words = match event.what {
                Happening::Fact(fact) => fact.to_string(),
                Happening::Crash(crash) => crash.to_string(),
                Happening::Note(note) => note,
            };
            timeline.push(Moment {
                at_ms: event.at.as_millis() as u64,
                lane: event.lane,
                text: text::abridge(&words, MOMENT_CHARS_MAX),
            });
        }
    }

    /// Records a fact.
    pub fn fact(&mut self, at: Duration, lane: &str, fact: F) {
        self.record(Event { at, lane: lane.to_owned(), what: Happening::Fact(fact) });
    }

    /// Records a crash.
    pub fn crash(&mut self, at: Duration, lane: &str, crash: Crash) {
        self.record(Event { at, lane: lane.to_owned(), what: Happening::Crash(crash) });
    }

    /// Records a note, if the history is narrated.
    pub fn note(&mut self, at: Duration, lane: &str, note: impl Display) {
        if self.is_narrated() {
            let what = Happening::Note(note.to_string());
            self.record(Event { at, lane: lane.to_owned(), what });
        }
    }

    /// Says which turns the threads really took. A finding stores these in place of the seed.
    pub fn scheduled(&mut self, turns: Vec<Turn>) {
        self.turns = Some(turns);
    }

    /// Says that this case tried something, such as a fault that fired. Reports count cases by tag.
    pub fn tag(&mut self, tag: impl Into<String>) {
        self.tags.insert(tag.into());
    }

    /// Says that the subject was given a sample with these fields changed.
    pub fn changed(&mut self, fields: impl IntoIterator<Item = String>) {
        self.fields.extend(fields);
    }

    /// Marks this case as inconclusive, which keeps the whole run from passing.
    pub fn doubt(&mut self, reason: impl Into<String>) {
        self.doubts.push(reason.into());
    }

    /// Each check's judgement of the events so far.
    pub fn judgements(&self) -> Vec<(CheckInfo, Judgement)> {
        let mut judgements: Vec<_> = self.checks.iter().map(|it| (it.info(), it.judge())).collect();
        for (_, judgement) in &mut judgements {
            // Signatures are compared with those of findings, which hold no secret.
            if let Judgement::Violated(violations) = judgement {
                for violation in violations {
                    violation.signature = secrets::replaced(&violation.signature, "#");
                    if let Some(stable) = &mut violation.stable_signature {
                        *stable = secrets::replaced(stable, "#");
                    }
                }
            }
        }
        judgements
    }

    /// The events so far in words, if the history is narrated.
    pub fn timeline(&self) -> Vec<Moment> {
        self.timeline.as_ref().map(Timeline::moments).unwrap_or_default()
    }
}

#[derive(Default)]
struct Timeline {
    head: Vec<Moment>,
    left_out: u64,
    tail: VecDeque<Moment>,
}

impl Timeline {
    fn push(&mut self, moment: Moment) {
        if self.head.len() < TIMELINE_HEAD_MAX {
            return self.head.push(moment);
        }
        if self.tail.len() == TIMELINE_TAIL_MAX {
            self.tail.pop_front();
            self.left_out += 1;
        }
        self.tail.push_back(moment);
    }

    fn moments(&self) -> Vec<Moment> {
        let after_gap = if self.left_out > 0 { self.tail.front() } else { None };
        let gap = after_gap.map(|next| Moment {
            at_ms: next.at_ms,
            lane: "…".to_owned(),
            text: format!("{} left out", text::count(self.left_out, "event")),
        });
        self.head.iter().cloned().chain(gap).chain(self.tail.iter().cloned()).collect()
    }
}
