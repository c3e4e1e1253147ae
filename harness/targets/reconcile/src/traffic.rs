//! Telling from a controller's calls whether it is at rest, at work or spinning.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::ledger::Written;
use crate::{Called, Fact, Patience};

/// A call is hot when it is made this often within the window, and ten times more for each object,
/// since each object's reconcile may read the same thing.
const HOT_CALLS_MIN: usize = 100;
const HOT_WINDOW: Duration = Duration::from_secs(10);
/// How often one call with one outcome is recorded between two steps.
const REPEATS_SHOWN_MAX: usize = 2;
const CHANGES_SHOWN_MAX: usize = 5;

#[derive(Default)]
pub(super) struct Traffic {
    /// How many objects the user has created.
    pub objects: usize,
    pub in_flight: usize,
    pub last_activity: Duration,
    pub last_change: Duration,
    pub last_change_words: String,
    /// These three count from the last step.
    pub calls: usize,
    pub creations: usize,
    pub is_hot: bool,
    /// Since the last step or creation.
    pub changes: usize,
    idle_calls: usize,
    has_just_failed: bool,
    shown: BTreeMap<(String, Option<u16>, bool), usize>,
    /// By call: when its window opened, and how often it was made since.
    windows: BTreeMap<String, (Duration, usize)>,
    turns: BTreeMap<String, u64>,
}

impl Traffic {
    /// Starts counting afresh, since the controller has a new reason to act.
    pub fn provoke(&mut self, now: Duration) {
        self.recount(now);
        self.shown.clear();
    }

    pub fn recount(&mut self, now: Duration) {
        (self.last_activity, self.last_change) = (now, now);
        (self.calls, self.creations, self.changes, self.idle_calls) = (0, 0, 0, 0);
        (self.is_hot, self.has_just_failed) = (false, false);
        self.windows.clear();
    }

    /// Takes in an answered call, and returns what to record.
    pub fn count(&mut self, now: Duration, call: Called, written: Written) -> Vec<Fact> {
        self.last_activity = now;
        self.calls += 1;
        self.idle_calls += 1;
        self.has_just_failed = call.code.is_none_or(|code| code > 404);
        let is_change = written != Written::Nothing;
        if is_change {
            (self.last_change, self.idle_calls) = (now, 0);
            self.last_change_words.clone_from(&call.words);
            self.changes += 1;
        }
        if written == Written::NewObject {
            self.creations += 1;
            self.changes = 0;
            self.windows.clear();
        }
        let repeated = self.repeat(now, &call.words);
        let shown_max = match (is_change, call.class.is_survey()) {
            (true, _) => CHANGES_SHOWN_MAX,
            (false, true) => 1,
            (false, false) => REPEATS_SHOWN_MAX,
        };
        let shown = self.shown.entry((call.words.clone(), call.code, is_change)).or_default();
        *shown += 1;
        (*shown <= shown_max).then_some(Fact::Called(call)).into_iter().chain(repeated).collect()
    }

    fn repeat(&mut self, now: Duration, call: &str) -> Option<Fact> {
        let (opened, times) = self.windows.entry(call.to_owned()).or_insert((now, 0));
        if now.saturating_sub(*opened) > HOT_WINDOW {
            (*opened, *times) = (now, 0);
        }
        *times += 1;
        if self.is_hot || *times < HOT_CALLS_MIN + 10 * self.objects {
            return None;
        }
        self.is_hot = true;
        let within_ms = now.saturating_sub(*opened).as_millis() as u64;
        Some(Fact::Repeated { call: call.to_owned(), times: *times, within_ms })
    }

    /// Counts the times that it is asked about `what`.
    pub fn turn(&mut self, what: &str) -> u64 {
        *self.turns.entry(what.to_owned()).and_modify(|turn| *turn += 1).or_default()
    }

    pub fn fail(&mut self) {
        self.has_just_failed = true;
    }

    /// When it will be at rest, if it makes no more calls.
    pub fn rest_at(&self, now: Duration, patience: &Patience) -> Duration {
        let rest = if self.has_just_failed { patience.rest_after_failure } else { patience.rest };
        rest + if self.in_flight > 0 { now } else { self.last_activity }
    }

    /// When it will have settled, if it makes no more changes.
    pub fn settled_at(&self, patience: &Patience) -> Duration {
        let is_busy = self.idle_calls >= patience.busy_calls * self.objects.max(1);
        self.last_change + if is_busy { patience.quiet_when_busy } else { patience.quiet }
    }

    /// A bound on calls, which grows with the workload.
    pub fn allowance(&self, base: usize) -> usize {
        base + 50 * self.objects
    }
}
