//! How modelled threads write their history.

use crate::model::{self, AnyEvent};
use crashloop_core::{Event, Happening};
use std::marker::PhantomData;

/// Records the facts of a modelled execution, each with its thread and its time.
#[derive(Debug)]
pub struct Journal<F>(PhantomData<fn(F)>);

impl<F: Send + 'static> Journal<F> {
    pub(crate) const NEW: Self = Self(PhantomData);

    /// Records a fact. No other thread runs meanwhile.
    pub fn fact(self, fact: F) {
        model::with(|model| model.record(Happening::Fact(Box::new(fact))));
    }

    /// Records a crash that the program recovered from.
    pub fn recovered(self, crash: crashloop_core::Crash) {
        model::with(|model| model.record(Happening::Crash(crash)));
    }

    pub(crate) fn read(event: AnyEvent) -> Event<F> {
        let what = match event.what {
            Happening::Fact(fact) => {
                Happening::Fact(*fact.downcast().expect("an execution has one type of fact"))
            }
            Happening::Crash(crash) => Happening::Crash(crash),
            Happening::Note(note) => Happening::Note(note),
        };
        Event { at: event.at, lane: event.lane, what }
    }
}

impl<F> Clone for Journal<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Journal<F> {}

/// Says what this thread has just done, for the reader of a failure. It costs nothing otherwise.
pub fn note<T: Into<String>>(words: impl FnOnce() -> T) {
    if model::with(|model| model.narrated) == Some(true) {
        let words = words().into();
        model::with(|model| model.record(Happening::Note(words)));
    }
}
