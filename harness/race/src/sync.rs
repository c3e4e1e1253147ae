//! What threads share. Each access is a point where a scheduler may run another thread.

use crate::runtime::{self, Marker, WAIT, Waiter};
use crashloop_core::lock;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::sync;
use std::time::Duration;

/// A value that is read and written whole, as a machine word is, but with no lock around it.
#[derive(Debug, Default)]
pub struct Word<T> {
    marker: Marker,
    value: sync::Mutex<T>,
}

impl<T: Clone> Word<T> {
    /// A word that holds `value`.
    pub fn new(value: T) -> Self {
        Self { marker: Marker::default(), value: value.into() }
    }

    /// Reads it.
    #[track_caller]
    pub fn load(&self) -> T {
        self.load_as("read a word")
    }

    /// Writes it.
    #[track_caller]
    pub fn store(&self, value: T) {
        self.store_as("write a word", value);
    }

    #[track_caller]
    pub(crate) fn load_as(&self, action: &'static str) -> T {
        self.marker.touch(action);
        lock(&self.value).clone()
    }

    #[track_caller]
    pub(crate) fn store_as(&self, action: &'static str, value: T) {
        self.marker.touch(action);
        let _dropped_outside_the_lock = std::mem::replace(&mut *lock(&self.value), value);
    }
}

/// A flag, and the threads that wait for it to change.
#[derive(Debug, Default)]
struct Flag {
    marker: Marker,
    state: sync::Mutex<(bool, Vec<Waiter>)>,
}

impl Flag {
    /// Waits until `pass` accepts the flag, and says whether that was before `deadline`.
    #[track_caller]
    fn pass(
        &self,
        action: &'static str,
        deadline: Option<Duration>,
        pass: fn(&mut bool) -> bool,
    ) -> bool {
        loop {
            self.marker.touch(action);
            let mut state = lock(&self.state);
            if pass(&mut state.0) {
                return true;
            }
            if deadline.is_some_and(|deadline| crate::now() >= deadline) {
                return false;
            }
            state.1.push(Waiter::me());
            drop(state);
            runtime::wait(deadline);
        }
    }

    fn put(&self, place: &'static Location<'static>, action: &'static str, flag: bool) {
        let _even_if_the_execution_ends_here = Put(self, flag);
        self.marker.touch_at(place, action);
    }
}

struct Put<'a>(&'a Flag, bool);

impl Drop for Put<'_> {
    fn drop(&mut self) {
        let (_, waiters) = std::mem::replace(&mut *lock(&self.0.state), (self.1, Vec::new()));
        waiters.into_iter().for_each(Waiter::wake);
    }
}

/// A lock. A panic does not poison it.
#[derive(Debug, Default)]
pub struct Mutex<T> {
    held: Flag,
    value: sync::Mutex<T>,
}

/// Holds a [`Mutex`] until it is dropped.
#[derive(Debug)]
pub struct MutexGuard<'a, T> {
    // Fields drop in order, so the value is free by the time that another thread can take the lock.
    value: sync::MutexGuard<'a, T>,
    _release: Release<'a>,
}

#[derive(Debug)]
struct Release<'a>(&'a Flag, &'static Location<'static>);

impl<T> Mutex<T> {
    /// A free lock around `value`.
    pub fn new(value: T) -> Self {
        Self { held: Flag::default(), value: value.into() }
    }

    /// Waits for the lock.
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.held.pass("take a lock", None, |held| !std::mem::replace(held, true));
        runtime::order_all();
        MutexGuard { value: lock(&self.value), _release: Release(&self.held, Location::caller()) }
    }
}

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.put(self.1, "release the lock that it took", false);
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Something that happens once, and that threads wait for: in Go, a channel that is closed.
#[derive(Debug, Default)]
pub struct Signal(Flag);

impl Signal {
    /// A signal that is not set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets it for good, and wakes those who wait.
    #[track_caller]
    pub fn set(&self) {
        self.set_as("set a signal");
    }

    #[track_caller]
    pub(crate) fn set_as(&self, action: &'static str) {
        self.0.put(Location::caller(), action, true);
    }

    /// Waits until it is set.
    #[track_caller]
    pub fn wait(&self) {
        self.0.pass(WAIT, None, |set| *set);
    }

    /// Waits for at most `patience`, and says whether it is set.
    #[track_caller]
    pub fn wait_for(&self, patience: Duration) -> bool {
        self.0.pass(WAIT, Some(crate::now().saturating_add(patience)), |set| *set)
    }
}
