//! Lets time pass in a run on a virtual clock.
//!
//! Each wait says until when it lasts. Whenever the process is idle, the waits are looked at again,
//! and then the clock jumps towards the first that is still on.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crashloop_core::lock;
use crashloop_program::{Clock, Idle, Jump, Obstacle};
use tokio::sync::Notify;

pub(super) struct Pace {
    pub clock: Clock,
    turn: Notify,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Set only while the waits are being looked at.
    pub is_idle: bool,
    wanted: Option<Instant>,
    /// What kept the clock from jumping at the last look.
    pub obstacle: Option<Obstacle>,
    /// The real time that has passed since the faults healed, and that could not be skipped.
    pub unskipped: Duration,
    /// Whether a timer has fired late since the last step or start.
    pub was_late: bool,
}

impl Pace {
    pub fn new(clock: Clock) -> Self {
        Self { clock, turn: Notify::new(), state: Mutex::default() }
    }

    /// Completes at `until` or sooner, when it is worth looking at the process again. `poll` is how
    /// often that is on the real clock.
    pub async fn pause(&self, until: Instant, poll: Duration) {
        if !self.clock.is_virtual() {
            return tokio::time::sleep(until.saturating_duration_since(Instant::now()).min(poll))
                .await;
        }
        let turn = self.turn.notified();
        {
            let wanted = &mut lock(&self.state).wanted;
            *wanted = Some(wanted.map_or(until, |other| other.min(until)));
        }
        turn.await;
    }

    /// Gives each wait a turn. They are on the same task as the caller.
    pub async fn give_turn(&self, is_idle: bool) {
        {
            let mut state = lock(&self.state);
            (state.is_idle, state.wanted) = (is_idle, None);
        }
        self.turn.notify_waiters();
        tokio::task::yield_now().await;
        lock(&self.state).is_idle = false;
    }

    /// `None` if nothing waits for a time. A timer of the process may be late by up to `stride`.
    pub fn jump(&self, idle: Idle, stride: Duration) -> Option<Jump> {
        let until = lock(&self.state).wanted?;
        let jump = self.clock.jump(idle, until, stride);
        lock(&self.state).was_late |= jump.is_late;
        Some(jump)
    }
}
