//! Recording what the process does, and what it asks of the mocks, while a case runs.

use std::sync::Arc;
use std::time::Duration;

use crashloop_apiserver::InvariantResult;
use crashloop_core::{Crash, Happening, Impact, Trouble, lock};
use crashloop_program::{Exit, ProgramEvent, UpstreamCall};
use crashloop_reconcile::{Fact, Host};

use super::activity::{Expected, RequestKind};
use super::host::{POLL, ProcessHost};

const CONTROLLER: &str = "controller";
const UPSTREAM: &str = "upstream";
const CRASHLOOP: &str = "crashloop";
const OUTPUT_LINES: usize = 15;
const UPSTREAM_CALLS_SHOWN_MAX: usize = 6;
/// A recovered panic recurs with each retry.
const CRASHES_SHOWN_MAX: usize = 2;
/// Just over the commonest time-out.
const STALL_MAX: Duration = Duration::from_secs(11);

impl ProcessHost {
    pub async fn ask_probe(&self) {
        if lock(&self.target.activity).expects(&Expected::Readiness) {
            let supervisor = Arc::clone(&self.supervisor);
            let asking =
                tokio::task::spawn_blocking(move || lock(&supervisor).program().is_ready());
            if let Ok(Some(true)) = asking.await {
                lock(&self.target.activity).fulfil(&Expected::Readiness);
            }
        }
    }

    pub fn report(&self, results: Vec<InvariantResult>) {
        for InvariantResult { name, problem } in results {
            self.happened("invariant", Happening::Fact(Fact::Invariant { name, problem }));
        }
    }

    /// Records whether the controller failed to reach anything, if it does so in the clean run too.
    /// What is in `names` counts in any case.
    pub fn note_unreached(&self, mut names: Vec<String>) {
        let unreached = lock(&self.supervisor).unreached();
        // A copy of a sample has other host names than the sample.
        if !unreached.is_empty() {
            names.extend(self.rules.profile.unreached.iter().cloned());
        }
        if !names.is_empty() {
            self.happened(CRASHLOOP, Happening::Fact(Fact::Unreached(names)));
        }
        lock(&self.record).unreached = unreached;
    }

    pub fn called_upstream(&self, call: UpstreamCall) {
        let mut first_fault = None;
        if call.is_faulted && !std::mem::replace(&mut lock(&self.record).has_met_mock_fault, true) {
            first_fault = self.options.mock_fault.as_ref();
        }
        match first_fault {
            // The same end state can be expected only if the fault is transient.
            Some(fault) if fault.is_transient() => {
                let (step, sort) = (self.steps.len(), "an upstream fails".to_owned());
                let fired = Fact::Fired { step, sort, words: fault.to_string() };
                self.happened(UPSTREAM, Happening::Fact(fired));
            }
            Some(fault) => {
                self.happened(UPSTREAM, Happening::Fact(Fact::NoEndState(fault.to_string())))
            }
            None if lock(&self.record).upstream_calls.len() < UPSTREAM_CALLS_SHOWN_MAX => {
                self.happened(CONTROLLER, Happening::Note(call.to_string()));
            }
            None => {}
        }
        {
            let mut activity = lock(&self.target.activity);
            activity.fulfil(&Expected::UpstreamRetry);
            activity.stride.note_work();
            activity.call(call.to_string(), RequestKind::Upstream, self.pace.clock.now());
        }
        if first_fault.is_some_and(|fault| fault.is_stall()) {
            let time_out = self.rules.settle.unwrap_or(STALL_MAX).min(STALL_MAX);
            self.expect(Expected::UpstreamRetry, time_out);
        }
        let mut record = lock(&self.record);
        let call = (record.changes, call);
        if !record.upstream_calls.contains(&call) {
            record.upstream_calls.push(call);
        }
    }

    /// Records each crash, and an exit. Says whether there was anything.
    pub fn look_at_process(&self) -> bool {
        let events = lock(&self.supervisor).observe(Duration::ZERO);
        let mut exit = None;
        for event in &events {
            match event {
                ProgramEvent::Crashed(crash) if Impact::of(crash) != Some(Impact::Exited) => {
                    lock(&self.record).has_left_a_trace = true;
                }
                ProgramEvent::Exited(how) => exit = Some(*how),
                _ => {}
            }
        }
        let is_its_fault = exit.is_none_or(|exit| self.could_start(exit));
        let has_any = !events.is_empty();
        self.note_failures(&events);
        for event in events {
            match event {
                ProgramEvent::Crashed(crash) if is_its_fault => self.crashed(crash),
                ProgramEvent::Crashed(_) => {}
                ProgramEvent::LoggedError(error)
                    if self.times_seen(&error) == 0 && !self.is_previous_release() =>
                {
                    self.happened(CONTROLLER, Happening::Crash(error));
                }
                ProgramEvent::LoggedError(_) => {}
                ProgramEvent::Excused(exception) => {
                    if !std::mem::replace(&mut lock(&self.record).has_excused_a_trace, true) {
                        self.happened(CONTROLLER, Happening::Note(format!("logs {exception}")));
                    }
                }
                ProgramEvent::Exited(exit) => {
                    let fault_proxy = lock(&self.fault_proxy).clone();
                    if let Some(fault_proxy) = fault_proxy {
                        fault_proxy.exited(&exit.to_string());
                    }
                }
            }
        }
        has_any
    }

