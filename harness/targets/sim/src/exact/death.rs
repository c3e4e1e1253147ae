//! What to make of a fork that ended before its run did.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use crashloop_core::{Crash, Event, Happening};
use crashloop_reconcile::{Fact, Outage, Step};

use crate::world::{Job, Output};

const STEPS_SHOWN_MAX: usize = 10;

pub(super) fn death(job: &Job, status: ExitStatus, at: Duration, printed: &str) -> Output {
    let steps = &job.case.steps;
    let given: Vec<_> = steps.iter().take(STEPS_SHOWN_MAX).map(ToString::to_string).collect();
    let given = given.join("; ");
    let event = |what| Output::Event(Event { at, lane: "controller".to_owned(), what });
    let crash = |message| event(Happening::Crash(Crash::new(message, None, None)));
    match status.signal() {
        Some(libc::SIGALRM) => Output::Doubt(format!(
            "the controller held its thread for longer than `stall_max`: it spins, deadlocks or \
             computes, given: {given}"
        )),
        Some(libc::SIGABRT | libc::SIGSEGV | libc::SIGBUS | libc::SIGILL) => {
            let is_cause = |line: &&str| line.starts_with("fatal") || line.starts_with("memory");
            let cause = printed.lines().rev().take(3).find(is_cause);
            crash(cause.map_or_else(|| format!("ended by {status}"), str::to_owned))
        }
        Some(_) => Output::Trouble(format!("its process was ended by {status}")),
        // Exiting on a failed request is legitimate, but the simulated cluster died with the
        // process.
        None if steps.iter().any(breaks_a_call) => event(Happening::Fact(Fact::CutOff(
            "the controller ends the process after a fault, so its restart is not tested".into(),
        ))),
        None if !status.success() && steps.iter().any(Step::is_mutated) => {
            crash(format!("the controller ends the process ({status})"))
        }
        None => Output::Doubt(format!(
            "the controller ended the process ({status}); let its future return instead, so that \
             it can be restarted; given: {given}"
        )),
    }
}

fn breaks_a_call(step: &Step) -> bool {
    matches!(step, Step::Fault { .. } | Step::Outage { of: Outage::Cut { .. }, .. })
}
