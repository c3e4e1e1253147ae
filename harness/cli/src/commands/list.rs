//! `crashloop list`

use super::testers::TESTERS;
use crate::exit::{Exit, Failure};
use crate::scenarios;
use crate::terminal::{BOLD, say};
use crashloop_core::CheckInfo;

/// List the scenarios, their variants and the checks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crashloop list")]
pub struct Args {}

pub fn run(_: &Args) -> Result<Exit, Failure> {
    for scenario in scenarios::all() {
        say(format!("{BOLD}{}{BOLD:#}: {}", scenario.name, scenario.incident));
        for variant in &scenario.variants {
            let ending = if variant.failures.is_empty() { "holds" } else { "fails" };
            say(format!("  variant {:<28} {ending}  {}", variant.name, variant.about));
        }
        checks(&scenario.checks);
    }
    for tester in TESTERS {
        say(format!("{BOLD}crashloop {}{BOLD:#}", tester.name));
        checks(&(tester.checks)());
    }
    Ok(Exit::Passed)
}

fn checks(checks: &[CheckInfo]) {
    for check in checks {
        say(format!("  check   {:<28} {}", check.name, check.meaning));
    }
    say("");
}
