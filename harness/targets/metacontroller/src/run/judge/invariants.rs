//! The user's invariants, once the hook has settled.

use super::patience::lasting;
use crate::checks::INVARIANT;
use crate::run::context::{Context, Halt};
use crate::run::settle::settle;
use crate::run::sync::Syncer;

/// Heals the faults, and judges the state that the hook then settles in. A case may go on from it.
pub(super) fn conclude(context: &mut Context, syncer: &mut Syncer) -> Result<(), Halt> {
    if context.monitor.is_none() {
        return Ok(());
    }
    context.client.supervisor.upstreams().inject(None);
    if context.cluster.heal_faults() | std::mem::take(&mut context.has_upstream_fault) {
        context.recorder.note("cluster", "the faults heal");
        settle(context, syncer)?;
    }
    if context.cluster.parent().is_none() {
        context.cluster.run_out();
    }
    let is_broken = |context: &Context| {
        let results = context.monitor.clone()?.conclude(&context.cluster.api.server);
        (can_be_judged(context) && results.iter().any(|it| it.problem.is_some())).then_some(())
    };
    lasting(context, syncer, INVARIANT.info.name, is_broken)?;
    if can_be_judged(context)
        && let Some(monitor) = &mut context.monitor
    {
        let results = monitor.conclude(&context.cluster.api.server);
        monitor.reopen();
        context.recorder.invariants(results);
    }
    Ok(())
}

/// A hook can mend nothing for a parent that it declines, nor a child that it is not shown. And one
/// of its own annotations may have asked it to leave the parent alone.
fn can_be_judged(context: &Context) -> bool {
    if context.changes.has_program_key {
        return false;
    }
    let cluster = &context.cluster;
    cluster.parent().is_none()
        || context.answer.as_ref().is_some_and(|it| it.is_applied)
            && cluster.owned().len() == cluster.observed().len()
}
