//! Renewing the certificate on disk, and watching for the program to serve the new one.

use super::log::CaseLog;
use super::server::Server;
use crate::fact::{Fact, Uptake};
use crashloop_core::Trouble;
use std::time::{Duration, Instant};

const PAUSE_MIN: Duration = Duration::from_millis(10);
/// The longest pause in which no time is skipped.
const PAUSE_MAX: Duration = Duration::from_millis(250);

/// How long a program gets. Whichever is up first ends the wait.
#[derive(Clone, Copy)]
struct Patience {
    real: Duration,
    on_its_clock: Duration,
}

/// Enough for one that is told of changes, and for a Go program that looks once a minute.
const IN_A_SEARCH: Patience =
    Patience { real: Duration::from_secs(1), on_its_clock: Duration::from_secs(75) };
/// Enough for any that looks once a minute, and for a Go program that looks once an hour.
const TO_CONFIRM: Patience =
    Patience { real: Duration::from_secs(75), on_its_clock: Duration::from_secs(65 * 60) };

impl Server {
    /// Leaves no process, since one that looks only now and then might exit during a later case.
    pub(super) fn rotate_certificate(&mut self, is_confirming: bool) -> Result<CaseLog, Trouble> {
        let mut log = CaseLog::new(&self.clock);
        let at_least = self.profile.settle.unwrap_or_default();
        let patience = match is_confirming {
            true => Patience {
                real: TO_CONFIRM.real.max(at_least),
                on_its_clock: TO_CONFIRM.on_its_clock.max(at_least),
            },
            false => IN_A_SEARCH,
        };
        self.disconnect();
        self.supervisor.allow_exit();
        for is_repeat in [false, true] {
            if !self.supervisor.program_mut().renew_certificate()? {
                break;
            }
            log.fact(Fact::Kubelet(
                "the Secret's volume gets a new certificate and key".to_owned(),
            ));
            let began = self.clock.now();
            let uptake = self.await_uptake(patience);
            if self.is_cut_off() {
                log.doubts.push("the run ended while a new certificate was awaited".to_owned());
                return Ok(log);
            }
            let waited = self.clock.since(began);
            log.fact(Fact::Rotated { uptake, waited, is_repeat });
            // A watch on the file itself ends with the first renewal. One that polls needs no second.
            if uptake != Uptake::Served || waited > IN_A_SEARCH.real {
                break;
            }
        }
        log.program_events(self.supervisor.observe(Duration::ZERO));
        self.supervisor.stop();
        Ok(log)
    }

    fn await_uptake(&mut self, patience: Patience) -> Uptake {
        let (began, really_began) = (self.clock.now(), Instant::now());
        loop {
            let (waited, really_waited) = (self.clock.since(began), really_began.elapsed());
            let uptake = self.uptake();
            let is_over = waited >= patience.on_its_clock || really_waited >= patience.real;
            if matches!(uptake, Uptake::Served | Uptake::Exited) || is_over || self.is_cut_off() {
                return uptake;
            }
            let skipped = waited.saturating_sub(really_waited);
            self.clock.sleep((waited / 4).clamp(PAUSE_MIN, PAUSE_MAX + skipped / 8));
        }
    }

    fn uptake(&mut self) -> Uptake {
        // One that opens its port anew may register another.
        let open = self.supervisor.program().listening_ports();
        let mut ports = [self.client.port()].into_iter().chain(self.registry.ports());
        let presented = ports.find(|it| open.contains(it)).map(|it| self.client.presented_on(it));
        match presented {
            Some(Ok(it)) if it.is(self.supervisor.program().certificates()) => Uptake::Served,
            _ if !self.is_running() => Uptake::Exited,
            Some(Ok(_)) => Uptake::Ignored,
            _ => Uptake::Unreachable,
        }
    }
}
