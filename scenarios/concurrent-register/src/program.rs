//! The operator's start-up: one thread for each type sets up its webhook, then a client calls each.

use crate::server::{Register, Server};
use crashloop_core::Step;
use crashloop_race::{Journal, go, spawn};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// A thread that registers one hook.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    thread: String,
    path: String,
}

impl Registration {
    /// `thread` registers the validating hook of `kind`.
    pub fn new(thread: &str, kind: &str) -> Self {
        Self { thread: thread.to_owned(), path: format!("/validate-{kind}") }
    }
}

impl Step for Registration {}

impl fmt::Display for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a thread, {}, that registers {}", self.thread, self.path)
    }
}

/// What the checks see.
#[derive(Clone, Debug)]
pub enum Fact {
    /// `Register` returned for this path.
    Accepted(String),
    /// `Register` refused this path as a duplicate.
    Refused(String),
    /// After start-up, this path was answered with this status and body.
    Called(String, (u16, String)),
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(path) => write!(f, "has registered {path}"),
            Self::Refused(path) => write!(f, "is refused {path}, as a duplicate"),
            Self::Called(path, (status, body)) => write!(f, "calls {path}: {status}, {body}"),
        }
    }
}

/// One start of the operator.
pub fn start_up(register: Register, registrations: &[Registration], journal: Journal<Fact>) {
    let server = Arc::new(Server::new());
    let set_up = |Registration { thread, path }: &Registration| {
        let server = Arc::clone(&server);
        let path = path.clone();
        let hook = format!("hook of {thread}");
        spawn(thread, move || match go::recover(|| register(&server, &path, &hook)) {
            Ok(()) => journal.fact(Fact::Accepted(path)),
            Err(_duplicate) => journal.fact(Fact::Refused(path)),
        })
    };
    let threads: Vec<_> = registrations.iter().map(set_up).collect();
    threads.into_iter().for_each(|thread| thread.join());
    for path in registrations.iter().map(|it| &it.path).collect::<BTreeSet<_>>() {
        journal.fact(Fact::Called(path.clone(), server.serve(path)));
    }
}
