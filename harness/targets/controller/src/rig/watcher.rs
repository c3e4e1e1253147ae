//! Watching the process and the mocks while a trial runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crashloop_core::{Crash, Happening, Trouble};
use crashloop_program::{CrashKind, DetectedCrash, Exit, UpstreamCall};
use crashloop_reconcile::{Fact, Host};

use super::activity::{Debt, Sort};
use super::blame;
use super::stage::{POLL, Stage};
use crate::lock;

const CONTROLLER: &str = "controller";
const UPSTREAM: &str = "upstream";
const OUTPUT_LINES: usize = 15;
const UPSTREAM_CALLS_SHOWN_MAX: usize = 6;
/// A recovered panic comes again with each retry.
const CRASHES_SHOWN_MAX: usize = 2;
/// Just over the commonest time-out.
const STALL_MAX: Duration = Duration::from_secs(11);
/// Once it has been idle this long, it is looked at less often.
const DOZE: Duration = Duration::from_secs(1);

impl Stage {
    /// Returns only if the run must end early.
    pub async fn watch(&self, stop: &AtomicBool) {
        let (mut last, mut was_idle) = (Instant::now(), false);
        loop {
            let is_dozing = lock(&self.gate.activity).lull() > DOZE;
            tokio::time::sleep(if is_dozing { 5 * POLL } else { POLL }).await;
            let is_idle = self.lessons.always_computes || !lock(&self.program).is_computing();
            let now = Instant::now();
            if is_idle && was_idle {
                lock(&self.gate.activity).idle_for(now - last);
            }
            (last, was_idle) = (now, is_idle);
            self.upstreams.take_calls().into_iter().for_each(|call| self.called_upstream(call));
            self.look_at_process();
            self.ask_probe().await;
            let mut record = lock(&self.record);
            if stop.load(Ordering::Relaxed) {
                record.doubts.push("the search was interrupted".to_owned());
            }
            if record.trouble.is_some() || !record.doubts.is_empty() || record.has_last_crash {
                return;
            }
        }
    }

    async fn ask_probe(&self) {
        if lock(&self.gate.activity).owes(&Debt::Readiness) {
            let program = Arc::clone(&self.program);
            let asking = tokio::task::spawn_blocking(move || lock(&program).is_ready());
            if let Ok(Some(true)) = asking.await {
                lock(&self.gate.activity).pay(&Debt::Readiness);
            }
        }
    }

    fn called_upstream(&self, call: UpstreamCall) {
        let is_first_twisted =
            call.is_faulted && !std::mem::replace(&mut lock(&self.record).has_met_twist, true);
        let mock_fault = self.staging.mock_fault.as_ref().filter(|_| is_first_twisted);
        match mock_fault {
            // Only what passes leaves the same end state to be expected.
            Some(mock_fault) if mock_fault.is_transient() => {
                let (step, sort) = (self.staging.steps, "an upstream fails".to_owned());
                self.happened(
                    UPSTREAM,
                    Happening::Fact(Fact::Fired { step, sort, words: mock_fault.to_string() }),
                );
            }
            Some(mock_fault) => self.happened(UPSTREAM, Happening::Note(mock_fault.to_string())),
            None if lock(&self.record).upstream_calls.len() < UPSTREAM_CALLS_SHOWN_MAX => {
                self.happened(CONTROLLER, Happening::Note(call.to_string()));
            }
            None => {}
        }
        {
            let (mut activity, now) = (lock(&self.gate.activity), Instant::now());
            activity.pay(&Debt::UpstreamRetry);
            activity.call(call.to_string(), Sort::Read, now);
            if mock_fault.is_some_and(|mock_fault| mock_fault.is_stall()) {
                activity.owe(
                    Debt::UpstreamRetry,
                    now + self.settle.unwrap_or(STALL_MAX).min(STALL_MAX),
                );
            }
        }
        let mut record = lock(&self.record);
        record.has_met_fault |=
            call.is_faulted && self.staging.mock_fault.as_ref().is_some_and(|it| it.is_outage());
        let call = (record.changes, call);
        if !record.upstream_calls.contains(&call) {
            record.upstream_calls.push(call);
        }
    }

