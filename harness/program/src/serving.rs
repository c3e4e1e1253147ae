//! A program that serves requests: waiting for its port and its readiness probe.

use crate::{Exit, Look, Program};
use std::time::{Duration, Instant};

const POLL_MIN: Duration = Duration::from_millis(1);
const POLL_MAX: Duration = Duration::from_millis(20);
/// A program that starts within this time is not looked at, which would disturb its races.
const FIRST_LOOK: Duration = Duration::from_millis(50);
/// The longest jump between two questions.
const JUMP_MAX: Duration = Duration::from_millis(250);

/// Why a program is not serving.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unserved {
    /// Its process ended.
    #[error("it {0}")]
    Ended(Exit),
    /// It runs, and the time was up or its cutoff came.
    #[error("it never listened on port {port} in {:.1} s{}", waited.as_secs_f64(), but(open))]
    NeverListened {
        /// The port that it was given.
        port: u16,
        /// The ports that it did open.
        open: Vec<u16>,
        /// For how long it was watched.
        waited: Duration,
    },
    /// Its readiness probe did not pass in this time.
    #[error("its readiness probe never passed in {:.1} s", .0.as_secs_f64())]
    NeverReady(Duration),
}

fn but(open: &[u16]) -> String {
    let ports: Vec<String> = open.iter().map(u16::to_string).collect();
    match ports.is_empty() {
        true => String::new(),
        false => {
            format!(", only on {}; give it {{port}}, or name its own with --port", ports.join(", "))
        }
    }
}

impl Program {
    /// Waits until it listens on its port, or on another of its own of which `serves` is true.
    pub fn await_port(
        &mut self,
        patience: Duration,
        mut serves: impl FnMut(&mut Self, u16) -> bool,
    ) -> Result<u16, Unserved> {
        let clock = self.environment().clock.clone();
        let (started, port, mut open) = (clock.now(), self.port(), Vec::new());
        let found = self.poll(patience, |program| {
            open = program.listening_ports();
            let given = open.contains(&port).then_some(port);
            given.or_else(|| open.iter().copied().find(|other| serves(program, *other)))
        })?;
        found.ok_or(Unserved::NeverListened { port, open, waited: clock.since(started) })
    }

    /// Waits until its readiness probe passes, if it was given one.
    pub fn await_ready(&mut self, patience: Duration) -> Result<(), Unserved> {
        let clock = self.environment().clock.clone();
        let started = clock.now();
        let passed = self.poll(patience, |it| (it.is_ready() != Some(false)).then_some(()))?;
        passed.ok_or(Unserved::NeverReady(clock.since(started)))
    }

    /// Asks `look` until it gives something, often at first. `None` when the time is up, on the
    /// program's clock.
    pub fn poll<T>(
        &mut self,
        patience: Duration,
        mut look: impl FnMut(&mut Self) -> Option<T>,
    ) -> Result<Option<T>, Unserved> {
        let clock = self.environment().clock.clone();
        let (started, limit) = (Instant::now(), clock.now() + patience);
        let mut jumped = started;
        loop {
            if let Some(found) = look(self) {
                return Ok(Some(found));
            }
            let exit = self.wait((jumped.elapsed() / 50).clamp(POLL_MIN, POLL_MAX));
            // Once the clock is ahead, a new process has to be put on it at once.
            if (started.elapsed() >= FIRST_LOOK || !clock.skipped().is_zero())
                && let Look::Idle(idle) = clock.look()
            {
                // It may have got there just before it came to rest.
                if let Some(found) = look(self) {
                    return Ok(Some(found));
                }
                // The question may have woken it.
                let idle = if let Look::Idle(later) = clock.look() { later } else { idle };
                clock.jump(idle, limit.min(clock.now() + JUMP_MAX), Duration::ZERO);
                jumped = Instant::now();
            }
            match exit {
                _ if self.is_cut_off() => return Ok(None),
                Some(exit) => return Err(Unserved::Ended(exit)),
                None if clock.now() >= limit => return Ok(None),
                None => {}
            }
        }
    }
}
