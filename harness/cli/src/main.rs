//! The `crashloop` command.

mod build;
mod commands;
mod config;
mod exit;
mod log;
mod options;
mod progress;
mod scenarios;
mod session;
mod terminal;
mod unused;

use clap::{CommandFactory, FromArgMatches, Parser};
use exit::{Exit, Failure};
use std::process::ExitCode;
use std::sync::LazyLock;

/// A search spends much of its time on making and dropping JSON values. On macOS, mimalloc
/// would not be safe to use after a fork.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds races and missing-field crashes in Kubernetes controllers, webhooks and MQTT agents.
#[derive(Parser)]
#[command(name = "crashloop", version, after_help = AFTER_HELP, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const AFTER_HELP: &str = "\
Examples:
  crashloop init && crashloop test
  crashloop run

Exit codes:
  0  every check held, or every variant ended as expected
  1  findings, or a variant did not end as expected
  2  wrong usage, bad input, or the subject could not be started
  3  inconclusive";

fn main() -> ExitCode {
    LazyLock::force(&session::STARTED);
    let exit = run().unwrap_or_else(|failure| {
        terminal::error(&failure);
        Exit::Refused
    });
    ExitCode::from(exit as u8)
}

fn run() -> Result<Exit, Failure> {
    let completed = config::complete(&cli(), std::env::args_os().collect(), None)?;
    let matches = cli().get_matches_from(completed.arguments);
    let verbosity =
        matches.subcommand().and_then(|(_, it)| it.try_get_one("verbose").ok()?.copied());
    log::begin(verbosity.unwrap_or(0));
    for flag in completed.typed.union(&completed.in_own_table) {
        unused::warn(matches.subcommand_name().unwrap_or_default(), flag);
    }
    Cli::from_arg_matches(&matches)?.command.run(&cli(), &completed.typed)
}

fn cli() -> clap::Command {
    unused::hide(Cli::command())
}
