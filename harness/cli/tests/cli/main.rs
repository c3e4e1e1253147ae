//! The `crashloop` binary, used as a user would.

mod mqtt;
mod config;
mod endings;
mod init;
mod replay;
mod run;
mod soak;
mod support;
