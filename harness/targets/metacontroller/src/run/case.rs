//! One case: take a step, sync until nothing changes, and take the next.

use super::context::{Context, Halt};
use super::finalize::FinalizeWait;
use super::steps::Steps;
use super::sync::Syncer;
use crate::checks::{Churn, SETTLES, may_explain_repeats};
use crate::fact::Fact;
use crate::protocol::{BadValue, Excuse};
use crate::step::Step;
use crate::write::{Verb, Write};

pub(super) fn run_steps(context: &mut Context, steps: &[Step]) -> Result<(), Halt> {
    let mut taker = Steps::default();
    let mut syncer = Syncer::default();
    let mut is_hurried = false;
    for (index, step) in steps.iter().enumerate() {
        context.recorder.is_repeating = false;
        context.recorder.fact("case", Fact::Stepped);
        if matches!(step, Step::Hurry) {
            is_hurried = true;
        } else if taker.take(context, step) {
            if is_hurried && index + 1 < steps.len() {
                syncer.sync(context)?;
            } else {
                settle(context, &mut syncer)?;
            }
            is_hurried = false;
        }
    }
    Ok(())
}

/// Syncs, and lets the cluster move on, until neither changes anything.
fn settle(context: &mut Context, syncer: &mut Syncer) -> Result<(), Halt> {
    // This only says when to stop. `settles` counts the writes in the history for itself.
    let mut churn = Churn::default();
    let mut finalize = FinalizeWait::default();
    loop {
        let sync = syncer.sync(context)?;
        let endless = churn.observe(&sync.writes);
        if let Some(reason) = endless.and_then(|write| excuse_for_loop(context, write)) {
            context.recorder.history.tag(reason);
            let excused = Fact::Excused { check: SETTLES.name, reason: reason.to_owned() };
            context.recorder.fact("cluster", excused);
            return Err(Halt::Over);
        }
        context.recorder.fact("cluster", Fact::Synced(context.site(sync.role)));
        if endless.is_some() {
            context.recorder.is_repeating = false;
            context.recorder.note("cluster", "and so on, without end");
            return context.end_unless_skipped(SETTLES.name);
        }
        finalize.observe(&sync.writes);
        context.recorder.is_repeating = churn.is_repetitive() || finalize.is_polling();

        // The garbage collector does not wait for a hook to go quiet.
        let is_being_collected = churn.is_repetitive()
            && context.cluster.parent().is_some_and(|(_, parent)| parent.is_terminating());
        if sync.causes_another && !is_being_collected {
            continue;
        }
        let has_cluster_moved = context.recorder.news(context.cluster.advance());
        if has_cluster_moved || sync.causes_another || finalize.resync(context, &sync)? {
            continue;
        }
        if sync.result.is_accepted() {
            context.recorder.fact("cluster", Fact::Settled);
        }
        return Ok(());
    }
}

/// Why the hook is not to blame for a write that comes again and again, if a changed input is.
fn excuse_for_loop(context: &Context, write: &Write) -> Option<&'static str> {
    if write.verb == Verb::Replace {
        let field = write.field.clone().unwrap_or_default().to_string();
        let dropped = Excuse::PassedOn(vec![BadValue::set(&field, &write.desired)]);
        let is_excused = context.changes.excuses(&dropped);
        return is_excused.then_some("the hook passes on a value that the API server drops");
    }
    let may_end = !write.is_parent && context.changes.sets_a_number(may_explain_repeats);
    may_end.then_some("cut short: a large number is approached step by step")
}
