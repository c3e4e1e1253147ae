//! The step that keeps ids, keys and topics changing, and measures what the agent holds.

use super::case_run::{CaseRun, Flow, Waited};
use crate::checks::has_rising_memory;
use crate::variations::Variations;
use crate::{Expectation, Fact, Input, Load, Loads};
use crashloop_core::{Figure, Purpose};
use crashloop_program::{Clock, Usage};
use std::time::{Duration, Instant};

const BATCH: u64 = 50;
/// A short load raises the suspicion, and a long one gives caches the time to fill up.
const SHORT: Extent = Extent { messages: 30_000, time: Duration::from_secs(4) };
const LONG: Extent = Extent { messages: 300_000, time: Duration::from_secs(20) };
/// On the virtual clock a load is spread over this time, so that entries expire.
const SPAN: Duration = Duration::from_secs(3 * 3600);
/// The most real time for skipping ahead after one batch.
const SKIP_TIME_MAX: Duration = Duration::from_millis(5);
/// The load stops once the agent has grown by this much, before it harms the machine.
const GROWTH_MAX: Usage = Usage { memory_bytes: 256 << 20, threads: 800, files: 800 };
/// It has dealt with a batch once it has been idle for this long, in real time.
const IDLE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
struct Extent {
    messages: u64,
    /// In real time.
    time: Duration,
}

impl CaseRun<'_> {
    pub(super) fn churn(&mut self, input: &Input) -> Flow {
        let profile = self.profile;
        let good = profile.messages.iter().find(|it| it.is_origin_of(input));
        let Some(good) = good.or(profile.messages.first()) else { return Ok(()) };
        let variations = Variations::of(good.clone(), &profile.filters);
        self.history.tag("long load");
        let extent = if *self.history.purpose() == Purpose::Confirm { LONG } else { SHORT };
        let changing = self.load(&variations, |index| index, extent)?;
        if self.testbed.cluster.as_ref().is_some_and(|it| it.creations() > BATCH) {
            let note = "the agent makes an object for each new id, so its memory is not judged";
            self.testbed.notes.note(note);
        } else {
            let sent = Figure::new("messages with changing values", changing.messages as f64, "");
            self.testbed.notes.measured(sent);
            let mut fixed = Load::default();
            if has_rising_memory(&changing) {
                let same = Extent { messages: changing.messages, time: 2 * extent.time };
                fixed = self.load(&variations, |_| 0, same)?;
            }
            self.record(Fact::Loads(Loads { changing, fixed }.into()));
            self.halt_if_decided()?;
        }
        // The checks have not seen these messages, so nothing else may inherit the process.
        self.start()
    }

    fn load(&mut self, of: &Variations, serial: fn(u64) -> u64, extent: Extent) -> Flow<Load> {
        self.start()?;
        self.recover()?;
        self.is_under_load = true;
        let load = self.send_batches(of, serial, extent);
        self.is_under_load = false;
        load
    }

    fn send_batches(
        &mut self,
        of: &Variations,
        serial: fn(u64) -> u64,
        extent: Extent,
    ) -> Flow<Load> {
        let (began, mut load) = (Instant::now(), Load::default());
        while load.messages < extent.messages && began.elapsed() < extent.time {
            self.testbed.supervisor.begin_input();
            for index in load.messages..load.messages + BATCH {
                let message = self.with_upstream_urls(of.message(index, serial(index)));
                self.testbed.broker.publish(&message);
            }
            load.messages += BATCH;
            if !self.await_batch()? {
                break;
            }
            self.skip_ahead(SPAN / (extent.messages / BATCH).max(1) as u32)?;
            self.take_writes();
            let Some(usage) = self.testbed.supervisor.program().usage() else { break };
            load.usage.push(usage);
            if has_outgrown(load.usage[0], usage) {
                break;
            }
        }
        Ok(load)
    }

    /// Waits until the agent has worked a batch off, since a backlog would look like a leak.
    fn await_batch(&mut self) -> Flow<bool> {
        let patience = self.timeout(Expectation::Respond);
        let is_taken = |run: &Self| !run.testbed.broker.has_backlog();
        if self.wait("a batch to be taken", patience, is_taken)? != Waited::Met {
            return Ok(false);
        }
        let (began, mut busy) = (Instant::now(), Instant::now());
        // A slow agent may sleep between its responses.
        let is_slow = self.profile.latency > 2 * IDLE && !self.testbed.clock.is_virtual();
        let idle = if is_slow { 2 * self.profile.latency } else { IDLE };
        while busy.elapsed() < idle {
            if began.elapsed() > patience {
                return Ok(false);
            }
            let answered = self.testbed.process.prompted;
            self.turn(IDLE / 2)?;
            if self.testbed.process.prompted > answered
                || self.testbed.supervisor.program().is_computing()
            {
                busy = Instant::now();
            }
        }
        self.observe_process()?;
        Ok(self.testbed.process.is_running && self.testbed.broker.connections() > 0)
    }

    fn skip_ahead(&mut self, time: Duration) -> Flow {
        let (began, until) = (Instant::now(), self.now() + time);
        while self.testbed.clock.is_virtual()
            && self.now() < until
            && began.elapsed() < SKIP_TIME_MAX
        {
            self.turn(Duration::ZERO)?;
            self.skip_idle_time(until)?;
            std::thread::sleep(Clock::pause(began));
        }
        Ok(())
    }
}

fn has_outgrown(first: Usage, now: Usage) -> bool {
    now.memory_bytes > first.memory_bytes + GROWTH_MAX.memory_bytes
        || now.threads > first.threads + GROWTH_MAX.threads
        || now.files > first.files + GROWTH_MAX.files
}
