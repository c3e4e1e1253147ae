//! The invariants over one run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use crashloop_manifest::json::Json;
use crashloop_manifest::{Invariant, Kind, Ruling};
use serde_json::Value;

use super::record::InvariantRecord;
use crate::{ApiServer, Object, is_default_object};

/// The objects of some resources at one revision, by the name of the resource.
pub(super) type State = BTreeMap<String, Vec<Object>>;

/// What came of one invariant in one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvariantResult {
    /// The invariant's name.
    pub name: String,
    /// `None` if it held.
    pub problem: Option<String>,
}

/// Gives at most one result for each invariant: when the subject breaks it, or at the end.
#[derive(Clone, Debug)]
pub struct InvariantMonitor {
    all: Vec<Invariant>,
    /// The uids of the objects that no invariant is shown.
    hidden: BTreeSet<String>,
    /// Those that have no result yet.
    open: Vec<Invariant>,
    /// What the writes of the last review broke.
    just_broken: Vec<InvariantResult>,
    record: InvariantRecord,
}

impl InvariantMonitor {
    /// For one run.
    pub fn new(invariants: &[Invariant]) -> Self {
        Self {
            all: invariants.to_vec(),
            hidden: BTreeSet::new(),
            open: invariants.to_vec(),
            just_broken: Vec::new(),
            record: InvariantRecord::new(invariants),
        }
    }

    /// Shows the invariants none of `objects`.
    #[must_use]
    pub fn without<'a>(mut self, objects: impl Iterator<Item = &'a Object>) -> Self {
        self.hidden.extend(objects.map(|it| it.uid().to_owned()));
        self
    }

    /// For a run that goes on after it was concluded. Each invariant may give one more result.
    pub fn reopen(&mut self) {
        self.open.clone_from(&self.all);
    }

    /// Finds what the writes that made `revisions` broke, taken as one.
    pub fn review(&mut self, server: &ApiServer, revisions: RangeInclusive<u64>) {
        self.just_broken.clear();
        let (before, after) = (revisions.start().saturating_sub(1), *revisions.end());
        if self.open.is_empty() || before < server.store.compacted() {
            return;
        }
        let changes = server.changes_since(before).take_while(|it| it.revision <= after);
        let written = Vec::from_iter(changes.map(|it| it.object.key().resource.as_str()));
        let kinds = self.kinds_affected_by(&written);
        let [before, after] = [before, after].map(|it| self.state_of(server, &kinds, it));
        self.review_between(&written, &before, &after);
    }

    /// What the writes of the last review broke, now that they are known to be the subject's.
    pub fn blame(&mut self) -> Vec<InvariantResult> {
        let broken = std::mem::take(&mut self.just_broken);
        self.open.retain(|invariant| broken.iter().all(|it| it.name != invariant.name()));
        broken
    }

    /// Judges the state in which the subject has settled.
    pub fn conclude(&mut self, server: &ApiServer) -> Vec<InvariantResult> {
        self.conclude_in(&self.state_of(server, &self.kinds(), server.revision()))
    }

    /// How far the invariants could be evaluated.
    pub fn record(&self) -> &InvariantRecord {
        &self.record
    }

    pub(super) fn kinds(&self) -> Vec<Kind> {
        distinct_kinds(self.open.iter())
    }

    /// The kinds of the invariants that writes to these resources could break.
    pub(super) fn kinds_affected_by(&self, written: &[&str]) -> Vec<Kind> {
        distinct_kinds(self.open.iter().filter(|it| is_affected(it, written)))
    }

    /// The two states differ only by writes to these resources.
    pub(super) fn review_between(&mut self, written: &[&str], before: &State, after: &State) {
        let review = |invariant: &Invariant| {
            let broken = judge(invariant, after, false, &mut self.record);
            broken.first()?;
            let earlier = judge(invariant, before, false, &mut self.record);
            let is_new = |(uid, _): &(String, _)| earlier.iter().all(|(it, _)| it != uid);
            let (_, problem) = broken.into_iter().find(is_new)?;
            Some(InvariantResult { name: invariant.name().into(), problem: Some(problem) })
        };
        let affected = self.open.iter().filter(|it| is_affected(it, written));
        self.just_broken = affected.filter_map(review).collect();
    }

    pub(super) fn conclude_in(&mut self, state: &State) -> Vec<InvariantResult> {
        let conclude = |invariant: Invariant| {
            let broken = judge(&invariant, state, true, &mut self.record).into_iter().next();
            let (name, problem) = (invariant.name().to_owned(), broken.map(|(_, it)| it));
            self.record.is_decided(&name).then_some(InvariantResult { name, problem })
        };
        self.open.drain(..).filter_map(conclude).collect()
    }

    fn state_of(&self, server: &ApiServer, kinds: &[Kind], revision: u64) -> State {
        let list = |resource: String| {
            let objects = server.store.list_at(&resource, "", "", revision);
            (resource, objects.filter(|it| !self.hidden.contains(it.uid())).cloned().collect())
        };
        kinds.iter().map(resource_of).map(list).collect()
    }

    /// Gives up on the end state, which could not be read.
    pub(super) fn abandon(&mut self, cause: &str) {
        for invariant in self.open.drain(..) {
            self.record.add(invariant.name(), &Ruling::Faulty(cause.to_owned()), true);
        }
    }
}

