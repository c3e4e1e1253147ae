//! Creating each sample parent once, to learn what there is to disturb.

use crate::cases::Lifecycle;
use crate::input::Manifests;
use crate::object::{LAST_APPLIED, editable, identity_of, title_of};
use crate::protocol::DECORATOR;
use crate::run::{HookSubject, Summary};
use crate::step::{Change, Step};
use crashloop_apiserver::Phase;
use crashloop_core::{Search, Trouble};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Kind, Mutator, Path, Stage};
use crashloop_program::CleanRun;
use serde_json::Value;
use std::collections::BTreeMap;

const STATUS_EDITS_MAX: usize = 100;

/// What creating one sample parent showed.
pub(crate) struct Profile<'a> {
    pub lifecycle: Lifecycle<'a>,
    /// What can happen to its children.
    pub child_changes: Vec<Step>,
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
        (title_of(child), content.to_string())
    });
    CleanRun {
        is_healthy: profiles.iter().all(|profile| profile.has_accepted_response),
        has_hung: supervisor.down_reason().is_some() || profiles.iter().any(|it| it.has_timed_out),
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

/// What can happen to `child`. The status of a built-in kind is only ever that of a phase.
fn changes(kind: &Kind, child: &Value) -> Vec<Change> {
    let mut changes = vec![Change::Vanishes, Change::Lingers];
    if kind.is_builtin() && kind.has_status {
        changes.extend([Phase::Failed, Phase::Succeeded, Phase::Starting].map(Change::Enters));
    }
    for map in ["metadata.labels", "metadata.annotations", "data"].map(Path::from) {
        for (key, _) in map.get(child).unwrap_or(&Value::Null).entries() {
            if ![LAST_APPLIED, DECORATOR].contains(&key.as_str()) {
                changes.push(Change::Edited(vec![Edit::Remove { path: map.key(key) }]));
            }
        }
    }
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
