//! Letting a program shut down by itself, as far as that costs no time.

use crate::clock::{Clock, Look};
use crate::guardian::Guardian;
use crate::sockets::{descendants, is_computing, is_process_computing};
use crate::task::process_cpu_time;
use std::time::{Duration, Instant};

/// Kubernetes' default grace period, which is given only as far as the clock can skip it.
const GRACE: Duration = Duration::from_secs(30);
/// The work that a shutdown may take. On a busy machine, that takes longer in real time.
const CPU_TIME_MAX: Duration = Duration::from_millis(30);
const REAL_TIME_MAX: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(1);

/// Sends SIGTERM, and returns once the guardian has passed it on. Until then the program would
/// seem idle, and the clock could jump.
pub(crate) fn deliver(guardian: &mut Guardian) {
    let began = Instant::now();
    guardian.terminate();
    while is_process_computing(guardian.id()) && began.elapsed() < REAL_TIME_MAX {
        guardian.wait(POLL);
    }
}

/// Sends SIGTERM, and returns once the program has ended or would have to be waited for.
pub(crate) fn ask(guardian: &mut Guardian, clock: &Clock) {
    let (id, processes) = (guardian.id(), descendants(guardian.id()));
    let cpu_time = || processes.iter().copied().map(process_cpu_time).sum::<Duration>();
    let (began, cpu_limit, limit) =
        (Instant::now(), cpu_time() + CPU_TIME_MAX, clock.now() + GRACE);
    guardian.terminate();
    while guardian.wait(POLL).is_none()
        && cpu_time() < cpu_limit
        && began.elapsed() < REAL_TIME_MAX
        && clock.now() < limit
    {
        // The guardian may not even have passed the signal on.
        if is_process_computing(id) {
            continue;
        }
        match clock.look() {
            Look::Idle(idle) => drop(clock.jump(idle, limit, GRACE / 10)),
            Look::Real(_) if !is_computing(id) => return,
            Look::Real(_) | Look::Busy => {}
        }
    }
}