/// The uid of each object of which `invariant` is false, and the problem in words.
fn judge(
    invariant: &Invariant,
    state: &State,
    is_end: bool,
    record: &mut InvariantRecord,
) -> Vec<(String, String)> {
    let list = |kind| {
        let objects = state.get(&resource_of(kind)).into_iter().flatten();
        objects.map(|it| &**it).filter(|it| !belongs_to_cluster(it)).collect()
    };
    let lists: Vec<Vec<&Value>> = invariant.kinds().iter().map(list).collect();
    let mut broken = Vec::new();
    for (object, ruling) in invariant.evaluate(&lists) {
        let ruling = match ruling {
            Ruling::Holds if lists.iter().all(Vec::is_empty) => continue,
            // The subject has had its time to write that field.
            Ruling::Absent(error) if !invariant.is_always() => Ruling::Broken(error),
            ruling => ruling,
        };
        record.add(invariant.name(), &ruling, is_end);
        if let Ruling::Broken(message) = ruling {
            let uid = object.map_or("", |it| it["metadata"]["uid"].text()).to_owned();
            let title = object.map(|it| format!("{}: ", title_of(it))).unwrap_or_default();
            broken.push((uid, title + &message));
        }
    }
    broken
}

fn title_of(object: &Value) -> String {
    let (kind, name) = (object["kind"].text(), object["metadata"]["name"].text());
    match object["metadata"]["namespace"].text() {
        "" => format!("{kind} {name}"),
        namespace => format!("{kind} {namespace}/{name}"),
    }
}

/// What every cluster holds would break a rule such as "each ConfigMap has an owner".
fn belongs_to_cluster(object: &Value) -> bool {
    let managers = object["metadata"]["managedFields"].items();
    let is_servers = managers.iter().any(|it| it["manager"] == "kube-apiserver");
    match object["kind"].text() {
        "Node" | "Namespace" | "CustomResourceDefinition" => false,
        _ => is_servers || is_default_object(object),
    }
}

fn is_affected(invariant: &Invariant, written: &[&str]) -> bool {
    invariant.is_always() && invariant.kinds().iter().any(|it| written.contains(&&*resource_of(it)))
}

fn distinct_kinds<'a>(invariants: impl Iterator<Item = &'a Invariant>) -> Vec<Kind> {
    let kinds = invariants.flat_map(Invariant::kinds).map(|it| (resource_of(it), it));
    BTreeMap::from_iter(kinds).into_values().cloned().collect()
}

pub(super) fn resource_of(kind: &Kind) -> String {
    match kind.group.as_str() {
        "" => kind.plural.clone(),
        group => format!("{}.{group}", kind.plural),
    }
}
