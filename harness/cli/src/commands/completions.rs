//! `crashloop completions`

use crate::exit::{Exit, Failure};
use crate::terminal;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crashloop completions bash")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, cli: &clap::Command) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli.clone(), "crashloop", &mut script);
    terminal::say(String::from_utf8(script)?);
    Ok(Exit::Passed)
}
