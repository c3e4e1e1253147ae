//! `honest-status`: what the parent's status says, beside the state of its workloads.

use super::patience::{lasting, record};
use super::reference::{fresh, fresh_with};
use crate::checks::{
    Ailment, HONEST_STATUS, ailment, claims, explains, is_behind, is_serving, timeless,
};
use crate::fact::Problem;
use crate::object::title_of;
use crate::run::context::{Context, Halt};
use crate::run::sync::Syncer;
use crashloop_apiserver::WorkloadFault;
use crashloop_manifest::json::Json;
use serde_json::Value;

pub(super) fn judge(
    context: &mut Context,
    syncer: &mut Syncer,
    parent: &Value,
) -> Result<(), Halt> {
    let check = HONEST_STATUS.info.name;
    let Some(answer) = context.answer.as_ref().filter(|it| it.is_applied) else { return Ok(()) };
    // A decorator need not have a status of its own.
    if !context.recorder.history.has_check(check) || answer.report["status"].is_null() {
        return Ok(());
    }
    // One of the hook's own annotations may have paused it.
    if context.changes.has_program_key {
        return Ok(());
    }
    let has_failed_job = answer.has_failed_job;
    let is_ailing = context.cluster.is_struck() && context.cluster.has_ailing_child();
    let suspect = if is_ailing { false_claim } else { lag };
    let mut problem = None;
    if is_ailing && has_failed_job {
        problem = hidden_failure(context, syncer, parent)?;
    }
    if problem.is_none()
        && context.answer.as_ref().and_then(|it| suspect(context, &it.report)).is_some()
    {
        let Some(healthy) = fresh(context, parent)? else { return Ok(()) };
        problem = lasting(context, syncer, check, |context| {
            let report = &context.answer.as_ref()?.report;
            suspect(context, report).filter(|_| !explains(report, &healthy.report))
        })?;
    }
    if is_ailing || problem.is_some() || has_followed_an_edit(context) {
        record(context, check, problem);
    }
    Ok(())
}

fn ailing<'a>(context: &'a Context) -> impl Iterator<Item = (&'a Value, Ailment)> {
    context.cluster.owned().into_iter().filter_map(|(_, it)| Some((&**it, ailment(it)?)))
}

fn false_claim(context: &Context, report: &Value) -> Option<Problem> {
    let (_, parent) = context.cluster.parent()?;
    // While any Pod serves, Available may well be true.
    let is_available = context.cluster.owned().iter().any(|(_, it)| is_serving(it));
    let words = if is_available { &["Ready"][..] } else { &["Ready", "Available"] };
    let generation = &parent["metadata"]["generation"];
    let word = words.iter().find(|word| claims(&report["status"], word, generation))?;
    ailing(context).find_map(|(child, ailment)| {
        let (kind, title) = (child["kind"].text(), title_of(child));
        let words = match ailment {
            Ailment::Down if kind == "Pod" => format!("reports {word} while {title} is not ready"),
            Ailment::Down => format!("reports {word} while {title} has no ready Pod"),
            Ailment::Stuck => format!("reports {word} while the rollout of {title} is stuck"),
            Ailment::Failed => return None,
        };
        Some(Problem { cause: format!("an unhealthy {kind}"), words })
    })
}

/// A failure shows in the status if that differs from when the Job succeeds, and from when it runs.
fn hidden_failure(
    context: &mut Context,
    syncer: &mut Syncer,
    parent: &Value,
) -> Result<Option<Problem>, Halt> {
    let mut others = Vec::new();
    for (fault, state) in [(None, "has succeeded"), (Some(WorkloadFault::JobHangs), "is running")] {
        // A Job with a deadline fails when it hangs.
        let other = fresh_with(context, parent, fault)?.filter(|it| !it.has_failed_job);
        others.extend(other.map(|it| (timeless(&it.report), state)));
    }
    lasting(context, syncer, HONEST_STATUS.info.name, |context| {
        let report = timeless(&context.answer.as_ref()?.report);
        let (_, state) = others.iter().find(|(other, _)| *other == report)?;
        let (job, _) = ailing(context).find(|(_, it)| *it == Ailment::Failed)?;
        let title = title_of(job);
        let words =
            format!("does not show that {title} has failed: the status is as when it {state}");
        Some(Problem { cause: "a failed Job".to_owned(), words })
    })
}

/// The parts of the status whose `observedGeneration` the hook writes. Metacontroller writes that
/// of a composite's status itself, and without a subresource each status makes a new generation.
fn own_generations<'a>(context: &Context, report: &'a Value) -> Vec<&'a Value> {
    let is_composite = context.cluster.declaration.is_composite;
    if !is_composite && context.cluster.parent().is_none_or(|(kind, _)| !kind.has_status) {
        return Vec::new();
    }
    let status = &report["status"];
    let conditions = status["conditions"].items().iter();
    let summaries = conditions.filter(|it| it["type"] == "Ready" || it["type"] == "Available");
    let parts = summaries.chain((!is_composite).then_some(status));
    parts.filter(|it| it.has("observedGeneration")).collect()
}

fn lag(context: &Context, report: &Value) -> Option<Problem> {
    let (_, parent) = context.cluster.parent()?;
    let generation = &parent["metadata"]["generation"];
    let parts = own_generations(context, report);
    let part =
        parts.iter().find(|it| context.cluster.faults.is_empty() && is_behind(it, generation))?;
    let words = format!(
        "leaves an observedGeneration at {} when the parent is at {generation}",
        part["observedGeneration"]
    );
    Some(Problem { cause: "observedGeneration lags".to_owned(), words })
}

fn has_followed_an_edit(context: &Context) -> bool {
    context.cluster.parent().is_some_and(|(_, parent)| parent["metadata"]["generation"] != 1)
        && context
            .answer
            .as_ref()
            .is_some_and(|it| !own_generations(context, &it.report).is_empty())
}
