//! The cases about what happens in a parent's life: edits, neighbours, and failing workloads.

use crate::calibrate::Profile;
use crate::input::stage;
use crate::object::{name_of, namespace_of};
use crate::step::Step;
use crashloop_apiserver::{Reach, WorkloadFault};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Mutant, Path};
use serde_json::Value;

const EDITS_MAX: usize = 40;
/// How many edits are tried with a neighbour, and with each fault.
const LIKELY_EDITS: usize = 2;
const NEIGHBOUR: &str = "neighbour";

/// Small changes to the sample's spec, such as a user would make. Those whose old value shows in a
/// child come first, and among them those that show in a Pod's template.
pub(super) fn likely_edits(profile: &Profile) -> Vec<Mutant> {
    let life = profile.lifecycle;
    let sample = life.parent.sample();
    let Some(rule) = life.declaration.parent_rule(sample) else { return Vec::new() };
    let mut scalars = Vec::new();
    // A CRD's spec has rules that are not modelled.
    if sample["kind"] != "CustomResourceDefinition" {
        collect_scalars(&sample["spec"], &"spec".into(), &mut scalars);
    }
    scalars.retain(|(path, _)| !path.starts_with(&"spec.selector".into()));
    scalars.sort_by_cached_key(|(path, old)| {
        let is_in = |part: &Value| crate::object::holds(part, &|it| it == *old);
        let is_in_pod =
            |it: &Value| is_in(&it["spec"]["template"]["spec"]) || is_in(&it["spec"]["containers"]);
        let is_label = path.to_string().contains("labels");
        (is_label, !profile.children.iter().any(is_in_pod), !profile.children.iter().any(is_in))
    });
    let edits = scalars.into_iter().filter_map(|(path, old)| {
        let edits = vec![Edit::Set { path, value: next_value(old)? }];
        let mutant = Mutant { sample: sample.clone().into(), edits };
        rule.kind.admit(mutant.value(), stage(life.declaration, &rule.kind)).ok().map(|_| mutant)
    });
    edits.take(EDITS_MAX).collect()
}

fn collect_scalars<'a>(value: &'a Value, path: &Path, into: &mut Vec<(Path, &'a Value)>) {
    if value.is_object() || value.is_array() {
        value.entries().for_each(|(key, it)| collect_scalars(it, &path.key(key), into));
        let items = value.items().iter().enumerate();
        items.for_each(|(index, it)| collect_scalars(it, &path.index(index), into));
    } else {
        into.push((path.clone(), value));
    }
}

fn next_value(old: &Value) -> Option<Value> {
    Some(match old {
        Value::Bool(old) => (!old).into(),
        Value::Number(old) => old.as_i64()?.checked_add(1)?.into(),
        // It would send the hook to another port.
        Value::String(old) if old.contains("://") || old.contains("{upstream:") => return None,
        // A quantity keeps its unit.
        Value::String(old)
            if old.starts_with(|it: char| it.is_ascii_digit()) && !old.contains('.') =>
        {
            format!("1{old}").into()
        }
        Value::String(old) if old.parse::<std::net::IpAddr>().is_ok() => return None,
        Value::String(old) => format!("{old}2").into(),
        _ => return None,
    })
}

/// The edit, and then its undoing, each compared with a new parent.
pub(super) fn there_and_back(profile: &Profile, edit: Mutant) -> Vec<Step> {
    let life = profile.lifecycle;
    vec![life.create(), life.apply(edit), Step::Compare, life.create(), Step::Compare]
}

/// A second parent beside the first, and one of the same name in another namespace.
pub(super) fn neighbours(profile: &Profile, edits: &[Mutant]) -> Vec<Vec<Step>> {
    let life = profile.lifecycle;
    let sample = life.parent.sample();
    let set = |path: &str, value: String| Edit::Set { path: path.into(), value: value.into() };
    let mut all = vec![vec![set("metadata.name", format!("{}-{NEIGHBOUR}", name_of(sample)))]];
    if !namespace_of(sample).is_empty() {
        let moved = [set("metadata.namespace", NEIGHBOUR.to_owned())];
        all.push(moved.to_vec());
        all.extend(edits.iter().take(LIKELY_EDITS).map(|it| [&moved[..], &it.edits].concat()));
    }
    let neighbour = |edits| Step::Neighbour(Mutant { sample: sample.clone().into(), edits });
    all.into_iter().map(|edits| vec![life.create(), neighbour(edits)]).collect()
}

/// The first round, with each fault from the start and one bad rollout, and then the rest.
pub(super) fn workload_faults(profile: &Profile, edits: &[Mutant]) -> [Vec<Vec<Step>>; 2] {
    let life = profile.lifecycle;
    let [mut first, mut rest] = [Vec::new(), Vec::new()];
    for &fault in &profile.workload_faults {
        let strike = |reach| Step::Strike { fault, reach };
        first.push(life.case([strike(Reach::All), life.create(), Step::Heal]));
        let round = if fault == WorkloadFault::Unready { &mut first } else { &mut rest };
        round.push(life.case([life.create(), strike(Reach::All), Step::Heal]));
        // The fault comes with an edit, and lasts until that is undone.
        for edit in edits.iter().take(LIKELY_EDITS) {
            let (bad, undo) = (life.apply(edit.clone()), life.create());
            round.push(vec![life.create(), strike(Reach::NewTemplates), bad, undo, Step::Compare]);
        }
        if life.declaration.finalize.is_some() {
            rest.push(life.case([strike(Reach::All), life.create()]));
        }
    }
    if profile.workload_faults.contains(&WorkloadFault::Unready) {
        first.push(life.case([life.create(), Step::Evict]));
    }
    [first, rest]
}
