//! Creating each sample parent once, to learn what there is to disturb.

use crate::cases::Lifecycle;
use crate::input::Manifests;
use crate::object::{LAST_APPLIED, editable, identity_of, title_of};
use crate::protocol::DECORATOR;
use crate::run::{HookSubject, Summary};
use crate::step::{Change, Step};
use crashloop_apiserver::{Phase, WorkloadFault};
use crashloop_core::{Search, Trouble};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Kind, Mutator, Path, Schema, Stage};
use crashloop_program::CleanRun;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

const STATUS_EDITS_MAX: usize = 100;
const SPEC_REMOVALS_MAX: usize = 30;

/// What creating one sample parent showed.
pub(crate) struct Profile<'a> {
    pub lifecycle: Lifecycle<'a>,
    /// What can happen to its children.
    pub child_changes: Vec<Step>,
    /// What can be missing from its status.
    pub status_changes: Vec<Step>,
    /// The faults that its workloads can have.
    pub workload_faults: BTreeSet<WorkloadFault>,
    /// The objects that its customize hook selects.
    pub related: Vec<Mutator>,
    /// Why the run cannot pass, if the hook declines the sample.
    pub refusal: Option<String>,
    pub has_timed_out: bool,
    pub has_accepted_response: bool,
    /// The children that it ends up with.
    pub children: Vec<Value>,
}

pub(crate) fn calibrate<'a>(
    manifests: &'a Manifests,
    subject: &mut HookSubject,
    search: &Search,
) -> Result<Vec<Profile<'a>>, Trouble> {
    let mut profiles = Vec::new();
    for (position, parent) in &manifests.parents {
        let declaration = &manifests.declarations[*position];
        let lifecycle = Lifecycle { declaration, parent };
        let summary = subject.run_unjudged(&[lifecycle.create()], |check| !search.skips(check))?;
        let name = declaration.name();
        let title = title_of(parent.sample());
        let mut refusal = None;
        if !summary.has_accepted_response {
            let describe = |how| format!("{name} declines the sample {title}, with {how}");
            refusal = summary.refusal.as_ref().map(describe);
        } else if declaration.customize.is_some() && summary.related.is_empty() {
            let note =
                format!("{name} finds nothing related to {title}; give such objects with -f");
            search.notes.note(note);
        }
        profiles.push(Profile {
            lifecycle,
            child_changes: child_changes(lifecycle, &summary),
            status_changes: status_changes(lifecycle, &summary.status),
            workload_faults: summary.workload_faults.clone(),
            related: related(manifests, &summary),
            refusal,
            has_timed_out: summary.has_timed_out,
            has_accepted_response: summary.has_accepted_response,
            children: summary.children.iter().map(|child| child.to_value()).collect(),
        });
    }
    Ok(profiles)
}

/// What tells whether the hook does the same in a sandbox and outside.
pub(crate) fn clean_run(subject: &HookSubject, profiles: &[Profile]) -> CleanRun {
    let supervisor = &subject.client.supervisor;
    let children = profiles.iter().flat_map(|profile| &profile.children).map(|child| {
        let mut content = child.clone();
        content.remove("metadata");
        (title_of(child), CleanRun::result_of(&content))
    });
    CleanRun {
        is_healthy: profiles.iter().all(|profile| profile.has_accepted_response),
        has_hung: supervisor.down_reason().is_some() || profiles.iter().any(|it| it.has_timed_out),
        needs_sandbox: false,
        results: children.collect(),
    }
}

fn child_changes(lifecycle: Lifecycle, summary: &Summary) -> Vec<Step> {
    let declaration = lifecycle.declaration;
    let mut by_kind: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    for child in &summary.children {
        by_kind.entry(child["kind"].text()).or_default().push(child);
    }
    let mut steps = Vec::new();
    for (kind, children) in by_kind {
        for (nth, child) in children.iter().enumerate() {
            // The first two and the last stand for all of their kind.
            if nth >= 2 && nth + 1 < children.len() {
                continue;
            }
            let Some(rule) = declaration.child_rule(child) else { continue };
            let mut changes = changes(&rule.kind, child);
            if declaration.reads_selector() {
                changes.push(Change::GainsTwin);
            }
            let step = |change| Step::Child { kind: kind.to_owned(), nth, change };
            steps.extend(changes.into_iter().map(step));
        }
    }
    steps
}

