//! Whether a mutated object is what keeps a healthy one from being handled.

use std::collections::BTreeSet;

use crashloop_core::{Case, Trouble};
use crashloop_manifest::Mutant;

use crate::fault_free::{FaultFreeRuns, workload};
use crate::{CaseRunner, Fact, ObjectName, Run, Snapshot, Step, Wait, When};

/// The [`Fact::Neglected`] for `run`, if it has healthy objects beside mutated ones of their kind.
pub(super) fn neglected(
    fault_free: &mut FaultFreeRuns,
    runner: &mut impl CaseRunner,
    case: &Case<Step>,
    run: &Run,
    wait: Wait,
) -> Result<Option<Fact>, Trouble> {
    let Some(end) = run.end(fault_free.allows_stuck) else { return Ok(None) };
    let mut suspects = healthy_beside_mutated(run, end);
    if suspects.is_empty() {
        return Ok(None);
    }
    suspects.retain(|name| end.has_handled(name) == Some(false));
    if suspects.is_empty() {
        return Ok(Some(Fact::Neglected(Vec::new())));
    }

    // Mutated objects of other kinds stay: the healthy ones may rightly depend on them.
    let kinds: BTreeSet<String> = suspects.iter().map(|name| name.kind.clone()).collect();
    let cured = without_mutations(workload(case, run), &kinds);
    let Some(end) = fault_free.end_of(runner, &cured, 0, wait)? else { return Ok(None) };
    keep_handled(&mut suspects, &end);

    // That run also lacked the faults and the races, either of which may be the cause instead.
    let is_disturbed = case.steps.iter().any(is_fault_or_race);
    if is_disturbed && !suspects.is_empty() {
        // A correct controller may first see an object when what it needs is gone or taken.
        let reordered = with_last(cured, &suspects);
        let Some(end) = fault_free.end_of(runner, &reordered, 0, wait)? else { return Ok(None) };
        keep_handled(&mut suspects, &end);
    }
    if is_disturbed && !suspects.is_empty() {
        // An object that a fault alone leaves unhandled is a matter for `same-end-state`.
        let steps = without_mutations(case.steps.clone(), &kinds);
        let again = runner.run(&Case { steps, schedule: case.schedule.clone() }, wait, false)?;
        let Some(end) = again.end(fault_free.allows_stuck) else { return Ok(None) };
        keep_handled(&mut suspects, end);
    }
    Ok(Some(Fact::Neglected(suspects.into_iter().collect())))
}

/// The objects that remain at the `end`, were never mutated, and share their kind with one that was.
fn healthy_beside_mutated(run: &Run, end: &Snapshot) -> BTreeSet<ObjectName> {
    let objects = |mutated: bool| -> BTreeSet<&ObjectName> {
        let changes = run.changes().filter(|change| change.mutation.is_some() == mutated);
        changes.map(|change| &change.object).collect()
    };
    let mutated = objects(true);
    let kinds: BTreeSet<&str> = mutated.iter().map(|name| name.kind.as_str()).collect();
    let mut healthy = &objects(false) - &mutated;
    healthy.retain(|name| kinds.contains(name.kind.as_str()) && end.has_handled(name).is_some());
    healthy.into_iter().cloned().collect()
}

fn is_fault_or_race(step: &Step) -> bool {
    match step {
        Step::Fault { .. } | Step::Outage { .. } | Step::Disturb { .. } => true,
        Step::Apply { when, .. } | Step::Delete { when, .. } => *when != When::AtRest,
    }
}

fn keep_handled(suspects: &mut BTreeSet<ObjectName>, end: &Snapshot) {
    suspects.retain(|name| end.has_handled(name) == Some(true));
}

fn without_mutations(mut steps: Vec<Step>, kinds: &BTreeSet<String>) -> Vec<Step> {
    for step in &mut steps {
        if let Step::Apply { object, .. } = step
            && kinds.contains(&ObjectName::of(&object.sample).kind)
        {
            *object = Mutant::unchanged(object.sample.as_ref().clone());
        }
    }
    steps
}

/// The same changes, with those to `objects` after all others.
fn with_last(mut workload: Vec<Step>, objects: &BTreeSet<ObjectName>) -> Vec<Step> {
    workload.sort_by_cached_key(|step| step.target().is_some_and(|name| objects.contains(&name)));
    workload
}
