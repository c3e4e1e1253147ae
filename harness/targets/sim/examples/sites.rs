//! Simulates the example operator: `cargo run --example sites [BUG]`.

mod operator;

use std::process::ExitCode;

use crashloop_core::Verdict;
use operator::bug::Bug;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let bugs = Bug::ALL.map(|(bug, _)| bug);
    let named = |name: String| {
        let bug = bugs.into_iter().find(|bug| format!("{bug:?}") == name);
        bug.ok_or(format!("the bugs are {bugs:?}"))
    };
    let bug = std::env::args().nth(1).map(named).transpose()?;
    let report = operator::simulation(bug).search()?;
    println!("{report}");
    for finding in &report.findings {
        println!("saved {}", finding.save("reports/latest/findings")?.display());
    }
    Ok(ExitCode::from(u8::from(report.verdict != Verdict::Held)))
}
