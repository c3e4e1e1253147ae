//! What each step does to the cluster.

use super::api::Refusal;
use super::context::Context;
use crate::input::stage;
use crate::object::{LAST_APPLIED, editable, name_of, title_of};
use crate::protocol::merge;
use crate::step::{Change, Step};
use crashloop_apiserver::{Object, deletion_grace_seconds, erase_directly};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Kind, Mutant, Stage};
use serde_json::Value;

/// The field manager of a step's writes.
const USER: &str = "kubectl";
/// What keeps a lingering child.
const OTHER_FINALIZER: &str = "example.com/cleanup";

/// Takes the steps of one case.
#[derive(Default)]
pub(super) struct Steps {
    /// The parent as it was last applied.
    pub last_applied: Value,
    /// The child that a step last changed, as it was before.
    pub last_child: Option<Object>,
}

impl Steps {
    /// False if the step changed nothing.
    pub fn take(&mut self, context: &mut Context, step: &Step) -> bool {
        let tag = match step {
            Step::Apply { parent, .. } => self.apply(context, parent),
            Step::Delete { foreground } => delete_parent(context, *foreground),
            Step::Child { kind, nth, change } => {
                self.last_child = change_child(context, kind, *nth, change);
                return self.last_child.is_some();
            }
            Step::Related(object) => edit_related(context, object),
            Step::Unrelate(identity) => {
                let removed = context.cluster.remove_others(|it| it == identity);
                (!removed.is_empty()).then_some("related object is deleted")
            }
            Step::Upstream(fault) => {
                context.client.supervisor.upstreams().inject(Some(fault));
                context.changes.inject(fault);
                context.has_upstream_fault = true;
                context.recorder.note("case", step);
                return true;
            }
            Step::Strike { fault, reach } => {
                context.cluster.strike(*fault, *reach);
                context.recorder.note("case", step);
                context.recorder.history.tag(fault.to_string());
                return true;
            }
            Step::Heal => context.cluster.heal_faults().then_some("the workloads recover"),
            Step::Evict => {
                let evicted = Vec::from_iter(context.cluster.evict_pod());
                context.recorder.news(evicted).then_some("a Pod is evicted")
            }
            Step::Status(edits) => edit_status(context, edits),
            Step::DeleteNamespace => {
                context.cluster.delete_namespace().then_some("the namespace is deleted")
            }
            // The judge takes the last two.
            Step::Hurry | Step::Compare | Step::Neighbour(_) => None,
        };
        let Some(tag) = tag else { return false };
        context.recorder.note("case", step);
        context.recorder.history.tag(tag);
        true
    }

    fn apply(&mut self, context: &mut Context, mutant: &Mutant) -> Option<&'static str> {
        let cluster = &mut context.cluster;
        let kind = &cluster.declaration.parent_rule(&mutant.sample)?.kind;
        let stage = stage(cluster.declaration, kind);
        let object = kind.admit(mutant.value(), stage).ok()?;
        let tag = if let Some((kind, stored)) = cluster.parent() {
            let new = edited(kind, &editable(&stored), &self.last_applied, &object);
            cluster.api.update(kind, "", &new, USER).ok()??;
            "parent is edited"
        } else if let Err(refusal) = cluster.create_parent(kind, object.clone(), stage) {
            if mutant.edits.is_empty() {
                context.recorder.history.doubt(refused_sample(&object, &refusal));
            }
            return None;
        } else {
            "parent is created"
        };
        self.last_applied = object;
        context.changes.add(&mutant.sample, &mutant.edits);
        Some(tag)
    }
}

fn refused_sample(sample: &Value, refusal: &Refusal) -> String {
    let cause = match refusal {
        Refusal::Invalid(causes) => {
            format!("{} is invalid", causes.first().map_or("it", |cause| &cause.field))
        }
        Refusal::Blocked(message) => message.clone(),
        Refusal::AlreadyExists => "it exists already".to_owned(),
    };
    format!("the API server refuses the sample {}: {cause}", title_of(sample))
}

