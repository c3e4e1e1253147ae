//! The threads and the clock of one execution, whichever scheduler drives it.
//!
//! Both schedulers run all threads as coroutines of one real thread, so the model is thread-local.
//! Waiting is tracked here and not in the schedulers, because neither has a clock, and loom aborts
//! the process on a deadlock.

use crate::location;
use crate::picker::Picker;
use crate::thread_state::{MAIN, State, Thread};
use crashloop_core::{Crash, Event, Happening};
use std::any::Any;
use std::cell::RefCell;
use std::time::Duration;

thread_local!(static MODEL: RefCell<Option<Model>> = const { RefCell::new(None) });

pub(crate) type AnyEvent = Event<Box<dyn Any + Send>>;

pub(crate) struct Model {
    pub threads: Vec<Thread>,
    pub current: usize,
    pub now: Duration,
    /// Once set, nothing more is recorded, and each thread unwinds at its next move.
    pub ended: bool,
    pub moves_left: u64,
    /// Why the execution was given up.
    pub doubt: Option<String>,
    pub narrated: bool,
    pub driver: Driver,
    /// Returns whether anyone still listens.
    sink: Box<dyn FnMut(AnyEvent) -> bool>,
}

pub(crate) enum Driver {
    Shuttle(Picker),
    /// Each thread's handle, to wake it by.
    Loom(Vec<loom::thread::Thread>),
}

/// Gives `None` on a real thread.
pub(crate) fn with<T>(act: impl FnOnce(&mut Model) -> T) -> Option<T> {
    MODEL.try_with(|model| model.try_borrow_mut().ok()?.as_mut().map(act)).ok().flatten()
}

pub(crate) fn replace(model: Option<Model>) -> Option<Model> {
    MODEL.replace(model)
}

impl Model {
    pub fn new(
        driver: Driver,
        moves_max: u64,
        narrated: bool,
        sink: impl FnMut(AnyEvent) -> bool + 'static,
    ) -> Self {
        Self {
            threads: vec![Thread { name: "main".to_owned(), state: State::Runnable, next: None }],
            current: MAIN,
            now: Duration::ZERO,
            ended: false,
            moves_left: moves_max,
            doubt: None,
            narrated,
            driver,
            sink: Box::new(sink),
        }
    }

    /// Turns name their thread, so a name that is taken gets a number.
    pub fn add_thread(&mut self, name: &str) -> usize {
        let taken = self.threads.iter().any(|thread| thread.name == name);
        let index = self.threads.len();
        let name = if taken { format!("{name} #{index}") } else { name.to_owned() };
        self.threads.push(Thread { name, state: State::Runnable, next: None });
        index
    }

    pub fn record(&mut self, what: Happening<Box<dyn Any + Send>>) {
        let lane = self.threads[self.current].name.clone();
        if !self.ended && !(self.sink)(Event { at: self.now, lane, what }) {
            self.end();
        }
    }

    /// `thread` runs from here on. A thread that could have gone on instead was preempted.
    pub fn resume(&mut self, thread: usize) {
        if self.narrated
            && self.current != thread
            && let Some((action, place)) = self.threads[self.current].next
        {
            let place = location::place(place);
            self.record(Happening::Note(format!("is paused, about to {action} ({place})")));
        }
        self.current = thread;
        self.threads[thread].next = None;
    }

    pub fn wake(&mut self, thread: usize) {
        if let State::Waiting(_) | State::Draining = self.threads[thread].state {
            self.threads[thread].state = State::Runnable;
            match &self.driver {
                Driver::Loom(handles) if thread != self.current => handles[thread].unpark(),
                _ => {}
            }
        }
    }

    /// The current thread stops running. If no other can run, time passes or the execution ends.
    pub fn leave(&mut self, state: State) {
        self.threads[self.current].state = state;
        if self.ended || self.threads.iter().any(|thread| thread.state == State::Runnable) {
            return;
        }
        let deadlines = self.threads.iter().filter_map(|thread| match thread.state {
            State::Waiting(deadline) => deadline,
            _ => None,
        });
        match deadlines.min() {
            _ if self.threads[MAIN].state == State::Draining => self.end(),
            Some(soonest) => {
                self.now = self.now.max(soonest);
                for thread in 0..self.threads.len() {
                    if self.threads[thread].state == State::Waiting(Some(soonest)) {
                        self.wake(thread);
                    }
                }
            }
            None => {
                let message = "deadlock: every thread waits for another".to_owned();
                self.crash(Crash::new(message, None, None));
            }
        }
    }

    /// As in Go, a crash on one thread ends them all.
    pub fn crash(&mut self, crash: Crash) {
        self.record(Happening::Crash(crash));
        self.end();
    }

    pub fn give_up(&mut self, reason: &str) {
        if !self.ended {
            self.doubt = Some(reason.to_owned());
            self.end();
        }
    }

    fn end(&mut self) {
        self.ended = true;
        (0..self.threads.len()).for_each(|thread| self.wake(thread));
    }
}
