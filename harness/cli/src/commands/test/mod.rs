//! `crashloop test`

mod budget;
mod selection;

pub use selection::commands_for;

use super::program::{self, Prepared, Searched, Tester};
use super::testers::TESTERS;
use crate::exit::{Exit, Failure};
use crate::options::{baseline_in, unknown};
use crate::session::Session;
use crate::terminal::{self, BOLD, say};
use crate::{config, unused};
use budget::Budget;
use crashloop_core::report::{Part, Report};
use crashloop_core::{CheckInfo, Cutoff, Finding, NoCrash, Notes, Outcome, Search, Shard};
use selection::Selection;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub const NAME: &str = "test";

/// Build the program, and run every command that has something to test
#[derive(clap::Args)]
#[command(after_help = "\
It runs the `build` of crashloop.toml, and then webhook, hook, controller and mqtt, as far as the
manifests give them something to test. They share --time, and write one report.

Examples:
  crashloop test
  crashloop test --time 10m --corpus corpus --baseline known")]
pub struct Args {
    /// Leave out this command; repeats
    #[arg(long, value_name = "NAME", value_parser = command_name)]
    without: Vec<String>,
    #[command(flatten)]
    shared: program::Args,
}

fn command_name(word: &str) -> Result<String, String> {
    if TESTERS.iter().any(|tester| tester.name == word) {
        return Ok(word.to_owned());
    }
    Err(unknown("command", word, TESTERS.iter().map(|tester| tester.name)))
}

fn all_checks() -> Vec<CheckInfo> {
    TESTERS.iter().flat_map(|tester| (tester.checks)()).collect()
}

/// One of the commands, with all its settings.
struct Selected {
    tester: &'static Tester,
    args: program::Args,
    /// The `time` of its own table, or else its default.
    time: Duration,
    /// Whether the user has set that time.
    has_own_time: bool,
}

/// `typed` names the flags that are on the command line.
pub fn run(args: &Args, cli: &clap::Command, typed: &BTreeSet<String>) -> Result<Exit, Failure> {
    let program::Args { search: options, guidance, subject, .. } = &args.shared;
    let checks = all_checks();
    let mut session =
        Session::begin(NAME, options, &checks, Some(Duration::ZERO), &subject.rules())?;
    let deadline = options.deadline.and(session.search.deadline);
    subject.mask_variables();
    for tester in TESTERS {
        config::subject_of(cli, tester.name)?.mask_variables();
    }
    // The build may generate manifests, so they are read after it.
    if let Some(build) = config::build()? {
        build.run(Cutoff::on(&session.search.stop).or_at(deadline))?;
    }

    let mut commands = select(args, cli, typed, &session)?;
    let mut all_prepared = Vec::new();
    for Selected { tester, args, .. } in &mut commands {
        args.subject.coverage = session.search.coverage.clone();
        args.guidance.is_guided()?;
        if args.search.baseline != options.baseline {
            session
                .report
                .baseline
                .extend(baseline_in(&args.search.baseline, &args.subject.rules())?);
        }
        all_prepared.push((tester.prepare)(args)?);
    }
    let Search { coverage, notes, began, .. } = &session.search;
    coverage.begin(notes, *began, guidance.min_coverage.is_some());

    let has_one_program =
        commands.iter().all(|it| it.args.subject.command == commands[0].args.subject.command);
    let mut budget = Budget::new(options.time, deadline, commands.iter().map(|it| it.time));
    let (mut plans, mut could_not_start) = (Vec::new(), false);
    for (command, prepared) in commands.iter().zip(all_prepared) {
        let search = command.search(&session.search, &mut budget, &prepared)?;
        let (name, notes) = (command.tester.name, search.notes.clone());
        let searched = if search.is_stopped() {
            command.untested("the run was interrupted")
        } else {
            say(format!("\n{BOLD}crashloop {name}{BOLD:#}"));
            match command.tester.search(&command.args, prepared, search, cli) {
                Ok(searched) => searched,
                Err(cause) if session.report.parts.is_empty() && has_one_program => {
                    return Err(cause);
                }
                // What the other commands find must still be reported.
                Err(cause) => {
                    terminal::error(&cause);
                    could_not_start = true;
                    command.untested(&cause.to_string())
                }
            }
        };
        plans.extend(notes.plan());
        take_in(&mut session, name, searched, &notes);
    }
    if !plans.is_empty() {
        session.search.notes.planned(plans);
    }
    match session.finish_with_coverage(guidance.min_coverage)? {
        Exit::Inconclusive if could_not_start => Ok(Exit::Refused),
        exit => Ok(exit),
    }
}

