//! `crashloop replay`

use super::{TESTERS, soak};
use crate::exit::{Exit, Failure};
use crate::options::{SubjectOptions, findings_in, unknown};
use crate::terminal::{self, BOLD, say};
use crate::{scenarios, session};
use crashloop_core::report::{Part, Report};
use crashloop_core::{Finding, Outcome, Replay, Scenario, Verdict, text};
use std::path::PathBuf;
use std::time::Instant;

/// Run saved findings again
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  crashloop replay reports/latest/findings
  crashloop replay regressions/no-crash-9f2c41d0.json -- ./bin/manager")]
pub struct Args {
    /// Finding files, or folders of them
    #[arg(value_name = "FINDING", required = true)]
    findings: Vec<PathBuf>,
    /// Run a scenario's findings on another of its variants, such as the fixed one
    #[arg(long = "on-variant", visible_alias = "variant", value_name = "NAME")]
    on_variant: Option<String>,
    /// Also write reports, to this folder
    #[arg(long = "report-to", visible_alias = "out", value_name = "DIR")]
    report_to: Option<PathBuf>,
    #[command(flatten)]
    subject: SubjectOptions,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let started = Instant::now();
    let mut findings = Vec::new();
    for path in &args.findings {
        findings.extend(findings_in(path)?);
    }
    let destination = args.report_to.clone().map(session::destination).transpose()?;
    let mut report = Report::new("replay", findings.first().map_or(0, |(_, it)| it.seed));
    let mut verdicts = Vec::new();
    for (path, finding) in &findings {
        let path = text::inert_path(path);
        let replay = replay(finding, args).map_err(|cause| format!("{path}: {cause}"))?;
        say(format!("{BOLD}{path}{BOLD:#} ({})", text::inert(&finding.subject.to_string())));
        say(format!("{replay}\n"));
        verdicts.push(replay.verdict());
        report.add(Part::new(finding.subject.clone(), Outcome::of_replay(finding, &replay)));
    }
    report.seconds = started.elapsed().as_secs_f64();
    if let Some(destination) = destination {
        report.write(&destination)?;
    }
    let count = |verdict| verdicts.iter().filter(|it| **it == verdict).count();
    let style = terminal::style(&report.ending());
    say(format!(
        "{style}{} replayed: {} still failing, {} holding, {} inconclusive{style:#}",
        text::count(findings.len() as u64, "finding"),
        count(Verdict::Violated),
        count(Verdict::Held),
        count(Verdict::Inconclusive),
    ));
    Ok(report.ending().into())
}

fn replay(finding: &Finding, args: &Args) -> Result<Replay, Failure> {
    let kind = &finding.subject.kind;
    if kind == Scenario::KIND {
        return replay_scenario(finding, args.on_variant.as_ref());
    }
    if kind == soak::KIND {
        return soak::replay(finding, args.on_variant.as_ref());
    }
    let Some(tester) = TESTERS.iter().find(|tester| tester.name == kind) else {
        let advice = "replay it from the test that saved it";
        return Err(format!(
            "this command cannot start a subject of the kind \"{kind}\": {advice}"
        )
        .into());
    };
    if args.subject.command.is_empty() {
        return Err(
            "a finding holds no command: give the subject's after --, or in crashloop.toml".into(),
        );
    }
    (tester.replay)(finding, &args.subject)
}

fn replay_scenario(finding: &Finding, variant: Option<&String>) -> Result<Replay, Failure> {
    let scenario = scenarios::named(&finding.subject.name)?;
    let name = variant.or(finding.subject.variant.as_ref()).map_or("", String::as_str);
    let names = scenario.variants.iter().map(|variant| variant.name);
    Ok(scenario.variant(name).ok_or_else(|| unknown("variant", name, names))?.replay(finding)?)
}
