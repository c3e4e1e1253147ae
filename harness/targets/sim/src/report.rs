//! The result of a search.

use std::fmt;
use std::path::PathBuf;

use crashloop_core::text::{count, escape_controls};
use crashloop_core::{Finding, Outcome, Verdict};
use serde::{Deserialize, Serialize};

/// What a search found, and what it tried. `Display` gives the text for a terminal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// `Held` only if the checks were really exercised.
    pub verdict: Verdict,
    /// One for each cause, shrunk.
    pub findings: Vec<Finding>,
    /// Why the search is inconclusive even if it has no finding.
    pub doubts: Vec<String>,
    /// The random seed, which determines every case.
    pub seed: u64,
    /// How many cases were run.
    pub cases: u64,
    /// How many runs those took, with comparing and shrinking.
    pub runs: u64,
    /// How long that took.
    pub seconds: f64,
    /// Nondeterministic fields: they differ between fault-free runs, and so were not compared.
    pub varying: Vec<String>,
    /// Why runs do not repeat exactly, if they do not.
    pub inexact: Option<String>,
    /// How each check fared, and how often each fault fired. Its findings are those above.
    pub(crate) outcome: Outcome,
    /// The objects for which the controller got 404, with no fault injected.
    pub(crate) never_found: Vec<String>,
    /// The file of each finding, if they were saved.
    pub(crate) files: Vec<PathBuf>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, finding) in self.findings.iter().enumerate() {
            writeln!(f, "{finding}")?;
            if let Some(file) = self.files.get(index) {
                writeln!(f, "replay: use .replay({file:?}) in place of .check()")?;
            }
            writeln!(f)?;
        }
        if self.verdict == Verdict::Inconclusive {
            for doubt in &self.doubts {
                writeln!(f, "INCONCLUSIVE: {}", escape_controls(doubt))?;
            }
        }
        if self.verdict == Verdict::Held {
            for check in &self.outcome.checks {
                writeln!(f, "  {:<18}  {check}", check.name)?;
            }
            for (tag, tally) in self.outcome.tags_in_order() {
                writeln!(f, "  {}, in {}", escape_controls(tag), count(tally.cases, "case"))?;
            }
        }
        for stage in &self.outcome.stages {
            writeln!(f, "  tried {stage}")?;
        }
        if self.findings.is_empty() && !self.never_found.is_empty() {
            let objects = escape_controls(&self.never_found.join(", "));
            writeln!(
                f,
                "the controller got 404 for these objects; add them with .given(): {objects}"
            )?;
        }
        if !self.varying.is_empty() {
            writeln!(
                f,
                "ignored nondeterministic fields: {}",
                escape_controls(&self.varying.join(", "))
            )?;
        }
        if let Some(reason) = &self.inexact
            && self.verdict != Verdict::Inconclusive
        {
            writeln!(f, "runs do not repeat exactly: {}", escape_controls(reason))?;
        }
        let Self { verdict, seconds, seed, .. } = self;
        let (cases, runs) = (count(self.cases, "case"), count(self.runs, "run"));
        write!(f, "{verdict}: {cases}, {runs} in {seconds:.1}s · CRASHLOOP_SEED={seed}")
    }
}
