//! Giving the pipeline its cases, which can be chosen only after the clean run.

use super::plan::{CASES_MIN, Plan};
use super::{Agent, News};
use crashloop_core::{
    Case, Finding, Origin, Outcome, Replay, ReplayError, Search, Shard, Tally, Trouble,
};
use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

const SHRINK_TIME_MIN: Duration = Duration::from_millis(500);

impl Agent {
    /// Runs the clean case, then each single mutation and fault, then mixes until the budget ends.
    /// While nothing has failed, a budget in time stretches to the first reset.
    pub fn search(&mut self, search: &Search, origin: &Origin) -> Result<Outcome, Trouble> {
        (self.stop, self.time_max) = (search.stop.clone(), search.time_max);
        self.skip.clone_from(&search.skip);
        let mut search = search.clone();
        // One race shows as many causes, and each of them is shrunk.
        let (started, time_max) = (Instant::now(), search.time_max.take());
        if let Some(time_max) = time_max {
            search.shrink_time_max = search.shrink_time_max.min(SHRINK_TIME_MIN.max(time_max / 6));
        }
        let mut outcome = Outcome::default();
        if !search.shard.holds(0) {
            let mut whole = search.clone();
            (whole.shard, whole.progress) = (Shard::WHOLE, Default::default());
            outcome =
                whole.run(origin, self, |index, _| (index == 0).then(|| Case::new(vec![])))?;
            outcome.total = Tally::default();
        }
        let (profile, is_hopeless) = (self.profile.clone(), self.is_hopeless.clone());
        let (mock_faults, starts) = (self.upstreams.faults(), self.setup.starts);
        let (plan, mut sweep, mut is_sweeping) = (OnceCell::new(), None, false);
        let (seen, mut is_late) = (self.seen.clone(), false);
        outcome.merge(search.run(origin, self, |index, choices| {
            is_late = time_max.is_some_and(|max| started.elapsed() >= max)
                && (index >= CASES_MIN || !seen.borrow().is_empty());
            if is_hopeless.get() || is_late {
                return None;
            }
            let Some(profile) = profile.get().filter(|_| index > 0) else {
                return Some(Case::new(Vec::new()));
            };
            let plan = plan.get_or_init(|| Plan::new(profile, mock_faults.clone(), starts));
            let sweep = sweep.get_or_insert_with(|| plan.sweep().zip(1u64..).peekable());
            while sweep.next_if(|(_, number)| *number < index).is_some() {}
            let swept = sweep.next_if(|(_, number)| *number == index);
            is_sweeping = swept.is_some();
            Some(Case::new(swept.map_or_else(|| plan.random(choices), |(steps, _)| steps)))
        })?);
        outcome.cut_short |= is_late;
        self.program.stop();
        self.life.has_ended = true;
        if is_sweeping && outcome.cut_short {
            let note = "the budget ended before each single mutation and fault had been tried";
            (self.listener)(News::Note(note));
        }
        for (name, _) in &self.setup.upstreams {
            if self.has_connected && !self.called.contains(name) {
                (self.listener)(News::Note(&format!("the agent never called upstream {name}")));
            }
        }
        Ok(outcome)
    }

    /// Runs the case of `finding` again, unless `stop` interrupts it.
    pub fn replay(
        &mut self,
        finding: &Finding,
        stop: &Arc<AtomicBool>,
    ) -> Result<Replay, ReplayError> {
        self.stop = Arc::clone(stop);
        crashloop_core::replay_until(finding, self, stop)
    }
}
