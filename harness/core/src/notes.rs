//! The one channel for what a run has to say beside its findings.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::{Arc, Mutex};

use crate::{Crash, lock};

type Listener = dyn Fn(&str) + Send + Sync;

/// Notes, progress and figures. Clones share them, so each is said once however many jobs run.
#[derive(Clone, Default)]
pub struct Notes {
    listener: Option<Arc<Listener>>,
    said: Arc<Mutex<Said>>,
}

#[derive(Debug, Default)]
struct Said {
    lines: BTreeSet<String>,
    notes: Vec<String>,
    figures: Vec<Figure>,
    plan: Option<String>,
    /// What else decides the cases.
    plan_basis: Option<String>,
    calibration_crashes: Vec<Crash>,
}

/// The notes, figures and crashes of calibration at one moment.
#[derive(Clone, Debug)]
pub struct SavedNotes(Vec<String>, Vec<Figure>, Vec<Crash>);

/// One measurement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    /// What was measured.
    pub name: String,
    /// How much.
    pub value: f64,
    /// Of what; empty for a count.
    pub unit: String,
}

impl Figure {
    /// A figure, rounded to hundredths.
    pub fn new(name: &str, value: f64, unit: &str) -> Self {
        Self {
            name: name.to_owned(),
            value: (value * 100.0).round() / 100.0,
            unit: unit.to_owned(),
        }
    }

    /// The value with its unit.
    pub fn amount(&self) -> String {
        format!("{} {}", self.value, self.unit).trim_end().to_owned()
    }
}

impl Notes {
    /// Notes that pass each new line to `listener` at once.
    pub fn heard_by(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), said: Arc::default() }
    }

    /// Says now, and in the reports, what was assumed, learnt or left out.
    pub fn note(&self, note: impl Into<String>) {
        let note = note.into();
        self.say(&note);
        let notes = &mut lock(&self.said).notes;
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// What the reports would say now.
    pub fn save(&self) -> SavedNotes {
        let Said { notes, figures, calibration_crashes, .. } = &*lock(&self.said);
        SavedNotes(notes.clone(), figures.clone(), calibration_crashes.clone())
    }

    /// Goes back to `saved`. A line that has been shown is not shown again.
    pub fn restore(&self, saved: &SavedNotes) {
        let said = &mut *lock(&self.said);
        SavedNotes(said.notes, said.figures, said.calibration_crashes) = saved.clone();
    }

    /// One note that lists `things` after `heading`, unless there are none.
    pub fn list(&self, heading: &str, things: impl IntoIterator<Item = impl Display>) {
        let things: BTreeSet<String> = things.into_iter().map(|it| it.to_string()).collect();
        if !things.is_empty() {
            self.note(format!("{heading}: {}", Vec::from_iter(things).join(", ")));
        }
    }

    /// Says what is going on now. The reports leave it out.
    pub fn progress(&self, line: impl AsRef<str>) {
        self.say(line.as_ref());
    }

    /// Adds to the count of that name.
    pub fn count(&self, name: &str, more: u64) {
        let figures = &mut lock(&self.said).figures;
        match figures.iter_mut().find(|figure| figure.name == name) {
            Some(figure) => figure.value += more as f64,
            None => figures.push(Figure::new(name, more as f64, "")),
        }
    }

    /// Records a measurement, unless there is one of that name already.
    pub fn measured(&self, figure: Figure) {
        let figures = &mut lock(&self.said).figures;
        if figures.iter().all(|known| known.name != figure.name) {
            figures.push(figure);
        }
    }

    /// Records which cases the shards are to try, when that depends on each shard's own
    /// calibration.
    pub fn planned(&self, cases: impl IntoIterator<Item = String>) {
        lock(&self.said).plan = Some(digest_of(cases));
    }

    /// Records what else shards must agree on, such as the program's strings.
    #[doc(hidden)]
    pub fn planned_with(&self, basis: impl IntoIterator<Item = String>) {
        lock(&self.said).plan_basis = Some(digest_of(basis));
    }

    /// A digest of the planned cases, if they were recorded.
    pub fn plan(&self) -> Option<String> {
        let Said { plan, plan_basis, .. } = &*lock(&self.said);
        match plan_basis {
            Some(basis) => Some(digest_of(plan.iter().chain([basis]).cloned())),
            None => plan.clone(),
        }
    }

    /// Records the crashes that calibration met, for which the run has to account at its end.
    pub fn crashed_in_calibration(&self, crashes: Vec<Crash>) {
        lock(&self.said).calibration_crashes.extend(crashes);
    }

    pub(crate) fn calibration_crashes(&self) -> Vec<Crash> {
        lock(&self.said).calibration_crashes.clone()
    }

    /// The notes so far, in order.
    pub fn all(&self) -> Vec<String> {
        lock(&self.said).notes.clone()
    }

    /// The counts and measurements so far, in order.
    pub fn figures(&self) -> Vec<Figure> {
        lock(&self.said).figures.clone()
    }

    fn say(&self, line: &str) {
        let is_new = lock(&self.said).lines.insert(line.to_owned());
        if is_new && let Some(listener) = &self.listener {
            listener(line);
        }
    }
}

fn digest_of(lines: impl IntoIterator<Item = String>) -> String {
    let mut digest = Sha256::new();
    lines.into_iter().for_each(|line| digest.update(line + "\n"));
    digest.finalize().into_iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

impl fmt::Debug for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.said.fmt(f)
    }
}
