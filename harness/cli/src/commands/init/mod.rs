//! `crashloop init`

mod clean_run;
mod draft;
mod installation;
mod program;
mod samples;
mod tree;

use super::test::commands_for;
use super::testers::TESTERS;
use crate::config::{self, FILE_NAME};
use crate::exit::{Exit, Failure};
use crate::options::Sources;
use crate::session::{self, Stop};
use crate::terminal::{BOLD, say};
use clean_run::CleanRun;
use crashloop_core::Cutoff;
use crashloop_core::text::{escape_controls, escape_path};
use crashloop_deployment::executable_of;
use draft::Draft;
use installation::Installation;
use program::Program;
use samples::Samples;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

/// Each refused sample costs another clean run.
const CLEAN_RUNS_MAX: usize = 8;

/// Write a crashloop.toml from what is in this folder, build the program, and try it once
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  crashloop init\n  crashloop init --helm charts/shop --values ci/values.yaml"
)]
pub struct Args {
    /// The chart that deploys the program [default: config/default, or else a chart that is found]
    #[arg(long, value_name = "DIR")]
    helm: Option<PathBuf>,
    /// Values for that chart; repeats
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// Only write the file: neither build nor start the program
    #[arg(long)]
    no_run: bool,
}

pub fn run(args: &Args, cli: &clap::Command) -> Result<Exit, Failure> {
    if Path::new(FILE_NAME).symlink_metadata().is_ok() {
        return Err(format!("{FILE_NAME} exists already: edit it, or remove it first").into());
    }
    let mut draft = draft(args)?;
    let created = std::fs::File::create_new(FILE_NAME);
    created.and_then(|mut it| it.write_all(draft.text().as_bytes())).map_err(unwritable)?;
    show(&draft, "wrote");

    let mut missing = draft.installation.problems.clone();
    if !draft.has_manifests() {
        missing.push("found no manifests: name them under `file`".to_owned());
    }
    if draft.program.command.is_empty() {
        missing.push("found no program: name it under `command`".to_owned());
    } else if draft.has_manifests() && !args.no_run {
        let stop = session::stop_on_interrupt()?;
        missing.extend(build_and_try(&mut draft, cli, &stop)?);
        if stop.load(Ordering::Relaxed) {
            say("interrupted before the clean run had ended");
            return Ok(Exit::Inconclusive);
        }
    }
    if missing.is_empty() {
        say("\nnext: crashloop test");
    } else {
        say(format!("\n{BOLD}still missing{BOLD:#}"));
        missing.iter().for_each(|problem| indented(problem));
        say(format!("\nnext: edit {FILE_NAME} for that, and run crashloop test"));
    }
    Ok(Exit::Passed)
}

fn draft(args: &Args) -> Result<Draft, Failure> {
    let files = tree::files();
    let chart =
        Sources { helm: args.helm.clone(), values: args.values.clone(), ..Sources::default() };
    let installation = Installation::find(&files, chart)?;
    let Installation { bundle, sources, deployment, .. } = &installation;
    let samples = Samples::find(&files, bundle, &sources.files);
    let executable = deployment.as_ref().and_then(|name| executable_of(bundle, name));
    let program = Program::guess(&files, executable.as_deref());
    let takes_arguments = program.is_executable && deployment.is_some();
    Ok(Draft { installation, samples, program, takes_arguments })
}

/// Returns what is still missing. The draft, and the file, lose what keeps the clean run from passing.
fn build_and_try(
    draft: &mut Draft,
    cli: &clap::Command,
    stop: &Stop,
) -> Result<Vec<String>, Failure> {
    say("");
    if let Some(Err(cause)) = config::build()?.map(|build| build.run(Cutoff::on(stop))) {
        return Ok(vec![cause.to_string()]);
    }
    let first_text = draft.text();
    let mut runs = clean_runs(draft, cli, stop)?;
    // The arguments may need what only a Pod or a sandbox has, such as a namespace for leader election.
    if draft.takes_arguments
        && runs.iter().any(|run| !run.has_started)
        && !stop.load(Ordering::Relaxed)
    {
        say("the program did not start, so it is tried without the arguments of its container");
        draft.takes_arguments = false;
        let without = clean_runs(draft, cli, stop)?;
        draft.takes_arguments = without.iter().any(|run| !run.has_started);
        if !draft.takes_arguments {
            runs = without;
        }
        save(draft)?;
    }
    if draft.text() != first_text {
        show(draft, "\nrewrote");
    }

    if runs.is_empty() {
        let cure = "add samples under `file`";
        return Ok(vec![format!("the manifests give no command anything to test: {cure}")]);
    }

    let (mut missing, mut shown) = (Vec::new(), Vec::new());
    let is_blind = |run: &CleanRun| run.problems.iter().any(|it| it.contains("watches nothing"));
    let has_only_webhooks = runs.len() > 1 && runs.iter().any(is_blind);
    for CleanRun { command, problems, findings, notes, .. } in runs {
        let result = match (problems.is_empty(), findings.is_empty()) {
            (_, false) => "has a finding, which `crashloop test` will report",
            (true, true) => "passed",
            (false, true) => "did not pass",
        };
        say(format!("\n{BOLD}the clean run of `crashloop {command}` {result}{BOLD:#}"));
        for line in findings.into_iter().chain(notes) {
            if !shown.contains(&line) {
                indented(&line);
                shown.push(line);
            }
        }
        missing.extend(problems.iter().map(|problem| format!("{command}: {problem}")));
    }
    if has_only_webhooks {
        missing
            .push(r#"if the program is no controller, add: without = ["controller"]"#.to_owned());
    }
    Ok(missing)
}

/// One for each command that has something to test, up to the first that cannot start the program.
fn clean_runs(
    draft: &mut Draft,
    cli: &clap::Command,
    stop: &Stop,
) -> Result<Vec<CleanRun>, Failure> {
    save(draft)?;
    let commands = commands_for(&config::subject_of(cli, "test")?.sources.load()?);
    let mut runs = Vec::new();
    // The others come first, since `webhook` does not say which samples its webhooks deny.
    for tester in TESTERS.iter().rev().filter(|tester| commands.contains(&tester.name)) {
        say(format!("trying the samples with `crashloop {}`", tester.name));
        let mut run = CleanRun::of(tester, cli, stop);
        for _ in 1..CLEAN_RUNS_MAX {
            let refused = run.problems.iter().find_map(|it| draft.samples.leave_out_cause_of(it));
            let Some(file) = refused else { break };
            say(format!("leaving out {}, which is refused", escape_path(&file)));
            save(draft)?;
            run = CleanRun::of(tester, cli, stop);
        }
        let is_last = !run.has_started || stop.load(Ordering::Relaxed);
        runs.push(run);
        if is_last {
            break;
        }
    }
    Ok(runs)
}

fn save(draft: &Draft) -> Result<(), Failure> {
    Ok(std::fs::write(FILE_NAME, draft.text()).map_err(unwritable)?)
}

fn unwritable(cause: std::io::Error) -> String {
    format!("cannot write {FILE_NAME}: {cause}")
}

fn show(draft: &Draft, verb: &str) {
    say(format!("{verb} {FILE_NAME}:"));
    indented(&draft.text());
}

fn indented(lines: &str) {
    lines.lines().for_each(|line| say(format!("  {}", escape_controls(line)).trim_end()));
}
