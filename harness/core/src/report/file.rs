//! `report.json`: written for other programs, and read back to be merged.

use super::{Chart, Figure, Part, Report, finding_file};
use crate::coverage::{Reached, Share};
use crate::json_file::{self, FileError};
use crate::{Finding, Origin, Shard, Verdict, text};
use serde::{Deserialize, Serialize};
use std::path::{Component, Path, PathBuf};

pub(super) const NAME: &str = "report.json";
const FORMAT: u64 = 1;
/// No run counts this far, and sums of such counts cannot overflow.
const COUNT_MAX: u64 = 1 << 40;

#[derive(Serialize, Deserialize)]
struct File {
    format: u64,
    verdict: Verdict,
    seed: u64,
    cases: u64,
    seconds: f64,
    command: String,
    headline: String,
    shard: Shard,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    advice_warns: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plan: Option<String>,
    results: Vec<VariantResult>,
    findings: Vec<Listed>,
    notes: Vec<String>,
    figures: Vec<Figure>,
    tested: Vec<Part>,
    charts: Vec<Chart>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    coverage: Option<Covered>,
}

#[derive(Serialize, Deserialize)]
struct Covered {
    /// For other programs. We count the blocks again.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    total: Option<Share>,
    #[serde(flatten)]
    reached: Reached,
}

#[derive(Serialize, Deserialize)]
struct VariantResult {
    scenario: String,
    variant: Option<String>,
    verdict: Verdict,
    expected: Verdict,
    cases: u64,
    failing: u64,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    id: String,
    check: String,
    summary: String,
    file: PathBuf,
    subject: Origin,
    known: bool,
}

/// Why a run's output could not be read back.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The report, or one of its findings, is missing or damaged.
    #[error(transparent)]
    File(#[from] FileError),
    /// The report lists a finding that is not its own.
    #[error("{}: lists {}, which is no finding of that run", text::escape_path(.0), text::escape_path(.1))]
    Stray(PathBuf, PathBuf),
    /// The report holds a number that no run gives.
    #[error("{}: is damaged: no run has such a {}", text::escape_path(.0), .1)]
    Impossible(PathBuf, &'static str),
}

pub(super) fn render(report: &Report) -> String {
    let result = |part: &Part| {
        Some(VariantResult {
            scenario: part.subject.name.clone(),
            variant: part.subject.variant.clone(),
            verdict: part.outcome.verdict(),
            expected: part.expectation.as_ref()?.verdict,
            cases: part.outcome.total.cases,
            failing: part.outcome.total.failing,
        })
    };
    let listed = |finding: &Finding| Listed {
        id: finding.id.clone(),
        check: finding.check.clone(),
        summary: finding.summary.clone(),
        file: finding_file(finding).into(),
        subject: finding.subject.clone(),
        known: report.is_known(finding),
    };
    let file = File {
        format: FORMAT,
        verdict: report.verdict(),
        seed: report.seed,
        cases: report.cases(),
        seconds: (report.seconds * 1000.0).round() / 1000.0,
        command: report.command.clone(),
        headline: report.headline(),
        shard: report.shard,
        advice_warns: report.advice_warns,
        plan: report.plan.clone(),
        results: report.parts.iter().filter_map(result).collect(),
        findings: report.findings().map(listed).collect(),
        notes: report.notes.clone(),
        figures: report.figures.clone(),
        tested: report.parts.clone(),
        charts: report.charts.clone(),
        coverage: (report.coverage != Reached::default())
            .then(|| Covered { total: report.coverage.total(), reached: report.coverage.clone() }),
    };
    serde_json::to_string_pretty(&file).expect("a report has only string keys") + "\n"
}

/// Whether the report in `folder` is of a run with counters.
pub(super) fn has_counters(folder: &Path) -> bool {
    let content = json_file::read(&folder.join(NAME)).unwrap_or_default();
    let report: serde_json::Value = serde_json::from_slice(content.as_ref()).unwrap_or_default();
    report["coverage"]["total"].is_object()
}

impl Report {
    /// Reads back what [`Report::write`] wrote into `folder`, findings included.
    pub fn load(folder: &Path) -> Result<Self, LoadError> {
        let path = folder.join(NAME);
        let content = json_file::parse(&json_file::read(&path)?, &path, "report", FORMAT)?;
        let file: File = json_file::typed(content, &path, "report")?;
        let mut report = Self {
            seconds: file.seconds,
            shard: file.shard,
            advice_warns: file.advice_warns,
            plan: file.plan,
            parts: file.tested,
            notes: file.notes,
            figures: file.figures,
            charts: file.charts,
            coverage: file.coverage.map(|it| it.reached).unwrap_or_default(),
            ..Self::new(&file.command, file.seed)
        };
        // An earlier release timed only the whole run.
        if report.parts.iter().all(|part| part.seconds == 0.0) {
            let share = report.seconds / report.parts.len() as f64;
            report.parts.iter_mut().for_each(|part| part.seconds = share);
        }
        for listed in file.findings {
            let stray = || LoadError::Stray(path.clone(), listed.file.clone());
            if !listed.file.components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(stray());
            }
            let finding = Finding::load(folder.join(&listed.file))?;
            if listed.known {
                report.baseline.push(finding.clone());
            }
            let part = report.parts.iter_mut().find(|part| part.subject == finding.subject);
            part.ok_or_else(stray)?.outcome.findings.push(finding);
        }
        match report.impossible_number() {
            Some(noun) => Err(LoadError::Impossible(path, noun)),
            None => Ok(report),
        }
    }

    fn impossible_number(&self) -> Option<&'static str> {
        let outcomes = || self.parts.iter().map(|part| &part.outcome);
        let tallies = outcomes().flat_map(|it| it.tags.values().chain([&it.total]));
        let mut counts = (tallies.flat_map(|it| [it.cases, it.failing]))
            .chain(outcomes().flat_map(|it| &it.checks).flat_map(|it| [it.held, it.violated]))
            .chain(outcomes().flat_map(|it| &it.stages).map(|stage| stage.tried))
            .chain(self.findings().map(|finding| finding.count));
        if counts.any(|count| count > COUNT_MAX) {
            Some("count")
        } else if self.shard.index >= self.shard.count {
            Some("shard")
        } else if self.coverage.min.is_some_and(|min| !(0.0..=100.0).contains(&min)) {
            Some("--min-coverage")
        } else {
            let mut durations = self.parts.iter().map(|part| part.seconds).chain([self.seconds]);
            durations.any(|it| !(0.0..=COUNT_MAX as f64).contains(&it)).then_some("duration")
        }
    }
}
