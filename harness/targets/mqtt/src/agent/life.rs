//! One process of the agent: its start, its crashes and its end.

use super::counts;
use super::trial::{Flow, Halt, Trial, Waited};
use crashloop_core::{Crash, History, Trouble};
use crashloop_program::{CrashKind, DetectedCrash, Exit};
use std::time::{Duration, Instant};

const START_WAIT: Duration = Duration::from_secs(30);
const READY_ASKED_EVERY: Duration = Duration::from_millis(50);
const LAST_TURNS_MAX: usize = 1000;
/// How a shell reports a child that SIGILL, SIGABRT, SIGSEGV or their like has ended.
const SIGNALS_IN_A_SHELL: std::ops::RangeInclusive<i32> = 132..=139;

#[derive(Default)]
pub(super) struct Life {
    pub has_ended: bool,
    /// It has failed a check, so the next case must not inherit it.
    pub is_spoilt: bool,
    pub first_connected: Option<Instant>,
    pub connects: u64,
    pub published: u64,
    pub last_published: Option<Instant>,
    pub sent: u64,
    /// How many subscriptions it should have.
    pub subscriptions_owed: usize,
    pub was_reset: bool,
    /// When the last reset came, if no CONNECT has followed it.
    pub reset_unanswered: Option<Instant>,
    /// The last trace that was taken as a report of our fault, and when it came.
    pub excused: Option<(Crash, Instant)>,
}

impl Trial<'_> {
    /// Starts a fresh process on an empty broker, and waits for it to connect.
    pub fn start(&mut self) -> Flow {
        let agent = &mut *self.agent;
        agent.program.stop();
        agent.tap.clear()?;
        agent.memory.take();
        let subscriptions_owed = agent.profile.get().map_or(0, |profile| profile.filters.len());
        agent.life = Life { subscriptions_owed, ..Life::default() };
        agent
            .program
            .start()
            .map_err(|cause| Halt::Trouble(Trouble::new("start the agent", cause)))?;
        agent.recorder.count(counts::STARTS, 1);
        let budget = agent.time_max.filter(|_| !agent.has_connected).unwrap_or(START_WAIT);
        let time_max =
            budget.clamp(START_WAIT / 6, START_WAIT).max(agent.setup.settle.unwrap_or_default());
        self.is_fresh = true;
        self.note("agent", "starts");
        let waited = self.wait(time_max, |trial| {
            let (life, tap) = (&trial.agent.life, &trial.agent.tap);
            life.connects > 0 || life.was_reset || tap.misfit.is_some()
        })?;
        self.agent.has_connected |= self.agent.life.connects > 0;
        let hint =
            "give it {broker} or CRASHLOOP_BROKER, or name the port that it calls with --port";
        match (self.agent.tap.misfit.take(), waited) {
            (Some(misfit), _) if self.agent.life.connects == 0 => {
                self.give_up(format!("the agent never connected: {misfit}"))
            }
            (_, Waited::TimedOut) => self
                .give_up(format!("the agent never connected in {} s: {hint}", time_max.as_secs())),
            (_, Waited::Ended) if !self.agent.has_connected => {
                self.give_up(format!("the agent ended, and never connected: {hint}"))
            }
            _ => self.await_readiness(time_max),
        }
    }

    fn await_readiness(&mut self, time_max: Duration) -> Flow {
        let started = Instant::now();
        while !self.agent.life.has_ended && self.agent.program.is_ready() == Some(false) {
            if started.elapsed() >= time_max {
                return self
                    .give_up("the agent connected, but never said that it was ready".into());
            }
            self.wait(READY_ASKED_EVERY, |_| false)?;
        }
        Ok(())
    }

    /// Records its crashes, and judges its end if it has ended.
    pub fn watch_process(&mut self) -> Flow {
        if self.agent.life.has_ended {
            return Ok(());
        }
        let exit = self.agent.program.exit();
        let last_packets = if exit.is_some() { self.read_to_the_end() } else { Ok(()) };
        if let Some(exit) = exit.filter(|exit| !exit.is_success() && !self.has_ever_connected()) {
            let mut cause = format!("it {exit} before it connected");
            cause.extend(self.agent.tap.misfit.take().map(|misfit| format!(": {misfit}")));
            let cause = format!("{cause}\n{}", self.agent.program.tail(10));
            return Err(Halt::Trouble(Trouble::new("start the agent", cause.trim_end())));
        }
        let mut crashed = false;
        for sighting in self.agent.program.crashes() {
            if self.only_reports_our_fault(&sighting) {
                self.note("agent", format_args!("logs {}", sighting.crash));
                self.agent.life.excused = Some((sighting.crash, sighting.at));
            } else {
                self.history.crash(self.began.elapsed(), "agent", sighting.crash);
                crashed = true;
            }
        }
        if crashed {
            return Err(Halt::Over);
        }
        last_packets.and_then(|()| exit.map_or(Ok(()), |exit| self.judge_exit(exit)))
    }

    fn has_ever_connected(&self) -> bool {
        self.agent.has_connected || self.agent.life.connects > 0 || self.agent.life.is_spoilt
    }

    fn read_to_the_end(&mut self) -> Flow {
        for _ in 0..LAST_TURNS_MAX {
            if !self.turn(Duration::ZERO)? && !self.turn(Duration::ZERO)? {
                break;
            }
        }
        Ok(())
    }

    fn only_reports_our_fault(&self, sighting: &DetectedCrash) -> bool {
        let message = sighting.crash.message.to_lowercase();
        let words = ["connect", "timeout", "timed out"];
        let is_about_the_network = sighting.is_about_a_connection()
            || sighting.kind == CrashKind::Exception && words.iter().any(|it| message.contains(it));
        // An exception that is logged may be about whatever came in place of the upstream's reply.
        sighting.kind == CrashKind::Exception && self.is_upstream_down
            || is_about_the_network && (self.is_faulted || self.agent.life.was_reset)
    }

    /// An exit after a fault of the broker is how many agents get restarted, and so reconnected.
    fn judge_exit(&mut self, exit: Exit) -> Flow {
        let is_deliberate = matches!(exit, Exit::Code(code) if !SIGNALS_IN_A_SHELL.contains(&code));
        if exit.is_success() || is_deliberate && self.is_faulted {
            self.note("agent", exit);
            self.agent.life.has_ended = true;
            return Ok(());
        }
        if is_deliberate && self.agent.life.was_reset {
            self.note("agent", format_args!("{exit}, perhaps of an earlier reset"));
            return Err(Halt::Again);
        }
        let uncaught = self.agent.life.excused.take().filter(|(_, at)| *at >= self.began);
        let crash = uncaught.map_or_else(|| self.agent.program.exit_as_crash(exit), |it| it.0);
        self.history.crash(self.began.elapsed(), "agent", crash);
        Err(Halt::Over)
    }

    /// Does `work` outside the history. `None` if the agent crashed meanwhile.
    pub fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<Option<T>> {
        let history = std::mem::replace(self.history, History::new(Vec::new()));
        let done = work(self);
        *self.history = history;
        match done {
            Err(Halt::Over | Halt::Again)
                if !self.agent.is_interrupted() && !self.agent.is_hopeless.get() =>
            {
                Ok(None)
            }
            Err(Halt::Over) if self.agent.is_hopeless.get() => {
                self.give_up("the agent did not come up when it was started again".into())
            }
            done => done.map(Some),
        }
    }
}