/// The commands to run, in order.
fn select(
    args: &Args,
    cli: &clap::Command,
    typed: &BTreeSet<String>,
    session: &Session,
) -> Result<Vec<Selected>, Failure> {
    let (mut commands, mut selection) = (Vec::new(), Selection::default());
    for tester in TESTERS {
        if args.without.iter().any(|name| name == tester.name) {
            session.note(format!("left out by --without: {}", tester.name));
            continue;
        }
        let completed = config::complete(cli, std::env::args_os().collect(), Some(tester.name))?;
        let args = completed.parse::<Args>(cli)?.shared;
        if !selection.has_work(tester.name, &args.subject)? {
            selection.doubt_about(tester.name).into_iter().for_each(|note| session.note(note));
            continue;
        }
        completed.in_own_table.iter().for_each(|flag| unused::warn(tester.name, flag));
        let has_own_time = completed.in_own_table.contains("time") && !typed.contains("time");
        let time = args.search.time.filter(|_| has_own_time).unwrap_or(tester.time_default);
        let command = Selected { tester, args, time, has_own_time };
        if command.skipped()?.len() < command.check_names().len() {
            if has_own_time && session.search.shard != Shard::WHOLE {
                let name = tester.name;
                let cure = format!("remove `time` from [{name}]");
                return Err(format!("--shard needs one fixed set of cases: {cure}").into());
            }
            commands.push(command);
        } else {
            session.note(format!("--check and --skip leave {} no check to run", tester.name));
        }
    }
    if commands.is_empty() {
        return Err("there is nothing to test: the manifests hold no CRD, webhook configuration or \
                    sample for a command to run. `crashloop init` writes a crashloop.toml that names them"
            .into());
    }
    Ok(commands)
}

impl Selected {
    fn check_names(&self) -> BTreeSet<&'static str> {
        (self.tester.checks)().iter().map(|check| check.name).collect()
    }

    /// Those of its checks that are left out. The names may also be of another command's.
    fn skipped(&self) -> Result<Vec<String>, Failure> {
        let (mut skipped, own) = (self.args.search.skipped(&all_checks())?, self.check_names());
        skipped.retain(|name| own.contains(name.as_str()));
        Ok(skipped)
    }

    /// Its share of the `whole` run.
    fn search(
        &self,
        whole: &Search,
        budget: &mut Budget,
        prepared: &Prepared,
    ) -> Result<Search, Failure> {
        let mut search = whole.clone();
        // A line that an earlier command has shown is not shown again.
        let shown = whole.notes.clone();
        search.notes = Notes::heard_by(move |line| shown.progress(line));
        search.progress = Arc::default();
        search.cases_max = self.args.search.cases;
        search.skip = self.skipped()?;
        if search.skip.iter().any(|name| !whole.skip.contains(name)) {
            search.notes.note(format!("{} skips: {}", self.tester.name, search.skip.join(", ")));
        }
        budget.allot(&mut search, self.time, self.has_own_time, prepared.has_extra_work);
        Ok(search)
    }

    fn untested(&self, reason: &str) -> Searched {
        let mut outcome = Outcome::default();
        outcome.doubt(format!(
            "{} did not run: {}",
            self.tester.name,
            reason.lines().next().unwrap_or_default()
        ));
        let part = Part::new(self.args.subject.origin(self.tester.name), outcome);
        Searched { part, figures: Vec::new(), charts: Vec::new() }
    }
}

fn take_in(session: &mut Session, name: &str, searched: Searched, notes: &Notes) {
    let Searched { mut part, figures, charts } = searched;
    notes.all().into_iter().for_each(|note| session.note(note));
    for mut figure in figures.into_iter().chain(notes.figures()) {
        figure.name = format!("{name}: {}", figure.name);
        session.report.figures.push(figure);
    }
    session.report.charts.extend(charts);
    // If its clean run crashed, that finding is all that the command has to say.
    if part.outcome.total.cases > 1 {
        let is_repeated = |finding: &mut Finding| is_reported(finding, &session.report);
        for finding in Vec::from_iter(part.outcome.findings.extract_if(.., is_repeated)) {
            session.note(format!(
                "{name} also met a crash that is reported above: {}",
                finding.summary
            ));
        }
    }
    session.add(part);
}

/// `controller` calls the program's webhooks, and so can meet a crash that `webhook` has found.
fn is_reported(finding: &Finding, report: &Report) -> bool {
    let is_same = |earlier: &Finding| {
        (&earlier.subject.name, &earlier.check, &earlier.signature, earlier.advice)
            == (&finding.subject.name, &finding.check, &finding.signature, finding.advice)
            && earlier.is_confirmed()
    };
    finding.check == NoCrash::INFO.name && report.findings().any(is_same)
}
