//! The clock that a program and its surroundings share: the real one, plus the time that was skipped.
//!
//! It runs at the real pace while anything is at work. Whoever waits for the program takes a
//! [`Clock::look`], and if that finds it idle, may [`Clock::jump`] to its next timer. Only Go
//! programs can be moved like this, because all their waits are relative.

mod connections;
mod idle;
mod obstacle;
mod process;
mod sleepers;
mod threads;
mod vdso;
mod waits;
mod x86_64;

pub use idle::{Idle, Look};
pub use obstacle::Obstacle;

use crate::net::Network;
use crashloop_core::lock;
use idle::Watched;
use process::Poller;
use sleepers::Sleepers;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

/// Go rounds its wait down to a millisecond.
const ROUNDING: Duration = Duration::from_millis(1);
/// If it is less certain than this when a wait began, the jump assumes the earliest.
const UNCERTAINTY_MAX: Duration = Duration::from_millis(20);
/// Our own timers may be this late, so that those of many watches fall due in one jump.
const SLEEPER_LATENESS: Duration = Duration::from_millis(100);
/// After so many jumps in a row that a timer was too close to, the program has a fast ticker.
const CLOSE_TIMERS_MAX: u32 = 8;

/// Clones share it. The default is the real clock, which never jumps.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<Arc<Virtual>>);

#[derive(Debug)]
struct Virtual {
    offset_ns: AtomicU64,
    is_off: AtomicBool,
    sleepers: Sleepers,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    watched: Watched,
    close_timers: u32,
    has_met_go: bool,
    refusal: Option<Obstacle>,
    held_by: Option<Obstacle>,
}

/// How far a clock has jumped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Jump {
    /// The time that was skipped.
    pub by: Duration,
    /// Whether a timer of the program's was passed, so that it fires late.
    pub is_late: bool,
}

impl Clock {
    /// A virtual clock, for a program on `network`.
    pub(crate) fn new(network: &Network) -> Result<Self, Obstacle> {
        if !x86_64::IS_THIS_MACHINE {
            return Err(Obstacle::Machine);
        }
        let watched = Watched::new(network);
        let state =
            State { watched, close_timers: 0, has_met_go: false, refusal: None, held_by: None };
        Ok(Self(Some(Arc::new(Virtual {
            offset_ns: AtomicU64::new(0),
            is_off: AtomicBool::new(false),
            sleepers: Sleepers::default(),
            state: Mutex::new(state),
        }))))
    }

    /// Whether it may ever jump.
    pub fn is_virtual(&self) -> bool {
        self.running().is_some()
    }

    /// Makes no more jumps.
    pub fn turn_off(&self) {
        self.0.iter().for_each(|clock| clock.is_off.store(true, Ordering::Relaxed));
    }

    /// How far it is ahead of the real clock.
    pub fn skipped(&self) -> Duration {
        Duration::from_nanos(self.0.as_ref().map_or(0, |it| it.offset_ns.load(Ordering::SeqCst)))
    }

    /// The time now. Compare it only with other times of this clock.
    pub fn now(&self) -> Instant {
        Instant::now() + self.skipped()
    }

    /// The time that has passed since an earlier [`Clock::now`].
    pub fn since(&self, earlier: Instant) -> Duration {
        self.now().saturating_duration_since(earlier)
    }

    /// The date and time that the program sees.
    pub fn wall(&self) -> SystemTime {
        SystemTime::now() + self.skipped()
    }

    /// Goes back to the real time, for a fresh process in a fresh cluster.
    pub fn rewind(&self) {
        self.0.iter().for_each(|clock| clock.offset_ns.store(0, Ordering::SeqCst));
    }

    /// Completes at `until`, on a tokio runtime. No jump goes far beyond that time.
    pub async fn sleep_until(&self, until: Instant) {
        let jumped = self.running().map(|clock| clock.sleepers.add(until));
        let left = until.saturating_duration_since(self.now());
        match jumped {
            Some(jumped) => drop(tokio::time::timeout(left, jumped).await),
            None => tokio::time::sleep(left).await,
        }
    }

