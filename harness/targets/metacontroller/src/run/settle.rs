//! Syncing, and letting the cluster move on, until neither changes anything.

use super::context::{Context, Halt};
use super::finalize::FinalizeWait;
use super::sync::Syncer;
use crate::checks::{Churn, SETTLES, may_explain_repeats};
use crate::fact::Fact;
use crate::protocol::{BadValue, Excuse, are_readable};
use crate::write::{Verb, Write};

/// How often the workloads may move on after one step.
const STAGES_MAX: u32 = 400;
/// After this many, the repeats of a write may only follow the Pods, as when one Job follows another.
const STAGES_OF_PACED_LOOP: u32 = 12;

pub(super) fn settle(context: &mut Context, syncer: &mut Syncer) -> Result<(), Halt> {
    // This only says when to stop. `settles` counts the writes in the history for itself.
    let mut churn = Churn::default();
    let mut finalize = FinalizeWait::default();
    let mut stages = 0;
    context.recorder.fact("case", Fact::Stepped);
    loop {
        let sync = syncer.sync(context)?;
        let endless = churn.observe(&sync.writes);
        // A hook may replace a failed child for as long as the fault lasts.
        if endless.is_some() && context.cluster.is_struck() && context.cluster.heal_faults() {
            context.recorder.is_repeating = false;
            context.recorder.note("cluster", "the faults heal");
            return settle(context, syncer);
        }
        if endless.is_some_and(|write| !write.is_parent) && stages >= STAGES_OF_PACED_LOOP {
            return cut_short(context, "cut short: the hook goes on at the pace of its Pods");
        }
        if let Some(reason) = endless.and_then(|write| excuse_for_loop(context, write)) {
            return cut_short(context, reason);
        }
        context.recorder.fact("cluster", Fact::Synced(context.site(sync.role)));
        if endless.is_some() {
            context.recorder.is_repeating = false;
            context.recorder.note("cluster", "and so on, without end");
            context.answer = None;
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
        let progress = context.cluster.advance_until_seen(&syncer.related_kinds());
        if progress.has_new_stage {
            churn.allow_new_status();
            context.recorder.fact("cluster", Fact::Progressed);
            stages += 1;
        }
        if stages > STAGES_MAX {
            return cut_short(context, "cut short: the workloads take too many steps");
        }
        let has_cluster_moved = context.recorder.news(progress.news);
        if has_cluster_moved || sync.causes_another || finalize.resync(context, &sync)? {
            continue;
        }
        if sync.result.is_accepted() {
            context.recorder.fact("cluster", Fact::Settled);
        }
        context.recorder.is_repeating = false;
        return Ok(());
    }
}

fn cut_short(context: &mut Context, reason: &str) -> Result<(), Halt> {
    context.recorder.history.tag(reason);
    let excused = Fact::Excused { check: SETTLES.name, reason: reason.to_owned() };
    context.recorder.fact("cluster", excused);
    Err(Halt::Over)
}

/// Why a write that comes again and again is no finding: it comes from a changed input, or from
/// another finding's cause.
fn excuse_for_loop(context: &Context, write: &Write) -> Option<&'static str> {
    // Metacontroller then drops the annotation of the child's own controller, which puts it back.
    let wanted = context.answer.as_ref().and_then(|it| it.children.get(&write.identity));
    if wanted.is_some_and(|it| !are_readable(it))
        && write.field.as_ref().is_some_and(|it| it.starts_with(&"metadata.annotations".into()))
    {
        return Some("cut short: the annotations that valid-reply objects to are dropped for ever");
    }
    if write.verb == Verb::Replace {
        let field = write.field.clone().unwrap_or_default().to_string();
        let dropped = Excuse::PassedOn(vec![BadValue::set(&field, &write.desired)]);
        let is_excused = context.changes.excuses(&dropped);
        return is_excused.then_some("the hook passes on a value that the API server drops");
    }
    let may_end = !write.is_parent && context.changes.sets_a_number(may_explain_repeats);
    may_end.then_some("cut short: a large number is approached step by step")
}
