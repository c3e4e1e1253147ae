//! Tells from a controller's requests whether it is idle, working or in a hot loop.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::checks::hot_loop;
use crate::streaks::{self, Streaks};
use crate::write_log::Written;
use crate::{Called, Fact, Timeouts};

/// How often one request with one outcome is recorded between two steps.
const REPEATS_SHOWN_MAX: usize = 2;
const CHANGES_SHOWN_MAX: usize = 5;

#[derive(Default)]
pub(super) struct Traffic {
    /// How many objects the user has created.
    pub objects: usize,
    /// The check is skipped, so a hot loop must not end the case.
    pub allows_hot_loops: bool,
    /// Set if periodic changes are allowed: for how long changes may follow each other with no pause.
    pub streak_max: Option<Duration>,
    /// Whether they have done so for longer.
    pub is_restless: bool,
    /// When those that have done so for a while will have paused.
    pub pauses_at: Duration,
    streaks: Streaks,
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
    /// For each request: when its window opened, and how often it has been made since.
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
        self.last_activity = now;
        self.last_change = now;
        self.calls = 0;
        self.creations = 0;
        self.changes = 0;
        self.idle_calls = 0;
        self.is_hot = false;
        self.is_restless = false;
        self.streaks.clear();
        self.has_just_failed = false;
        self.windows.clear();
    }

    /// Notes that the workloads have moved on. Once the faults have healed, that must not hide a
    /// controller that never stops.
    pub fn note_input(&mut self, now: Duration, is_healed: bool) {
        if is_healed {
            self.last_activity = now;
            self.last_change = now;
            self.streaks.clear();
            self.windows.clear();
        } else {
            self.recount(now);
        }
    }

    /// What the controller has repeated so far was not its fault.
    pub fn excuse_repeats(&mut self) {
        self.changes = 0;
        self.streaks.clear();
        self.windows.clear();
    }

    /// Counts a completed request, and returns what to record.
    pub fn count(&mut self, now: Duration, call: Called, written: Written) -> Vec<Fact> {
        self.last_activity = now;
        self.calls += 1;
        self.idle_calls += 1;
        self.has_just_failed = call.code.is_none_or(|code| code > 404);
        let is_change = written != Written::Nothing;
        if is_change {
            self.last_change = now;
            self.idle_calls = 0;
            self.last_change_words.clone_from(&call.words);
            self.changes += 1;
        }
        if written == Written::NewObject {
            self.creations += 1;
            self.changes = 0;
            self.windows.clear();
        }
        if is_change {
            self.count_streak(now, &call, written == Written::NewObject);
        }
        let repeated = self.repeat(now, &call.words);
        let shown_max = match (is_change, call.class.is_list_or_watch()) {
            (true, _) => CHANGES_SHOWN_MAX,
            (false, true) => 1,
            (false, false) => REPEATS_SHOWN_MAX,
        };
        let shown = self.shown.entry((call.words.clone(), call.code, is_change)).or_default();
        *shown += 1;
        let mut facts = Vec::new();
        if *shown <= shown_max {
            facts.push(Fact::Called(call));
        }
        facts.extend(repeated);
        facts
    }

    /// Where periodic changes are allowed, only those of one streak add up.
    fn count_streak(&mut self, now: Duration, call: &Called, is_creation: bool) {
        let Some(streak_max) = self.streak_max else { return };
        let streak = self.streaks.add(now, call, is_creation);
        if is_creation {
            self.creations = streak.changes;
        } else {
            self.changes = streak.changes;
        }
        let lasted = now.saturating_sub(streak.began);
        self.is_restless |= lasted > streak_max;
        if lasted > streaks::PAUSE {
            self.pauses_at = now + streaks::PAUSE;
        }
    }

    fn repeat(&mut self, now: Duration, call: &str) -> Option<Fact> {
        let (opened, times) = self.windows.entry(call.to_owned()).or_insert((now, 0));
        if now.saturating_sub(*opened) > hot_loop::WINDOW {
            *opened = now;
            *times = 0;
        }
        *times += 1;
        // There is no need to wait for more than the check needs.
        let within = now.saturating_sub(*opened);
        if self.is_hot || self.allows_hot_loops || !hot_loop::is_hot(*times, within, self.objects) {
            return None;
        }
        self.is_hot = true;
        let (call, within_ms) = (call.to_owned(), within.as_millis() as u64);
        Some(Fact::Repeated { call, times: *times, within_ms, objects: self.objects })
    }

    /// Whether this is the first time since the last step that it is asked about `what`.
    pub fn is_new(&mut self, what: &str) -> bool {
        self.shown.insert((what.to_owned(), None, false), 1).is_none()
    }

    /// Counts the times that it is asked about `what`.
    pub fn turn(&mut self, what: &str) -> u64 {
        *self.turns.entry(what.to_owned()).and_modify(|turn| *turn += 1).or_default()
    }

    pub fn fail(&mut self) {
        self.has_just_failed = true;
    }

    /// When the controller will count as idle, if it makes no more requests.
    pub fn rest_at(&self, now: Duration, timeouts: &Timeouts) -> Duration {
        let rest = if self.has_just_failed { timeouts.rest_after_failure } else { timeouts.rest };
        rest + if self.in_flight > 0 { now } else { self.last_activity }
    }

    /// When it will have settled, if it makes no more changes.
    pub fn settled_at(&self, timeouts: &Timeouts) -> Duration {
        let is_busy = self.idle_calls >= timeouts.busy_calls * self.objects.max(1);
        self.last_change + if is_busy { timeouts.quiet_when_busy } else { timeouts.quiet }
    }

    /// A bound on requests, which grows with the workload.
    pub fn allowance(&self, base: usize) -> usize {
        base + 50 * self.objects
    }
}
