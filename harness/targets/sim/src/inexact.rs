//! Stands in for `exact` on platforms where the C library's clock and entropy cannot be replaced.

use crashloop_core::Trouble;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::world::{Job, Output};
use crate::{Error, Simulation};

pub(crate) fn prepare() {}

pub(crate) fn once<T: Serialize + DeserializeOwned>(
    _: &Simulation,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    work()
}

pub(crate) enum Worker {}

impl Worker {
    pub fn start() -> Result<Self, String> {
        Err("exact replay needs Linux with a dynamically linked glibc".to_owned())
    }

    pub fn run(&mut self, _: &Job) -> Result<(Vec<Output>, String), Trouble> {
        match *self {}
    }
}
