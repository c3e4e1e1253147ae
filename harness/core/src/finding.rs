//! A violated check with its shrunk case.

use crate::{
    Case, Diagnosis, Exhibit, FailedRun, Moment, Step, Trouble, Violation, excerpt, secrets, text,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// Steps beyond these are in the case, but are not also kept in words.
const STEPS_WORDED_MAX: usize = 40;
/// The terminal shows this much of the log. The file and the HTML report hold all of it.
const LOG_LINES_MAX: usize = 10;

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
    /// How reliably the case fails.
    pub reproduction: Reproduction,
    /// The case's steps, in words.
    pub steps: Vec<String>,
    /// What happened when it ran.
    pub timeline: Vec<Moment>,
    /// The subject's trace, or other evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// What else an outside program printed, up to the end of the case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// Inputs, for the reader.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exhibits: Vec<Exhibit>,
    /// What is needed to set up the subject again, in its own terms.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Value>,
    /// The concrete case, in the subject's own terms.
    pub case: Case<Value>,
    /// For a crash, the signature without line numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stable_signature: Option<String>,
    /// Why it is only a suspicion, if so. It then makes a run inconclusive, and does not fail it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unconfirmed: Option<Unconfirmed>,
    /// For a crash that an earlier release saved, how its trace reads today.
    #[serde(skip)]
    pub(crate) rediagnosis: Option<Diagnosis>,
}

/// Why a finding is only a suspicion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Unconfirmed {
    /// The run ended before the violation could be confirmed or refuted.
    Unsettled,
    /// Its case seldom fails again, and there is no crash to show.
    Rare,
}

impl fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsettled => {
                "the run ended before it was confirmed; replay it, or raise --deadline"
            }
            Self::Rare => "it seldom happens again, so it may be an effect of load",
        })
    }
}

/// Names a subject. It never holds a command: findings get passed around.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The kind of subject, such as `scenario`.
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

/// How reliably a finding's case fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reproduction {
    /// Two more runs gave the same history.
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
        run: &FailedRun<S>,
    ) -> Result<Self, Trouble> {
        let FailedRun { case, check, violation, timeline, log } = run;
        let mut finding = Self {
            id: String::new(),
            check: (*check).to_owned(),
            summary: String::new(),
            signature: violation.signature.clone(),
            subject: origin.clone(),
            seed,
            first_case,
            count: 1,
            shrunk_from: case.steps.len(),
            reproduction: Reproduction::Once,
            steps: Vec::new(),
            timeline: timeline.clone(),
            log: None,
            detail: None,
            advice: violation.advice,
            exhibits: Vec::new(),
            context: None,
            case: Case::new(Vec::new()),
            stable_signature: None,
            unconfirmed: None,
            rediagnosis: None,
        };
        finding.set_violation(violation, log.as_deref());
        finding.set_case(case)?;
        Ok(finding)
    }

    pub(crate) fn set_violation(&mut self, violation: &Violation, log: Option<&str>) {
        self.summary = violation.summary.clone();
        self.detail = violation.detail.clone();
        self.stable_signature = violation.stable_signature.clone();
        let trace = self.detail.as_deref().unwrap_or_default();
        let mut lines: Vec<&str> = log.unwrap_or_default().lines().collect();
        lines.retain(|line| !trace.contains(line));
        self.log = if lines.is_empty() { None } else { Some(lines.join("\n")) };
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
        if let Some(stable) = &mut self.stable_signature {
            *stable = secrets::replaced(stable, "#");
        }
        let exhibits = (self.exhibits.iter_mut())
            .flat_map(|it| [&mut it.title, &mut it.text].into_iter().chain(&mut it.sample));
        let moments = self.timeline.iter_mut().flat_map(Moment::texts);
        let words = self
            .steps
            .iter_mut()
            .chain([&mut self.summary])
            .chain(&mut self.detail)
            .chain(&mut self.log);
        for text in words.chain(moments).chain(exhibits) {
            *text = secrets::mask(text);
        }
        for input in self.case.steps.iter_mut().chain(&mut self.context) {
            secrets::each_string(input, &mut |text| *text = secrets::hide_in_input(text));
        }
    }

    /// Uses the search's own count as the reproduction rate, when the search ran this same case
    /// `tries` times.
    #[doc(hidden)]
    pub fn rate_over(&mut self, tries: u32) {
        let reproduced = self.count.min(tries.into()) as u32;
        self.reproduction = Reproduction::Rate { reproduced, tries };
        self.seal();
    }

    /// Whether it is more than a suspicion.
    #[doc(hidden)]
    pub fn is_confirmed(&self) -> bool {
        self.unconfirmed.is_none()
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
        let heading = if self.unconfirmed.is_some() { "SUSPECTED" } else { "VIOLATED" };
        writeln!(
            f,
            "{heading} {}: {}",
            text::escape_controls(&self.check),
            text::escape_controls(&self.summary)
        )?;
        if let Some(reason) = self.unconfirmed {
            writeln!(f, "  (not confirmed: {reason})")?;
        }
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
        let plain = |line: &str| text::escape_controls(&line.replace('\t', "    "));
        for line in excerpt::of_trace(self.detail.as_deref().unwrap_or_default(), &self.summary) {
            writeln!(f, "  | {}", plain(line))?;
        }
        if let Some(log) = &self.log {
            writeln!(f, "  its log:")?;
            for line in log.lines().skip(log.lines().count().saturating_sub(LOG_LINES_MAX)) {
                writeln!(f, "  | {}", plain(line))?;
            }
        }
        f.write_str(&self.provenance())
    }
}
