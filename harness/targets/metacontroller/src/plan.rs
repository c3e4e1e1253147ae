//! The cases: each parent's plain life, then every single variation, then random combinations.

use crate::cluster::Phase;
use crate::input::{Declaration, Manifests};
use crate::object::{LAST_APPLIED, Object};
use crate::play::Trace;
use crate::protocol::DECORATOR;
use crate::step::{Change, Step};
use crashloop_core::{Case, Choices};
use crashloop_manifest::{Edit, Kind, Mutant, Mutator, Path, Stage};
use crashloop_program::MockFault;
use serde_json::Value;
use std::collections::{BTreeMap, VecDeque};

/// From here on every fourth case is random, so that a huge schema does not keep them all out.
const SWEEP_ONLY_CASES: u64 = 1000;
const STATUS_EDITS_MAX: usize = 100;
const RANDOM_STEPS_MAX: usize = 4;

type Stream<'a> = Box<dyn Iterator<Item = Vec<Step>> + 'a>;

/// One parent, and what its plain life showed to be worth disturbing.
pub(crate) struct Target<'a> {
    declaration: &'a Declaration,
    parent: &'a Mutator,
    disturbances: Vec<Step>,
    related: Vec<Mutator>,
}

impl<'a> Target<'a> {
    pub fn new(declaration: &'a Declaration, parent: &'a Mutator) -> Self {
        Self { declaration, parent, disturbances: Vec::new(), related: Vec::new() }
    }

    pub fn create(&self) -> Step {
        self.apply(Mutant::unchanged(self.parent.sample().clone()))
    }

    /// `trace` is that of `create` alone.
    pub fn learn(&mut self, trace: &Trace, manifests: &Manifests, mock_faults: Vec<MockFault>) {
        let mut by_kind: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
        trace.children.iter().for_each(|it| by_kind.entry(it.kind()).or_default().push(it));
        for (kind, children) in by_kind {
            for (nth, child) in children.iter().enumerate() {
                let rule = self.declaration.child_rule(child);
                let Some(rule) = rule.filter(|_| nth < 2 || nth + 1 == children.len()) else {
                    continue;
                };
                let mut changes = changes(&rule.kind, child);
                changes.extend(self.declaration.reads_selector().then_some(Change::GainsTwin));
                let step = |change| Step::Child { kind: kind.to_owned(), nth, change };
                self.disturbances.extend(changes.into_iter().map(step));
            }
        }
        for object in manifests.objects.iter().filter(|it| trace.related.contains(&it.identity())) {
            self.disturbances.insert(0, Step::Unrelate(object.identity()));
            let kind = manifests.catalog.kind(object.api_version(), object.kind());
            self.related.extend(kind.and_then(|kind| {
                let mutator = Mutator::new(kind, object.clone(), Stage::Stored).ok()?;
                let mutator = mutator.keeping("metadata.name");
                Some(if kind.is_builtin() { mutator.keeping("status") } else { mutator })
            }));
        }
        self.disturbances.extend(mock_faults.into_iter().map(Step::Upstream));
    }

    fn apply(&self, parent: Mutant) -> Step {
        Step::Apply { controller: self.declaration.value.title(), parent }
    }

    /// `steps`, and then the parent's deletion if the hook would hear of it.
    fn life(&self, steps: impl IntoIterator<Item = Step>) -> Vec<Step> {
        let delete = self.declaration.finalize.as_ref().map(|_| Step::Delete { foreground: false });
        steps.into_iter().chain(delete).collect()
    }