    /// Tells the trial of each crash, and of an exit.
    pub fn look_at_process(&self) {
        let (exit, sightings) = {
            let mut program = lock(&self.program);
            (program.exit(), program.crashes())
        };
        let is_garbled =
            self.staging.mock_fault.as_ref().is_some_and(|mock_fault| mock_fault.is_outage());
        let (reports, crashes): (Vec<_>, Vec<_>) =
            sightings.into_iter().partition(|it| blame::only_reports(it, is_garbled));
        let has_trace = {
            let mut record = lock(&self.record);
            record.has_left_a_trace |= crashes.iter().any(|it| it.kind != CrashKind::Race);
            record.has_left_a_trace
        };
        let crash = exit.and_then(|exit| self.judge_exit(exit, has_trace, reports.last()));
        for report in reports {
            if !std::mem::replace(&mut lock(&self.record).has_excused_a_trace, true) {
                self.happened(CONTROLLER, Happening::Note(format!("logs {}", report.crash)));
            }
        }
        crashes.into_iter().map(|it| it.crash).chain(crash).for_each(|crash| self.crashed(crash));
        if let Some(exit) = exit {
            lock(&self.program).stop();
            let trial = lock(&self.trial).clone();
            trial.inspect(|trial| trial.exited(&exit.to_string()));
        }
    }

    /// The crash that an exit amounts to, unless a trace has told of it.
    fn judge_exit(
        &self,
        exit: Exit,
        has_trace: bool,
        report: Option<&DetectedCrash>,
    ) -> Option<Crash> {
        let (output, as_crash) = {
            let program = lock(&self.program);
            (program.tail(OUTPUT_LINES), program.exit_as_crash(exit))
        };
        let (has_called, has_surveyed) = {
            let activity = lock(&self.gate.activity);
            (activity.has_called, activity.has_surveyed)
        };
        let lacks_its_port = blame::lacks_its_port(&output);
        let never_came_up = lacks_its_port || !has_called || !has_surveyed && !has_trace;
        let mut record = lock(&self.record);
        if !self.lessons.has_started && !exit.is_success() && never_came_up {
            let cause = format!("it {exit}; its last output:\n{output}");
            record.trouble = Some(Trouble::new("start the controller", cause));
        } else if lacks_its_port {
            record.doubts.push("another process took a port that the controller needs".to_owned());
        } else if !has_trace && !blame::is_deliberate(exit, record.has_met_fault, &output) {
            return Some(report.map_or(as_crash, |report| report.crash.clone()));
        }
        None
    }

    fn crashed(&self, crash: Crash) {
        lock(&self.record).has_last_crash |= self.staging.last_crash == Some(crash.signature());
        let times = {
            let record = lock(&self.record);
            let since_start =
                record.events.iter().rev().take_while(|it| it.fact() != Some(&Fact::Started));
            since_start
                .filter(|it| matches!(&it.what, Happening::Crash(it) if is_same(it, &crash)))
                .count()
        };
        let trial = lock(&self.trial).clone();
        match trial {
            _ if times >= CRASHES_SHOWN_MAX => {}
            Some(trial) => trial.crashed(crash),
            None => self.happened(CONTROLLER, Happening::Crash(crash)),
        }
    }

    /// Starts it once more on the stored objects, and adds to each crash whether it came again.
    pub async fn try_restart(&self, start_max: Duration) {
        self.kill().await;
        let before = lock(&self.record).events.len();
        let note = "restarts it with the stored objects".to_owned();
        self.happened("crashloop", Happening::Note(note));
        self.happened(CONTROLLER, Happening::Fact(Fact::Started));
        self.start().await;
        let limit = Instant::now() + start_max;
        while !lock(&self.gate.activity).has_surveyed
            && lock(&self.program).is_running()
            && Instant::now() < limit
        {
            self.sleep(POLL).await;
        }
        self.sleep(self.tempo.quiet).await;
        self.look_at_process();
        let mut record = lock(&self.record);
        let crash_in = |what: &Happening<Fact>| match what {
            Happening::Crash(crash) => Some(crash.clone()),
            _ => None,
        };
        let again: Vec<_> =
            record.events[before..].iter().filter_map(|it| crash_in(&it.what)).collect();
        for event in &mut record.events {
            if let Happening::Crash(crash) = &mut event.what {
                crash.message += match again.iter().any(|again| is_same(again, crash)) {
                    true => ", again after each restart",
                    false => ", but not again after a restart",
                };
            }
        }
    }
}

fn is_same(one: &Crash, other: &Crash) -> bool {
    one.location == other.location && (one.location.is_some() || one.message == other.message)
}
