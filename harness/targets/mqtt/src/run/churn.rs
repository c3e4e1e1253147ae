//! The step that keeps ids, keys and topics changing, and measures what the agent holds.

use super::case_run::{CaseRun, Flow, Waited};
use super::counting::affordable;
use crate::checks::{has_rising_handles, has_rising_memory};
use crate::good_message::GoodMessage;
use crate::variations::Variations;
use crate::{Expectation, Fact, Input, Load, Loads};
use crashloop_core::{Figure, Purpose};
use crashloop_program::{Clock, Usage};
use std::time::{Duration, Instant};

const BATCH: u16 = 50;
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

/// What became of one batch.
#[derive(PartialEq, Eq)]
enum Batch {
    Done,
    /// The agent has stopped taking messages.
    Stalled,
    /// It has ended, lost its connection, or never comes to rest.
    Unsettled,
}

impl CaseRun<'_> {
    pub(super) fn churn(&mut self, input: &Input) -> Flow {
        let profile = self.profile;
        let good = profile.messages.iter().find(|it| it.is_origin_of(input));
        let Some(good) = good.or(profile.messages.first()) else { return Ok(()) };
        self.history.tag("long load");
        let extent = if *self.history.purpose() == Purpose::Confirm { LONG } else { SHORT };
        let (mut changing, last_batch) = self.load(good, |index| index, extent)?;
        if last_batch == Batch::Stalled {
            // The good message that ends the case tells whether this process has hung.
            self.note("agent", format_args!("stops taking messages after {}", changing.messages));
            self.testbed.supervisor.mark_for_restart();
            return Ok(());
        }
        if self.testbed.cluster.as_ref().is_some_and(|it| it.creations() > BATCH.into()) {
            self.testbed.notes.note("the agent makes a Kubernetes object for each new id");
        } else {
            let sent = Figure::new("messages of the long load", changing.messages as f64, "");
            self.testbed.notes.measured(sent);
            let mut fixed = Load::default();
            if has_rising_handles(&changing) {
                self.rest()?;
                changing.at_rest = self.testbed.supervisor.program().usage();
            } else if has_rising_memory(&changing) {
                let same = Extent { messages: changing.messages, time: 2 * extent.time };
                (fixed, _) = self.load(good, |_| 0, same)?;
            }
            self.record(Fact::Loads(Loads { changing, fixed }.into()));
            self.halt_if_decided()?;
        }
        // The checks have not seen these messages, so nothing else may inherit the process.
        self.start()
    }

    /// Gives a thread or a file that serves one message the time to go away.
    fn rest(&mut self) -> Flow {
        let is_patient = *self.history.purpose() == Purpose::Confirm;
        let time =
            self.testbed.setup.settle.unwrap_or(if is_patient { LONG.time } else { SHORT.time });
        self.is_under_load = true;
        let flow = self.listen(time);
        self.is_under_load = false;
        flow
    }

    /// Sends a fresh process variations of `good`, with new values from the `serial` of each.
    fn load(
        &mut self,
        good: &GoodMessage,
        serial: fn(u64) -> u64,
        extent: Extent,
    ) -> Flow<(Load, Batch)> {
        self.start()?;
        self.recover()?;
        let Some(topic) = self.reachable_topic(&good.base.topic) else {
            return Ok((Load::default(), Batch::Unsettled));
        };
        let mut good = good.clone();
        good.base.topic = topic;
        let variations = Variations::of(good, &self.testbed.filters());
        if variations.are_all_alike() {
            self.testbed
                .notes
                .note("the long load has no id, key or topic level that it could change");
        }
        self.is_under_load = true;
        let load = self.send_batches(&variations, serial, extent);
        self.is_under_load = false;
        load
    }

    fn send_batches(
        &mut self,
        of: &Variations,
        serial: fn(u64) -> u64,
        extent: Extent,
    ) -> Flow<(Load, Batch)> {
        let (began, mut load) = (Instant::now(), Load::default());
        let size = u64::from(affordable(BATCH, self.profile.latency));
        while load.messages < extent.messages && began.elapsed() < extent.time {
            self.testbed.supervisor.begin_input();
            for index in load.messages..load.messages + size {
                let message = self.with_upstream_urls(of.message(index, serial(index)));
                self.testbed.broker.publish(&message);
            }
            let batch = self.await_batch()?;
            if batch != Batch::Done {
                return Ok((load, batch));
            }
            load.messages += size;
            self.skip_ahead(SPAN / (extent.messages / size).max(1) as u32)?;
            self.take_writes();
            let Some(usage) = self.testbed.supervisor.program().usage() else { break };
            load.usage.push(usage);
            if has_outgrown(load.usage[0], usage) {
                break;
            }
        }
        Ok((load, Batch::Done))
    }

    /// Waits until the agent has worked a batch off, since a backlog would look like a leak.
    fn await_batch(&mut self) -> Flow<Batch> {
        let patience = self.timeout(Expectation::Respond);
        while self.testbed.broker.has_backlog() {
            let before = self.testbed.broker.acknowledgements;
            let has_moved = |run: &Self| {
                !run.testbed.broker.has_backlog() || run.testbed.broker.acknowledgements > before
            };
            match self.wait("a batch to be taken", patience, has_moved)? {
                Waited::Met => {}
                Waited::TimedOut => return Ok(Batch::Stalled),
                Waited::Ended => return Ok(Batch::Unsettled),
            }
        }
        let (began, mut busy) = (Instant::now(), Instant::now());
        // A slow agent may sleep between its responses.
        let is_slow = self.profile.latency > 2 * IDLE && !self.testbed.skips_waits();
        let idle = if is_slow { 2 * self.profile.latency } else { IDLE };
        while busy.elapsed() < idle {
            if began.elapsed() > patience {
                return Ok(Batch::Unsettled);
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
        let is_there = self.testbed.process.is_running && self.testbed.broker.connections() > 0;
        Ok(if is_there { Batch::Done } else { Batch::Unsettled })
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
