//! Running one case: metacontroller's loop, between the hook and the model of the API server.

mod api;
mod case;
mod children;
mod client;
mod cluster;
mod context;
mod exchange;
mod excuses;
mod finalize;
mod large_numbers;
mod parent;
mod recorder;
mod steps;
mod subject;
mod sync;
mod template;

pub(crate) use client::HookClient;
pub(crate) use context::Summary;
pub(crate) use subject::HookSubject;