    fn streams(&'a self) -> Vec<Stream<'a>> {
        let plain = [
            self.life([self.create()]),
            self.life([Step::Hurry, self.create()]),
            vec![self.create(), Step::Delete { foreground: true }],
        ];
        let disturbed = self.disturbances.iter().flat_map(|step| {
            let is_child = matches!(step, Step::Child { .. });
            let before = (!is_child).then(|| self.life([step.clone(), self.create()]));
            let hurried = (is_child && self.declaration.finalize.is_some())
                .then(|| self.life([self.create(), Step::Hurry, step.clone()]));
            [self.life([self.create(), step.clone()])].into_iter().chain(before).chain(hurried)
        });
        let selected = self.parent.sweep().filter(|(_, object)| self.declaration.selects(object));
        let created = selected.map(|(mutant, _)| self.life([self.apply(mutant)]));
        let edits = self.parent.clone().keeping("metadata.name").keeping("status").sweep();
        let edited = edits.map(|(mutant, _)| self.life([self.create(), self.apply(mutant)]));
        let mut streams: Vec<Stream> =
            vec![Box::new(plain.into_iter().chain(disturbed)), Box::new(created), Box::new(edited)];
        streams.extend(self.related.iter().map(|related| -> Stream {
            Box::new(related.sweep().map(|(it, _)| self.life([Step::Related(it), self.create()])))
        }));
        streams
    }

    fn random(&self, choices: &mut Choices) -> Vec<Step> {
        let mut steps = Vec::from_iter(choices.one_in(4).then_some(Step::Hurry));
        steps.push(self.apply(self.parent.random(choices).0));
        for _ in 0..choices.below(RANDOM_STEPS_MAX + 1) {
            steps.extend(match choices.below(6) {
                0 => Some(Step::Hurry),
                1 => Some(self.apply(self.parent.random(choices).0)),
                2 => choices.pick(&self.related).map(|it| Step::Related(it.random(choices).0)),
                _ => choices.pick(&self.disturbances).cloned(),
            });
        }
        steps.extend(choices.one_in(2).then(|| Step::Delete { foreground: choices.one_in(4) }));
        steps
    }
}

/// What can happen to `child`. The status of a built-in kind is only ever that of a phase.
fn changes(kind: &Kind, child: &Value) -> Vec<Change> {
    let mut changes = vec![Change::Vanishes, Change::Lingers];
    let has_phases = kind.is_builtin() && kind.has_status;
    let phases = [Phase::Failed, Phase::Succeeded, Phase::Starting];
    changes.extend(phases.map(Change::Enters).into_iter().filter(|_| has_phases));
    for map in ["metadata.labels", "metadata.annotations", "data"].map(Path::from) {
        let keys = map.get(child).and_then(Value::as_object).into_iter().flat_map(|it| it.keys());
        let keys = keys.filter(|key| ![LAST_APPLIED, DECORATOR].contains(&key.as_str()));
        changes.extend(keys.map(|key| Change::Edited(vec![Edit::Remove { path: map.key(key) }])));
    }
    if !kind.is_builtin()
        && let Ok(mutator) = Mutator::new(kind, child.clone(), Stage::Stored)
    {
        // With no schema to go by, a status is only made to lack things.
        let is_typed = kind.schema().field("status").is_some_and(|it| it.properties().count() > 0);
        let fits = |edit: &Edit| {
            edit.path().starts_with(&"status".into())
                && (is_typed || matches!(edit, Edit::Remove { .. }))
        };
        let sweep = mutator.keeping("metadata").keeping("spec").sweep().map(|(it, _)| it.edits);
        let edits = sweep.filter(|edits| edits.iter().all(fits)).take(STATUS_EDITS_MAX);
        changes.extend(edits.map(Change::Edited));
    }
    changes
}

/// Gives the same case for an index whichever earlier ones were asked for, so a run can be split.
pub(crate) struct Plan<'a> {
    targets: &'a [Target<'a>],
    /// They take turns.
    streams: VecDeque<Stream<'a>>,
    next_index: u64,
}

impl<'a> Plan<'a> {
    pub fn new(targets: &'a [Target<'a>]) -> Self {
        let mut streams: Vec<_> =
            targets.iter().flat_map(|target| target.streams().into_iter().enumerate()).collect();
        streams.sort_by_key(|(rank, _)| *rank);
        Self { targets, streams: streams.into_iter().map(|(_, it)| it).collect(), next_index: 0 }
    }

    /// Indices must rise. The first cases are each target's plain life.
    pub fn case(&mut self, index: u64, choices: &mut Choices) -> Option<Case<Step>> {
        let mut swept = None;
        for slot in self.next_index..=index {
            let is_random = slot >= SWEEP_ONLY_CASES && slot % 4 == 0;
            swept = if is_random { None } else { self.sweep() };
        }
        self.next_index = index + 1;
        swept.or_else(|| Some(choices.pick(self.targets)?.random(choices))).map(Case::new)
    }

    /// Whether every single variation has been given.
    pub fn is_swept(&self) -> bool {
        self.streams.is_empty()
    }

    fn sweep(&mut self) -> Option<Vec<Step>> {
        loop {
            let mut stream = self.streams.pop_front()?;
            if let Some(steps) = stream.next() {
                self.streams.push_back(stream);
                return Some(steps);
            }
        }
    }
}
