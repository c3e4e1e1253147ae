//! The loop that runs beside a case: it looks at the process, and counts or skips its idle time.

use std::time::{Duration, Instant};

use crashloop_core::{Cutoff, lock};
use crashloop_program::{Clock, Look};
use crashloop_reconcile::Host;

use super::host::{POLL, ProcessHost};

/// Once the process has been idle this long, it is polled less often.
const DOZE: Duration = Duration::from_secs(1);
/// A process that works for longer than this without a pause is using up real time.
const BUSY_MAX: Duration = Duration::from_secs(1);

struct Poller<'a> {
    host: &'a ProcessHost,
    /// These are real times.
    last_look: Instant,
    busy_since: Instant,
    last_probe: Instant,
    was_idle: bool,
    output_bytes: u64,
}

impl ProcessHost {
    /// Returns only if the run must end early.
    pub async fn watch(&self, cutoff: &Cutoff) {
        let now = Instant::now();
        let mut poller = Poller {
            host: self,
            last_look: now,
            busy_since: now,
            last_probe: now,
            was_idle: false,
            output_bytes: 0,
        };
        loop {
            poller.poll().await;
            let record = lock(&self.record);
            let is_over =
                record.trouble.is_some() || !record.doubts.is_empty() || record.has_last_crash;
            if is_over || cutoff.has_come() {
                return;
            }
        }
    }
}

impl Poller<'_> {
    async fn poll(&mut self) {
        let (host, pace) = (self.host, &self.host.pace);
        // A webhook is called from a thread that the clock does not know.
        let look = if host.webhooks.is_calling() && pace.clock.is_virtual() {
            Look::Busy
        } else {
            pace.clock.look()
        };
        let since_last = std::mem::replace(&mut self.last_look, Instant::now()).elapsed();
        if !matches!(look, Look::Busy) {
            self.busy_since = Instant::now();
        }
        match look {
            Look::Idle(idle) => {
                lock(&pace.state).obstacle = None;
                self.was_idle = false;
                // What it did before it fell asleep decides whether a wait is over.
                self.observe();
                pace.give_turn(true).await;
                let is_calling = host.webhooks.is_calling();
                match (!is_calling).then(|| pace.jump(idle, self.stride())).flatten() {
                    Some(jump) => lock(&host.target.activity).idle_for(jump.by),
                    None => std::thread::sleep(Clock::pause(self.busy_since)),
                }
            }
            Look::Busy => {
                self.was_idle = false;
                if self.busy_since.elapsed() > BUSY_MAX {
                    lock(&pace.state).unskipped += since_last;
                }
                // Tokio's timers are too coarse, and would wake the server's thread.
                std::thread::sleep(Clock::pause(self.busy_since));
                if self.last_probe.elapsed() >= POLL {
                    self.observe();
                }
                pace.give_turn(false).await;
            }
            Look::Real(obstacle) => {
                {
                    let mut state = lock(&pace.state);
                    state.obstacle = Some(obstacle);
                    state.unskipped += since_last;
                }
                self.count_real_idle_time().await;
                if self.observe() {
                    // Reading a trace takes a while, during which no request was served.
                    self.was_idle = false;
                }
                pace.give_turn(true).await;
            }
        }
        if self.last_probe.elapsed() >= POLL {
            host.ask_probe().await;
            self.last_probe = Instant::now();
        }
    }

    /// With no virtual clock, a process counts as idle between two looks at which it was not running.
    async fn count_real_idle_time(&mut self) {
        let (host, began) = (self.host, Instant::now());
        let is_dozing = lock(&host.target.activity).idle() > DOZE;
        tokio::time::sleep(if is_dozing { 5 * POLL } else { POLL }).await;
        let is_idle =
            host.rules.profile.always_computes || !lock(&host.supervisor).program().is_computing();
        if is_idle && self.was_idle {
            lock(&host.target.activity).idle_for(began.elapsed());
        }
        self.was_idle = is_idle;
    }

    /// Says whether the process has crashed or ended.
    fn observe(&mut self) -> bool {
        let host = self.host;
        host.upstreams.take_calls().into_iter().for_each(|call| host.called_upstream(call));
        let output_bytes = lock(&host.supervisor).program().output_bytes();
        if std::mem::replace(&mut self.output_bytes, output_bytes) != output_bytes {
            lock(&host.target.activity).stride.note_work();
        }
        host.look_at_process()
    }

    /// Zero keeps every timer on time.
    fn stride(&self) -> Duration {
        let is_exact = self.host.options.on_time_from.is_some_and(|from| self.host.now() >= from);
        if is_exact { Duration::ZERO } else { lock(&self.host.target.activity).stride.length() }
    }
}
