//! A violated check with its shrunk case.

use crate::{Case, Moment, Step, Trouble, Violation, secrets, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// Steps beyond these are in the case, but are not also kept in words.
const STEPS_WORDED_MAX: usize = 40;
/// The terminal shows this much of a trace. The file and the HTML report hold all of it.
const DETAIL_LINES_MAX: usize = 20;

/// A violated check with its shrunk case. `Display` gives the text for a terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check, and a digest of all the rest: two findings that differ never share a file.
    pub id: String,
    /// The check that failed.
    pub check: String,
    /// What went wrong, in one line.
    pub summary: String,
    /// Whether it goes against advice only, not against a rule that anything enforces.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub advice: bool,
    /// With the subject and the check, this identifies the cause.
    pub signature: String,
    /// What was under test.
    pub subject: Origin,
    /// The seed of the search that found it.
    pub seed: u64,
    /// The first case of that search to fail for this cause, counted from 1.
    pub first_case: u64,
    /// How many cases of that search failed for this cause.
    pub count: u64,
    /// How many steps the case had before it was shrunk.
    pub shrunk_from: usize,
    /// How surely the case fails.
    pub reproduction: Reproduction,
    /// The case's steps, in words.
    pub steps: Vec<String>,
    /// What happened when it ran.
    pub timeline: Vec<Moment>,
    /// The subject's trace, or other evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Inputs, for the reader.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exhibits: Vec<Exhibit>,
    /// What is needed to set up the subject again, in its own terms.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Value>,
    /// The concrete case, in the subject's own terms.
    pub case: Case<Value>,
}

/// An input that a finding shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exhibit {
    /// What it is.
    pub title: String,
    /// The input itself.
    pub text: String,
    /// The sample that it was made from. Reports then show the difference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample: Option<String>,
}

/// Names a subject. It never holds a command: findings get passed around.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The sort of subject, such as `scenario`.
    pub kind: String,
    /// Which one.
    pub name: String,
    /// Which of its variants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

impl Origin {
    /// A subject with no variants.
    pub fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned(), variant: None }
    }

    /// One variant of it.
    #[must_use]
    pub fn with_variant(mut self, variant: &str) -> Self {
        self.variant = Some(variant.to_owned());
        self
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.variant {
            Some(variant) => write!(f, "{}/{variant}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// How surely a finding's case fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reproduction {
    /// Run twice more, it gave one history.
    Exact,
    /// The subject has a schedule or randomness of its own.
    Rate {
        /// Runs that failed in the same way.
        reproduced: u32,
        /// Runs made.
        tries: u32,
    },
    /// It was not run again.
    Once,
}

impl fmt::Display for Reproduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact => f.write_str("replays exactly"),
            Self::Rate { reproduced, tries } => write!(f, "reproduced {reproduced} of {tries}"),
            Self::Once => f.write_str("seen once, and not run again"),
        }
    }
}

impl Finding {
    pub(crate) const ADVICE: &str = "this goes against advice: nothing enforces it";

    pub(crate) fn new<S: Step>(
        origin: &Origin,
        seed: u64,
        first_case: u64,
        check: &str,
        violation: &Violation,
        case: &Case<S>,
    ) -> Result<Self, Trouble> {
        let mut finding = Self {
            id: String::new(),
            check: check.to_owned(),
            summary: String::new(),
            signature: violation.signature.clone(),
            subject: origin.clone(),
            seed,
            first_case,
            count: 1,
            shrunk_from: case.steps.len(),
            reproduction: Reproduction::Once,
            steps: Vec::new(),
            timeline: Vec::new(),
            detail: None,
            advice: violation.advice,
            exhibits: Vec::new(),
            context: None,
            case: Case::new(Vec::new()),
        };
        finding.set_violation(violation);
        finding.set_case(case)?;
        Ok(finding)
    }

    pub(crate) fn set_violation(&mut self, violation: &Violation) {
        self.summary = violation.summary.clone();
        self.detail = violation.detail.clone();
    }

    pub(crate) fn set_case<S: Step>(&mut self, case: &Case<S>) -> Result<(), Trouble> {
        let steps = case.steps.iter().map(serde_json::to_value).collect::<Result<_, _>>();
        let steps = steps.map_err(|cause| Trouble::new("save a step of the case", cause))?;
        self.case = Case { steps, schedule: case.schedule.clone() };
        self.steps = case.steps.iter().take(STEPS_WORDED_MAX).map(S::to_string).collect();
        Ok(())
    }

    /// Takes every known secret out. Its case and context get placeholders, which a replay fills.
    pub(crate) fn mask(&mut self) {
        // In an earlier release's signature, a secret has lost only its words with digits.
        for place in secrets::places(&self.summary) {
            let remnant = text::without_numbers(&self.summary[place]);
            self.signature = self.signature.replace(&remnant, "#");
        }
        self.signature = secrets::replaced(&self.signature, "#");
        let exhibits = (self.exhibits.iter_mut())
            .flat_map(|it| [&mut it.title, &mut it.text].into_iter().chain(&mut it.sample));
        let moments = self.timeline.iter_mut().flat_map(Moment::texts);
        let words = self.steps.iter_mut().chain([&mut self.summary]).chain(&mut self.detail);
        for text in words.chain(moments).chain(exhibits) {
            *text = secrets::mask(text);
        }
        for input in self.case.steps.iter_mut().chain(&mut self.context) {
            secrets::each_string(input, &mut |text| *text = secrets::hide_in_input(text));
        }
    }

    /// Whether these are its words apart from numbers, as when an edit has moved the line.
    pub(crate) fn reads_like(&self, signature: &str, summary: &str) -> bool {
        text::normalise(&self.signature) == text::normalise(signature)
            && text::normalise(&self.summary) == text::normalise(summary)
    }

    /// Takes the search's own count for its rate, where the search ran this very case `tries` times.
    pub fn rate_over(&mut self, tries: u32) {
        let reproduced = self.count.min(tries.into()) as u32;
        self.reproduction = Reproduction::Rate { reproduced, tries };
        self.seal();
    }

    /// Whether `other` is the same failure of the same subject, perhaps by another case.
    pub fn has_cause_of(&self, other: &Self) -> bool {
        (&self.subject, &self.check, &self.signature)
            == (&other.subject, &other.check, &other.signature)
    }

    /// How it was found, in one line.
    pub fn provenance(&self) -> String {
        let (from, to) = (self.shrunk_from, self.case.steps.len());
        let steps = text::count(from as u64, "step");
        let size = if to < from { format!("shrunk from {steps} to {to}") } else { steps };
        let seen = text::count(self.count, "case");
        format!("{size} · seen in {seen} · seed {} · {}", self.seed, self.reproduction)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "VIOLATED {}: {}",
            text::escape_controls(&self.check),
            text::escape_controls(&self.summary)
        )?;
        if self.advice {
            writeln!(f, "  ({})", Self::ADVICE)?;
        }
        for step in &self.steps {
            writeln!(f, "  given {}", text::escape_controls(step))?;
        }
        if let more @ 1.. = self.case.steps.len().saturating_sub(self.steps.len()) {
            writeln!(f, "  and {more} more")?;
        }
        f.write_str(&text::timeline(&self.timeline))?;
        for line in self.detail.iter().flat_map(|detail| detail.lines()).take(DETAIL_LINES_MAX) {
            writeln!(f, "  | {}", text::escape_controls(&line.replace('\t', "    ")))?;
        }
        f.write_str(&self.provenance())
    }
}