    /// Finds out whether the program is idle. Our servers are looked at too, but not the caller: it
    /// must deal with whatever has arrived for it between this look and the jump.
    pub fn look(&self) -> Look {
        let Some(clock) = self.running() else { return Look::Real(Obstacle::Off) };
        let mut state = lock(&clock.state);
        let look = state.watched.look(self.skipped());
        state.has_met_go |= state.watched.processes.iter().any(process::Process::is_go);
        match &look {
            Look::Real(it @ (Obstacle::Refused(_) | Obstacle::Blind)) => {
                state.refusal = Some(it.clone())
            }
            Look::Real(it @ (Obstacle::Connection(_) | Obstacle::OwnTimer(_))) => {
                state.held_by = Some(it.clone())
            }
            Look::Idle(_) => state.held_by = None,
            Look::Real(_) | Look::Busy => {}
        }
        look
    }

    /// Jumps towards `until`, unless something has woken since `idle`. It stops at the program's next
    /// timer, or after `stride` if that is further: a late timer is legal, as after any pause.
    pub fn jump(&self, idle: Idle, until: Instant, stride: Duration) -> Jump {
        let Some(clock) = self.running() else { return Jump::default() };
        let mut state = lock(&clock.state);
        let until = clock.sleepers.first().map_or(until, |it| until.min(it + SLEEPER_LATENESS));
        if !state.watched.is_still(&idle) {
            return Jump::default();
        }
        let now = Instant::now();
        let mut jump = Jump { by: until.saturating_duration_since(self.now()), is_late: false };
        if let Some(due) = idle.pollers.iter().map(|poller| due(poller, idle.at)).min() {
            // A timer that fired by itself during a long jump could begin a call that timed out at once.
            let is_close =
                idle.pollers.iter().any(|it| it.began_after + it.timeout < now + ROUNDING);
            state.close_timers = if is_close { state.close_timers + 1 } else { 0 };
            let exact = due.saturating_duration_since(now);
            let may_stride = !is_close || state.close_timers > CLOSE_TIMERS_MAX;
            jump.by = jump.by.min(if may_stride { exact.max(stride) } else { exact });
            jump.is_late = jump.by > exact;
        }
        clock.offset_ns.fetch_add(jump.by.as_nanos() as u64, Ordering::SeqCst);
        // All clocks are moved before anything wakes, since processes may talk to each other.
        let processes = &mut state.watched.processes;
        processes.iter_mut().for_each(|process| process.shift(self.skipped()));
        for process in processes {
            if let Some(poller) = idle.pollers.iter().find(|it| it.process == process.id) {
                process.wake(poller);
            }
        }
        clock.sleepers.wake(self.now());
        jump
    }

    /// Why none of the processes that it has looked at could have the virtual clock, if so.
    pub fn obstacle(&self) -> Option<Obstacle> {
        let state = lock(&self.running()?.state);
        state.refusal.clone().or((!state.has_met_go).then_some(Obstacle::NotGo))
    }

    /// The connection or the helper that kept it from jumping when the program last slept.
    pub fn held_by(&self) -> Option<Obstacle> {
        lock(&self.running()?.state).held_by.clone()
    }

    /// Says that we serve `port`, so that a connection to it does not keep the real clock. Its thread
    /// must be the one that takes the looks, or be added too.
    pub fn add_port(&self, port: u16) {
        self.with(|watched| watched.ports.insert(port));
    }

    pub(crate) fn remove_port(&self, port: u16) {
        self.with(|watched| watched.ports.remove(&port));
    }

    /// Says that the program now runs under the guardian `root`, or not at all.
    pub(crate) fn follow(&self, root: Option<u32>) {
        self.with(|watched| watched.follow(root));
    }

    fn with<T>(&self, change: impl FnOnce(&mut Watched) -> T) {
        if let Some(clock) = &self.0 {
            change(&mut lock(&clock.state).watched);
        }
    }

    fn running(&self) -> Option<&Virtual> {
        self.0.as_deref().filter(|clock| !clock.is_off.load(Ordering::Relaxed))
    }
}

/// The real time at which the timer of `poller` is due. It was seen waiting at `seen`.
fn due(poller: &Poller, seen: Instant) -> Instant {
    let is_certain = seen.saturating_duration_since(poller.began_after) <= UNCERTAINTY_MAX;
    if is_certain { seen + poller.timeout + ROUNDING } else { poller.began_after + poller.timeout }
}