    /// A crash, or else an exit, may have been caused by a timer that fired late.
    fn note_failures(&self, events: &[ProgramEvent]) {
        let failure = events.iter().find_map(|event| match event {
            ProgramEvent::Crashed(crash) => Some(crash.signature()),
            ProgramEvent::Exited(exit) => Some(format!("it {exit}")),
            _ => None,
        });
        let Some(failure) = failure else { return };
        let was_late = lock(&self.pace.state).was_late;
        let mut record = lock(&self.record);
        if was_late && record.failures.is_empty() {
            record.failure_after_late_timer = Some((failure.clone(), self.now()));
        }
        record.failures.insert(failure);
    }

    /// False if the exit is a failure to start, which is not a finding. The run then ends.
    fn could_start(&self, exit: Exit) -> bool {
        let output = lock(&self.supervisor).program().tail(OUTPUT_LINES);
        let (has_requested, has_listed) = {
            let activity = lock(&self.target.activity);
            (activity.has_requested, activity.has_listed)
        };
        let lacks_its_port = crashloop_program::lacks_its_port(&output);
        let has_left_a_trace = lock(&self.record).has_left_a_trace;
        let never_came_up = lacks_its_port || !has_requested || !has_listed && !has_left_a_trace;
        if !self.rules.profile.has_started && !exit.is_success() && never_came_up {
            let cause = lock(&self.supervisor).with_output(format!("it {exit}"));
            lock(&self.record).trouble = Some(Trouble::new("start the controller", cause));
            return false;
        }
        if lacks_its_port {
            let doubt = "another process took a port that the controller needs";
            lock(&self.record).doubts.push(doubt.to_owned());
        }
        !lacks_its_port
    }

    /// How often this crash has been recorded since the process was started.
    fn times_seen(&self, crash: &Crash) -> usize {
        let record = lock(&self.record);
        let since_start =
            record.events.iter().rev().take_while(|it| it.fact() != Some(&Fact::Started));
        let is_it = |what: &Happening<Fact>| matches!(what, Happening::Crash(seen) if seen.signature() == crash.signature());
        since_start.filter(|event| is_it(&event.what)).count()
    }

    fn crashed(&self, crash: Crash) {
        if self.times_seen(&crash) >= CRASHES_SHOWN_MAX {
            return;
        }
        let had_crashed = self.has_crashed();
        let is_sought = self.options.last_crash == Some(crash.signature());
        let fault_proxy = lock(&self.fault_proxy).clone();
        match fault_proxy {
            Some(fault_proxy) => fault_proxy.crashed(crash),
            None if self.rules.checks_crashes => self.happened(CONTROLLER, Happening::Crash(crash)),
            None => {}
        }
        lock(&self.record).has_last_crash |= is_sought;
        // The proxy treats some crashes as giving up on a failed request, and does not record
        // those.
        if !had_crashed && self.has_crashed() {
            let log = lock(&self.supervisor).log();
            lock(&self.record).log_at_crash = Some(log);
            let fact = Fact::NoEndState("the controller has crashed".to_owned());
            self.happened(CRASHLOOP, Happening::Fact(fact));
        }
    }

    pub fn has_crashed(&self) -> bool {
        lock(&self.record).events.iter().any(|event| {
            matches!(&event.what, Happening::Crash(it) if Impact::of(it) != Some(Impact::LoggedError))
        })
    }

    /// Starts it once more on the stored objects, to see whether its crash comes again.
    pub async fn restart_after_crash(&self) {
        self.kill().await;
        self.happened(CRASHLOOP, Happening::Fact(Fact::RestartAfterCrash));
        self.happened(CONTROLLER, Happening::Fact(Fact::Started));
        self.start().await;
        let limit = self.pace.clock.now() + self.rules.start_max();
        while !lock(&self.target.activity).has_listed
            && lock(&self.supervisor).program_mut().is_running()
            && self.pace.clock.now() < limit
        {
            self.sleep(POLL).await;
        }
        self.sleep(self.options.thresholds.quiet).await;
        self.look_at_process();
    }
}
