//! `no-crosstalk`: a second parent comes and goes.

use super::patience::record;
use super::reference::fresh;
use crate::answer::{Answer, Contents};
use crate::checks::{NO_CROSSTALK, Staleness, clash, explains, leak, stale};
use crate::fact::Problem;
use crate::input::stage;
use crate::object::{name_of, namespace_of, without_indices};
use crate::run::api::key_of;
use crate::run::context::{Context, Halt};
use crate::run::settle::settle;
use crate::run::sync::Syncer;
use crashloop_manifest::Mutant;
use crashloop_manifest::json::{Json, each_string};
use serde_json::Value;

pub(super) fn meet(
    context: &mut Context,
    syncer: &mut Syncer,
    mutant: &Mutant,
) -> Result<(), Halt> {
    let check = NO_CROSSTALK.info.name;
    let declaration = context.cluster.declaration;
    let Some((kind, first)) = context.cluster.parent() else { return Ok(()) };
    let Some(alone) = context.answer.clone().filter(|it| it.is_applied) else { return Ok(()) };
    let stage = stage(declaration, kind);
    let Ok(second) = kind.admit(mutant.value(), stage) else { return Ok(()) };
    let key = key_of(kind, &second);
    if !context.recorder.history.has_check(check) || key == *first.key() {
        return Ok(());
    }

    let mut other = context.cluster.take_parent();
    if context.cluster.create_parent(kind, second.clone(), stage).is_err() {
        context.cluster.swap_parent(&mut other);
        return Ok(());
    }
    context.changes.add(&mutant.sample, &mutant.edits);
    context.recorder.note("case", format_args!("a second parent is created: {key}"));
    context.recorder.history.tag("a second parent is created");
    let mut second_syncer = Syncer::default();
    settle(context, &mut second_syncer)?;
    let mut problem = match context.answer.clone() {
        Some(beside) if !explains(&beside.report, &alone.report) => {
            match clash((&first, &alone), (&second, &beside)) {
                None => inherited(context, (&first, &alone), (&second, &beside))?,
                clash => clash,
            }
        }
        _ => None,
    };

    for event in ["is created", "is deleted"] {
        context.cluster.swap_parent(&mut other);
        context.recorder.note("case", "the first parent is synced again");
        settle(context, syncer)?;
        let now = context.answer.as_ref().filter(|it| !explains(&it.report, &alone.report));
        problem = problem.or_else(|| leak(&alone, now?, (&first, &second), event));
        if event == "is created" {
            context.cluster.swap_parent(&mut other);
            context.recorder.note("case", "the second parent is deleted");
            context.cluster.api.delete(kind, &key, false);
            settle(context, &mut second_syncer)?;
            context.cluster.run_out();
        }
    }
    record(context, check, problem);
    Ok(())
}

/// What the second parent has from the first, which has the same name in another namespace.
///
/// A hook that keeps things by name would mix up a new parent of that name too. So the parents to
/// compare with get names that it has never seen.
fn inherited(
    context: &mut Context,
    (first, alone): (&Value, &Answer),
    (second, beside): (&Value, &Answer),
) -> Result<Option<Problem>, Halt> {
    let name = name_of(second);
    // What is related to a parent may depend on its name.
    if name != name_of(first) || first["spec"] == second["spec"] || !beside.related.is_empty() {
        return Ok(None);
    }
    let mut references = Vec::new();
    let mut found = None;
    for letter in ['a', 'b'] {
        let unique: String = first["metadata"]["uid"].text().chars().take(6).collect();
        let new_name = format!("{letter}{unique}-{name}");
        let mut renamed = second.clone();
        renamed.slot("metadata").set("name", new_name.as_str());
        let Some(new) = fresh(context, &renamed)? else { return Ok(None) };
        references.push(with_name_replaced(new.contents(), &new_name, name));
        let all = stale(&beside.contents(), &[alone.contents()], &references);
        found = all.into_iter().find_map(|it| {
            let Staleness::Field(path) = &it.what else { return None };
            let words = format!(
                "gives {} in {} the {path} that belongs to the parent of that name in {}",
                it.child,
                namespace_of(second),
                namespace_of(first)
            );
            Some(Problem { cause: format!("{} of the {}", without_indices(path), it.kind), words })
        });
        if found.is_none() {
            break;
        }
    }
    Ok(found)
}

fn with_name_replaced(contents: Contents, old: &str, new: &str) -> Contents {
    let replace = |(key, mut child): (String, Value)| {
        each_string(&mut child, &mut |text| *text = text.replace(old, new));
        (key.replace(old, new), child)
    };
    contents.into_iter().map(replace).collect()
}
