//! The `crashloop` binary, used as a user would.

mod blame;
mod cleanup;
mod config;
mod controller;
mod coverage;
mod deploy;
mod deployment;
mod docs;
mod endings;
mod flags;
mod hook;
mod init;
mod mqtt;
mod outputs;
mod pod;
mod released;
mod replay;
mod run;
mod secrets;
mod soak;
mod startup_races;
mod stored;
mod support;
mod webhook;
