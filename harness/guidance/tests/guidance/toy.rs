//! A program that reads ConfigMaps, and a target for it.

use crashloop_core::{
    Attempt, Case, Check, Choices, Crash, History, NoCrash, Origin, Outcome, Planned, Purpose,
    Search, Step, Strategy, Subject, Trouble,
};
use crashloop_guidance::{Document, Guidance, Guided, Inputs, Reached, Reaching};
use crashloop_manifest::{Edit, Kind, Mutant, Mutator, Stage};
use crashloop_program::Launch;
use serde_json::{Value, json};
use std::time::Duration;

/// Only its strings are read. No function has more than one of the three conditions.
const SCRIPT: &str = r#"
def mode(annotations):
    return annotations.get("acme.example/mode") in ("plain", "mirror", "off")

def owner(labels):
    return labels.get("acme.example/owner") in ("ops", "dev")

def tier(labels):
    return labels.get("acme.example/tier") in ("bronze", "silver", "gold")

def zone(annotations):
    return annotations.get("acme.example/zone") in ("east", "west")
"#;
pub const CONDITIONS: [(&str, &str, &str); 3] = [
    ("annotations", "acme.example/mode", "mirror"),
    ("labels", "acme.example/tier", "gold"),
    ("annotations", "acme.example/zone", "west"),
];

/// A size that has code of its own, and that the script does not name.
pub const RARE_SIZE: &str = "enormous";

pub fn sample() -> Value {
    let metadata = json!({ "name": "web", "namespace": "default" });
    json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "size": "1" } })
}

/// How many of the nested conditions `object` passes.
pub fn depth(object: &Value) -> u32 {
    let passes = |(map, key, value): &&(&str, &str, &str)| object["metadata"][map][key] == *value;
    CONDITIONS.iter().take_while(passes).count() as u32
}

#[derive(Default)]
pub struct Program {
    pub is_flawed: bool,
    /// It refuses each object whose data is not the sample's.
    pub has_frozen_data: bool,
    /// The objects of each case that was run to search.
    pub cases: Vec<Vec<Mutant>>,
    reached: Vec<Reached>,
}

impl Program {
    pub fn flawed() -> Self {
        Self { is_flawed: true, ..Self::default() }
    }

    pub fn with_frozen_data() -> Self {
        Self { has_frozen_data: true, ..Self::default() }
    }
}

impl Subject for Program {
    type Step = Mutant;
    type Fact = String;

    fn checks(&self) -> Vec<Box<dyn Check<String>>> {
        vec![Box::<NoCrash>::default()]
    }

    fn run(&mut self, case: &Case<Mutant>, history: &mut History<String>) -> Result<(), Trouble> {
        self.reached.clear();
        if *history.purpose() == Purpose::Search {
            self.cases.push(case.steps.clone());
        }
        for (index, step) in case.steps.iter().enumerate() {
            let (object, mut reached) = (step.value(), Reached::default());
            history.fact(Duration::ZERO, "toy", step.to_string());
            reached.step = Some(index);
            reached.add_blocks(0..=depth(&object));
            if object["data"]["size"] == RARE_SIZE {
                reached.add_blocks([10]);
            }
            if self.has_frozen_data && object["data"] != sample()["data"] {
                reached.refusal = Some("data is immutable".to_owned());
            }
            if self.is_flawed && depth(&object) == 3 {
                reached.has_failed = true;
                history.crash(Duration::ZERO, "toy", Crash::new("nil map".to_owned(), None, None));
            }
            self.reached.push(reached);
        }
        Ok(())
    }
}

impl Reaching for Program {
    fn reached(&self) -> &[Reached] {
        &self.reached
    }
}

/// Its own cases reach nothing new. Three in four of them change the data.
pub struct Target {
    mutator: Mutator,
    pub shares_cases: bool,
    /// It can apply the sample first, and then the edited object.
    pub has_updates: bool,
    /// If it has any objects, its first case applies them all at once.
    pub batch: Vec<Mutant>,
    /// The search ends after so many cases that are not the target's own, or so many that are.
    pub guided_max: usize,
    pub listed_max: usize,
    listed: usize,
    learnt: usize,
}

impl Target {
    pub fn new(sample: Value) -> Self {
        let kind = Kind::builtins().into_iter().find(|it| it.is("v1", "ConfigMap")).unwrap();
        let mutator = Mutator::new(&kind, sample, Stage::Stored).unwrap();
        Self {
            mutator,
            shares_cases: false,
            has_updates: false,
            batch: Vec::new(),
            guided_max: 1000,
            listed_max: usize::MAX,
            listed: 0,
            learnt: 0,
        }
    }
}

impl Strategy<Program> for Target {
    fn next(&mut self, program: &Program, index: u64, _: &mut Choices) -> Option<Planned<Mutant>> {
        if program.cases.len() - self.learnt >= self.guided_max || self.listed == self.listed_max {
            return None;
        }
        self.listed += 1;
        if let Some(batch) = self.last_batch() {
            return Some(batch.into());
        }
        let path = if index.is_multiple_of(4) { "metadata.name" } else { "data.size" };
        let edits = vec![Edit::Set { path: path.into(), value: format!("n{index}").into() }];
        Some(vec![Mutant { edits, ..self.samples().remove(0).remove(0) }].into())
    }

    fn learn(&mut self, _: &Program, _: &Attempt) {
        self.learnt += 1;
    }

    fn first_round(&self) -> u64 {
        1
    }
}

impl Inputs for Target {
    type Step = Mutant;

    fn samples(&self) -> Vec<Vec<Mutant>> {
        vec![vec![Mutant::unchanged(self.mutator.sample().clone())]]
    }

    fn document(&self, step: &Mutant) -> Option<Document> {
        Some(Document { mutant: step.clone(), mutator: self.mutator.clone() })
    }

    fn with_document(&self, _: &Mutant, mutant: Mutant, _: &Value) -> Option<Mutant> {
        Some(mutant)
    }

    fn disturbed(&self, _: &[Mutant], _: &mut Choices) -> Option<Vec<Mutant>> {
        None
    }

    fn as_update(&self, input: &[Mutant]) -> Option<Vec<Mutant>> {
        let can_update = self.has_updates && input.len() == 1;
        can_update.then(|| [&self.samples()[0], input].concat())
    }

    fn is_current(&self, step: &Mutant) -> bool {
        step.sample["metadata"]["name"] == self.mutator.sample()["metadata"]["name"]
    }

    fn last_batch(&self) -> Option<Vec<Mutant>> {
        (self.listed == 1 && !self.batch.is_empty()).then(|| self.batch.clone())
    }

    fn shares_cases(&self) -> bool {
        self.shares_cases
    }

    fn can_share(&self, _: &Mutant) -> bool {
        self.shares_cases
    }
}

pub fn explore(search: &Search, target: Target, program: &mut Program) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("reader.py");
    std::fs::write(&script, SCRIPT).unwrap();
    let (launch, origin) =
        (Launch::new(["python3", script.to_str().unwrap()]), Origin::new("toy", "toy"));
    let guidance = Guidance::new(search, &origin, &launch).unwrap();
    let outcome = search.explore(&origin, program, &mut Guided::new(target, &guidance, search));
    guidance.finish();
    outcome.unwrap()
}

/// Each case as JSON.
pub fn as_json(cases: &[Vec<impl Step>]) -> Vec<String> {
    cases.iter().map(|steps| serde_json::to_string(steps).unwrap()).collect()
}
