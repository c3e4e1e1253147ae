//! The few things that differ between real threads, shuttle and loom: touch, wait, wake and start.

use crate::model::{self, Driver, Model};
use crate::thread_state::{MAIN, State};
use crate::unwind;
use loom::sync::atomic::{AtomicUsize, Ordering};
use std::panic::Location;
use std::time::Duration;

pub(crate) const STACK_BYTES: usize = 512 << 10;

/// A pause before this action is not worth a line in a timeline.
pub(crate) const WAIT: &str = "wait";

/// Stands for one place in shared memory.
#[derive(Debug)]
pub(crate) struct Marker(Option<AtomicUsize>);

impl Default for Marker {
    fn default() -> Self {
        Self(is_under_loom().then(|| AtomicUsize::new(0)))
    }
}

impl Marker {
    /// Lets any other thread go first. `action` completes "about to …".
    #[track_caller]
    pub fn touch(&self, action: &'static str) {
        self.touch_at(Location::caller(), action);
    }

    pub fn touch_at(&self, place: &'static Location<'static>, action: &'static str) {
        // The flag that says "unwinding" belongs to the real thread, so no other may run meanwhile.
        if std::thread::panicking() {
            return order_all();
        }
        let arrival = model::with(|model| {
            model.threads[model.current].next = (action != WAIT).then_some((action, place));
            match model.moves_left.checked_sub(1) {
                Some(left) => model.moves_left = left,
                None => model.give_up("a thread never comes to rest: is it spinning?"),
            }
            let under_loom = matches!(model.driver, Driver::Loom(_));
            if under_loom && self.0.is_none() {
                model.give_up("it shares a value that was made outside the closure");
            }
            (model.current, !model.ended, !model.ended && pass_on(model))
        });
        let Some((me, alive, switches)) = arrival else { return };
        match &self.0 {
            // loom compares an access only with the last one to the same location, so it would miss
            // a race between a write and the earlier of two reads. Here every access is a write.
            Some(atomic) if alive => drop(atomic.swap(0, Ordering::SeqCst)),
            _ if switches => shuttle::thread::sleep(Duration::ZERO),
            _ => {}
        }
        resume(me);
    }
}

/// Tells loom that all which has happened is visible here, as it is in our model of memory.
pub(crate) fn order_all() {
    if is_under_loom() {
        loom::sync::atomic::fence(Ordering::SeqCst);
    }
}

/// A thread that can be woken.
#[derive(Debug)]
pub(crate) enum Waiter {
    Real(std::thread::Thread),
    Modelled(usize),
}

impl Waiter {
    pub fn me() -> Self {
        let modelled = model::with(|model| Self::Modelled(model.current));
        modelled.unwrap_or_else(|| Self::Real(std::thread::current()))
    }

    pub fn wake(self) {
        match self {
            Self::Real(thread) => thread.unpark(),
            Self::Modelled(thread) => drop(model::with(|model| model.wake(thread))),
        }
    }
}

/// Waits to be woken, or for `deadline`. It may return early.
pub(crate) fn wait(deadline: Option<Duration>) {
    match (model::with(|_| ()), deadline) {
        (Some(()), _) => stand_by(State::Waiting(deadline)),
        (None, Some(deadline)) => std::thread::park_timeout(deadline.saturating_sub(crate::now())),
        (None, None) => std::thread::park(),
    }
}

/// Runs `body` on a new thread.
pub(crate) fn start(name: &str, body: impl FnOnce() + Send + 'static) {
    let under_loom = is_under_loom();
    let added = model::with(|model| {
        if under_loom && model.threads.len() == loom::MAX_THREADS {
            model.give_up("loom runs at most four threads beside main");
        }
        (!model.ended).then(|| model.add_thread(name))
    });
    match added {
        None => {
            let thread = std::thread::Builder::new().name(name.to_owned()).spawn(body);
            thread.expect("the system has room for a thread");
        }
        Some(None) => unwind::end_thread(),
        Some(Some(me)) if under_loom => {
            let builder = loom::thread::Builder::new().stack_size(STACK_BYTES / size_of::<usize>());
            let thread = builder.spawn(move || live(me, body)).expect("loom has room for it");
            model::with(|model| {
                if let Driver::Loom(handles) = &mut model.driver {
                    handles.push(thread.thread().clone());
                }
            });
        }
        Some(Some(me)) => drop(shuttle::thread::spawn(move || live(me, body))),
    }
}

/// The whole life of a modelled thread.
pub(crate) fn live(me: usize, body: impl FnOnce()) {
    let crash = unwind::contain(|| {
        resume(me);
        body();
        if me == MAIN {
            stand_by(State::Draining);
        }
    });
    model::with(|model| {
        crash.into_iter().for_each(|crash| model.crash(crash));
        model.leave(State::Finished);
        pass_on(model);
    });
}

fn stand_by(state: State) {
    let left = model::with(|model| {
        if !model.ended {
            model.leave(state);
        }
        (model.current, model.threads[model.current].state != State::Runnable, pass_on(model))
    });
    let Some((me, waits, switches)) = left else { return };
    if switches {
        shuttle::thread::sleep(Duration::ZERO);
    } else if waits {
        loom::thread::park();
    } else if std::thread::panicking() && is_under_loom() {
        // A destructor wants a lock, which another thread must unwind to give up.
        loom::thread::yield_now();
    }
    resume(me);
}

fn resume(me: usize) {
    let ended = model::with(|model| {
        model.resume(me);
        model.ended
    });
    if ended == Some(true) {
        unwind::end_thread();
    }
}

/// Whether shuttle is to run another thread now.
fn pass_on(model: &mut Model) -> bool {
    let Driver::Shuttle(picker) = &mut model.driver else { return false };
    picker.pick(&model.threads, model.now, model.ended) != model.current
}

fn is_under_loom() -> bool {
    model::with(|model| matches!(model.driver, Driver::Loom(_))) == Some(true)
}
