//! Running the samples as they are, with the `crashloop.toml` that has been written.

use crate::commands::program::{Args, Tester};
use crate::config;
use crate::exit::Failure;
use crate::options::Guidance;
use crate::session::Stop;
use crashloop_core::{Outcome, Search};
use std::time::{Duration, Instant};

const DEADLINE: Duration = Duration::from_secs(300);

/// What one command made of the samples.
pub struct CleanRun {
    pub command: &'static str,
    pub has_started: bool,
    /// Why a search could not pass.
    pub problems: Vec<String>,
    /// Violations that need no fault and no mutation.
    pub findings: Vec<String>,
    pub notes: Vec<String>,
}

impl CleanRun {
    pub fn of(tester: &Tester, cli: &clap::Command, stop: &Stop) -> Self {
        let mut search = Search::new(1);
        search.cases_max = Some(1);
        search.deadline = Some(Instant::now() + DEADLINE);
        search.stop = stop.clone();
        // `test` shrinks what there is to find.
        search.shrink_time_max = Duration::ZERO;
        let notes = search.notes.clone();
        let (has_started, problems, findings) = match run(tester, cli, search) {
            Ok(outcome) => {
                let confirmed = outcome.findings.iter().filter(|it| it.is_confirmed());
                let findings =
                    confirmed.map(|it| format!("{}: {}", it.check, it.summary)).collect();
                (true, outcome.doubts(), findings)
            }
            Err(cause) => (false, vec![cause.to_string()], Vec::new()),
        };
        Self { command: tester.name, has_started, problems, findings, notes: notes.all() }
    }
}

fn run(tester: &Tester, cli: &clap::Command, mut search: Search) -> Result<Outcome, Failure> {
    let completed = config::complete(cli, vec!["crashloop".into(), tester.name.into()], None)?;
    let mut args = Args { is_clean_run: true, ..completed.parse(cli)? };
    args.guidance.guidance = Guidance::Off;
    search.coverage = args.subject.coverage.clone();
    search.coverage.begin(&search.notes, search.began, false);
    Ok(tester.search(&args, (tester.prepare)(&args)?, search, cli)?.part.outcome)
}
