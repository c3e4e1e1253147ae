//! Telling whether a real process is at rest.
//!
//! Silence on the API is not enough. Time counts only while the process wants no processor and the
//! server owes it no reply, so a slow machine does not look like rest. Nor is it at rest while it
//! has a debt: something that any sound controller does after a short back-off.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Tempo;

/// A write is progress this often between two steps. After that it is routine.
const NOVEL_WRITES_MAX: u32 = 8;
/// A call that was made this often, this fast, is given the time to show itself a hot loop.
const SPIN_CALLS_MIN: u32 = 8;
const SPIN_GAP_MAX: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Debt {
    /// Any write, or a call to an upstream.
    Reaction,
    /// A readiness probe that passes.
    Readiness,
    /// Another call, after one that failed.
    Retry,
    /// Another call to an upstream.
    UpstreamRetry,
    /// A new list or watch of this resource.
    Watch(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Read,
    /// A list or a watch, after which a controller waits for its caches.
    Survey,
    Write,
}

#[derive(Default)]
pub(super) struct Activity {
    /// Calls that the server is working on.
    pub serving: usize,
    pub has_surveyed: bool,
    pub has_called: bool,
    /// The longest pauses that were followed by progress.
    pub seen: Tempo,
    /// Idle time since the last progress, and since the last write or step.
    lull: Duration,
    since_write: Duration,
    is_after_survey: bool,
    /// Each with the time at which it is written off.
    debts: BTreeMap<Debt, Instant>,
    calls: BTreeMap<String, Repeats>,
    /// Counts writes and steps, each of which makes any read worth making again.
    epoch: u64,
    spun_at: Option<Instant>,
}

struct Repeats {
    times: u32,
    epoch: u64,
    last: Instant,
}

impl Activity {
    pub fn idle_for(&mut self, time: Duration) {
        if self.serving == 0 {
            self.lull += time;
            self.since_write += time;
        }
    }

    /// It has a new reason to act.
    pub fn provoke(&mut self) {
        (self.lull, self.since_write) = Default::default();
        self.epoch += 1;
        self.calls.clear();
    }

    /// Takes in a call as it begins. Polling is no progress, so a poller comes to rest too.
    pub fn call(&mut self, call: String, sort: Sort, now: Instant) {
        self.debts.remove(&Debt::Retry);
        self.has_surveyed |= sort == Sort::Survey;
        let epoch = self.epoch;
        let repeats = self.calls.entry(call).or_insert(Repeats { times: 0, epoch, last: now });
        repeats.times += 1;
        if repeats.times >= SPIN_CALLS_MIN && now - repeats.last < SPIN_GAP_MAX {
            self.spun_at = Some(now);
        }
        let is_novel = match sort {
            Sort::Write => repeats.times <= NOVEL_WRITES_MAX,
            Sort::Read | Sort::Survey => repeats.times == 1 || repeats.epoch != epoch,
        };
        (repeats.epoch, repeats.last) = (epoch, now);
        if !is_novel {
            return;
        }
        let pause = if self.is_after_survey { &mut self.seen.warm_up } else { &mut self.seen.rest };
        *pause = std::mem::take(&mut self.lull).max(*pause);
        self.is_after_survey = sort == Sort::Survey;
        if sort == Sort::Write {
            self.seen.quiet = std::mem::take(&mut self.since_write).max(self.seen.quiet);
            self.epoch += 1;
            self.debts.remove(&Debt::Reaction);
        }
    }

    /// It is waited for until it pays `debt`, or the time comes.
    pub fn owe(&mut self, debt: Debt, until: Instant) {
        self.debts.insert(debt, until);
    }

    /// A back-off is none of the pauses that it makes by itself.
    pub fn pay(&mut self, debt: &Debt) {
        if self.debts.remove(debt).is_some() && *debt != Debt::Readiness {
            self.provoke();
        }
    }

    pub fn owes(&self, debt: &Debt) -> bool {
        self.debts.contains_key(debt)
    }

    pub fn owes_by(&self, now: Instant) -> bool {
        self.debts.values().any(|until| *until > now)
    }

    /// Its process has gone, and what it owed with it.
    pub fn forgive(&mut self) {
        self.debts.retain(|debt, _| *debt == Debt::Reaction);
        (self.has_surveyed, self.is_after_survey) = (false, false);
    }

    pub fn is_at_rest(&self, tempo: &Tempo, now: Instant) -> bool {
        let needed = if self.is_after_survey { tempo.warm_up } else { tempo.rest };
        self.lull >= needed && !self.owes_by(now)
    }

    pub fn is_spinning(&self, now: Instant) -> bool {
        self.spun_at.is_some_and(|at| now - at < SPIN_GAP_MAX)
    }

    pub fn lull(&self) -> Duration {
        self.lull
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn tempo() -> Tempo {
        Tempo { rest: 20 * MS, warm_up: 150 * MS, quiet: 80 * MS }
    }

    #[test]
    fn time_spent_waiting_for_the_server_is_no_rest() {
        let (mut activity, now) = (Activity { serving: 1, ..Activity::default() }, Instant::now());
        activity.idle_for(500 * MS);
        assert!(!activity.is_at_rest(&tempo(), now));
        activity.serving = 0;
        activity.idle_for(20 * MS);
        assert!(activity.is_at_rest(&tempo(), now));
    }

    #[test]
    fn pauses_are_learnt_by_what_came_before_them() {
        let (mut activity, now) = (Activity::default(), Instant::now());
        for (pause, call, sort) in
            [(0, "watch", Sort::Survey), (100, "get", Sort::Read), (7, "put", Sort::Write)]
        {
            activity.idle_for(pause * MS);
            activity.call(call.into(), sort, now);
        }
        assert_eq!(activity.seen, Tempo { rest: 7 * MS, warm_up: 100 * MS, quiet: 107 * MS });
    }

    #[test]
    fn a_poller_comes_to_rest_and_a_fast_one_spins() {
        for (period, spins) in [(120, false), (5, true)] {
            let (mut activity, mut now) = (Activity::default(), Instant::now());
            for _ in 0..40 {
                now += period * MS;
                activity.idle_for(period * MS);
                activity.call("list".into(), Sort::Survey, now);
            }
            assert!(activity.is_at_rest(&tempo(), now));
            assert_eq!(activity.is_spinning(now), spins);
        }
    }

    #[test]
    fn a_debt_holds_off_rest_until_it_is_paid_or_written_off() {
        let (mut activity, now) = (Activity::default(), Instant::now());
        activity.owe(Debt::Retry, now + 1000 * MS);
        activity.idle_for(500 * MS);
        assert!(
            !activity.is_at_rest(&tempo(), now) && activity.is_at_rest(&tempo(), now + 1000 * MS)
        );
        activity.call("put".into(), Sort::Write, now);
        activity.idle_for(20 * MS);
        assert!(activity.is_at_rest(&tempo(), now));
    }
}