/// What can happen to `child`. The status of a built-in kind is only ever its controller's.
fn changes(kind: &Kind, child: &Value) -> Vec<Change> {
    let mut changes = vec![Change::Vanishes, Change::Lingers];
    // The kubelet's stand-in keeps a Pod running unless it is a Job's.
    if kind.is("v1", "Pod") && child["spec"]["restartPolicy"] != "Always" {
        changes.push(Change::Enters(Phase::Succeeded));
    }
    if kind.is("v1", "Pod") && child["spec"]["restartPolicy"] == "Never" {
        changes.push(Change::Enters(Phase::Failed));
    }
    changes.extend(tampering(child).map(|edit| Change::Edited(vec![edit])));
    for map in ["metadata.labels", "metadata.annotations", "data"].map(Path::from) {
        for (key, _) in map.get(child).unwrap_or(&Value::Null).entries() {
            if ![LAST_APPLIED, DECORATOR].contains(&key.as_str()) {
                changes.push(Change::Edited(vec![Edit::Remove { path: map.key(key) }]));
            }
        }
    }
    changes.extend(spec_removals(kind, child).into_iter().map(|it| Change::Edited(vec![it])));
    if !kind.is_builtin()
        && let Ok(mutator) = Mutator::new(kind, editable(child), Stage::Stored)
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

/// What someone might edit by hand: an image, or a setting.
fn tampering(child: &Value) -> Option<Edit> {
    let images = ["spec.template.spec.containers[0].image", "spec.containers[0].image"];
    let settings = child["data"].entries().filter(|_| child["kind"] == "ConfigMap");
    let settings = settings.map(|(key, _)| Path::from("data").key(key));
    images.map(Path::from).into_iter().chain(settings).find_map(|path| {
        let value = format!("{}-edited", path.get(child)?.as_str()?).into();
        Some(Edit::Set { path, value })
    })
}

/// The optional fields of a spec that the hook has set, and that an earlier release need not have.
fn spec_removals(kind: &Kind, child: &Value) -> Vec<Edit> {
    let desired = child["metadata"]["annotations"][LAST_APPLIED].text();
    let desired: Value = desired.parse().unwrap_or_default();
    let is_allowed = |edit: &Edit| {
        let mut new = child.clone();
        edit.apply(&mut new);
        kind.default(&mut new);
        new != *child && kind.validate(&new, Some(child)).is_empty()
    };
    let mut edits = Vec::new();
    removals(&desired["spec"], kind.schema().field("spec"), &"spec".into(), &mut edits);
    edits.into_iter().filter(is_allowed).take(SPEC_REMOVALS_MAX).collect()
}

/// A restore from a backup drops the whole status. Single fields go only if the schema names them.
fn status_changes(lifecycle: Lifecycle, status: &Value) -> Vec<Step> {
    let rule = lifecycle.declaration.parent_rule(lifecycle.parent.sample());
    let Some(kind) = rule.map(|it| &it.kind) else { return Vec::new() };
    if !lifecycle.declaration.is_composite || kind.is_builtin() || status.is_null() {
        return Vec::new();
    }
    let mut edits = vec![Edit::Remove { path: "status".into() }];
    removals(status, kind.schema().field("status"), &"status".into(), &mut edits);
    edits.into_iter().take(STATUS_EDITS_MAX).map(|edit| Step::Status(vec![edit])).collect()
}

/// The removal of each field within `value` that `schema` names. A list's first item stands for all.
fn removals(value: &Value, schema: Option<&Schema>, path: &Path, into: &mut Vec<Edit>) {
    let Some(schema) = schema else { return };
    for (key, field) in schema.properties().filter(|(key, _)| value.has(key)) {
        into.push(Edit::Remove { path: path.key(key) });
        removals(&value[key], Some(field), &path.key(key), into);
    }
    if let Some(first) = value.items().first() {
        removals(first, schema.items(), &path.index(0), into);
    }
}

fn related(manifests: &Manifests, summary: &Summary) -> Vec<Mutator> {
    let selected = manifests.objects.iter().filter(|it| summary.related.contains(&identity_of(it)));
    let mutators = selected.filter_map(|object| {
        let kind = manifests.catalog.kind_of(object)?;
        let mutator = Mutator::new(kind, object.clone(), Stage::Stored).ok()?;
        let mutator = mutator.keeping("metadata.name");
        Some(if kind.is_builtin() { mutator.keeping("status") } else { mutator })
    });
    mutators.collect()
}