/// What `kubectl apply` of `new` makes of `stored`, when it had last applied `last`.
fn edited(kind: &Kind, stored: &Value, last: &Value, new: &Value) -> Value {
    // The server adds to the spec of a built-in kind, as a Job's selector, and that must stay.
    let mut edited = if kind.is_builtin() { merge(stored, last, new) } else { new.clone() };
    edited.copy_field("status", stored);
    edited.copy_field("metadata", stored);
    for map in ["labels", "annotations"] {
        let [stored, last, new] = [stored, last, new].map(|object| &object["metadata"][map]);
        edited.slot("metadata").set(map, merge(stored, last, new));
    }
    edited
}

fn delete_parent(context: &mut Context, in_foreground: bool) -> Option<&'static str> {
    let (kind, parent) = context.cluster.parent()?;
    if parent.is_terminating() || !context.cluster.api.delete(kind, parent.key(), in_foreground) {
        return None;
    }
    Some(if in_foreground { "parent is deleted in the foreground" } else { "parent is deleted" })
}

fn edit_status(context: &mut Context, edits: &[Edit]) -> Option<&'static str> {
    let (kind, parent) = context.cluster.parent()?;
    let mut new = editable(&parent);
    edits.iter().for_each(|edit| edit.apply(&mut new));
    let has_subresource = kind.has_status || context.cluster.declaration.is_composite;
    let subresource = if has_subresource { "/status" } else { "" };
    context.cluster.api.update(kind, subresource, &new, USER).ok()??;
    context.changes.add(&parent, edits);
    Some("the parent's status lacks fields")
}

fn edit_related(context: &mut Context, mutant: &Mutant) -> Option<&'static str> {
    let kind = context.cluster.manifests.catalog.kind_of(&mutant.sample)?;
    let object = kind.admit(mutant.value(), Stage::Stored).ok()?;
    if !context.cluster.put_other(kind, object) {
        return None;
    }
    context.changes.add(&mutant.sample, &mutant.edits);
    Some("related object is edited")
}

/// The child as it was, unless nothing changed.
fn change_child(
    context: &mut Context,
    kind_name: &str,
    nth: usize,
    change: &Change,
) -> Option<Object> {
    let mut children = context.cluster.observed();
    children.retain(|(kind, child)| kind.kind == kind_name && !child.is_terminating());
    let (kind, child) = &children[nth.checked_rem(children.len())?];
    if !make_change(context, kind, child, change) {
        return None;
    }
    context.recorder.note("case", format_args!("{} {change}", title_of(child)));
    context.recorder.history.tag(match change {
        Change::Edited(_) => format!("child {kind_name} is edited"),
        _ => format!("child {kind_name} {change}"),
    });
    Some(child.clone())
}

fn make_change(context: &mut Context, kind: &Kind, child: &Object, change: &Change) -> bool {
    let api = &mut context.cluster.api;
    match change {
        Change::Enters(phase) => context.cluster.enter(kind, child, *phase),
        Change::Vanishes => erase_directly(&mut api.server, child.key()).is_some(),
        Change::Lingers => {
            let has_grace_period = kind.is("v1", "Pod") && deletion_grace_seconds(child) > 0;
            if !has_grace_period && !child["metadata"].has("finalizers") {
                api.edit_directly(child.key(), |it| {
                    it.slot("metadata").set("finalizers", [OTHER_FINALIZER]);
                });
            }
            api.delete(kind, child.key(), false)
        }
        Change::Edited(edits) => {
            let mut new = editable(child);
            edits.iter().for_each(|edit| edit.apply(&mut new));
            let is_status = kind.has_status && new["status"] != child["status"];
            let subresource = if is_status { "/status" } else { "" };
            let is_changed = matches!(api.update(kind, subresource, &new, USER), Ok(Some(_)));
            if is_changed {
                context.changes.add(child, edits);
            }
            is_changed
        }
        Change::GainsTwin => {
            // It is made from what the hook asked for, since addresses and the like are not copied.
            let desired = child["metadata"]["annotations"][LAST_APPLIED].text();
            let Ok(mut twin) = serde_json::from_str::<Value>(desired) else { return false };
            let metadata = twin.slot("metadata");
            metadata.set("name", format!("{}-copy", name_of(child)));
            metadata.copy_field("ownerReferences", &child["metadata"]);
            api.create(kind, &twin, USER).is_ok()
        }
    }
}
