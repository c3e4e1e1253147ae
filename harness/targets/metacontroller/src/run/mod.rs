//! Running one case: metacontroller's loop, between the hook and the model of the API server.

mod api;
mod behaviour;
mod case;
mod children;
mod client;
mod cluster;
mod context;
mod exchange;
mod excuses;
mod finalize;
mod judge;
mod large_numbers;
mod parent;
mod phases;
mod recorder;
mod report;
mod settle;
mod steps;
mod subject;
mod sync;
mod template;
mod workloads;

pub(crate) use client::HookClient;
pub(crate) use context::Summary;
pub(crate) use subject::HookSubject;
