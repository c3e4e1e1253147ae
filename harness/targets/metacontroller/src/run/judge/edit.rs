//! `edit-equals-create`: an edited parent, beside a new one with the same spec.

use super::patience::{lasting, record};
use super::reference::fresh;
use crate::answer::{Answer, Contents};
use crate::checks::{EDIT_EQUALS_CREATE, Stale, Staleness, explains, has_ended, stale};
use crate::fact::{Fact, Problem};
use crate::input::{Method, Role};
use crate::object::without_indices;
use crate::protocol::Flaw;
use crate::run::context::{Context, Halt};
use crate::run::sync::Syncer;
use serde_json::Value;

/// One spec that the parent has had, and where the hook settled with it.
pub(super) struct Life {
    parent: Value,
    answer: Answer,
    is_healthy: bool,
}

impl Life {
    pub fn of(context: &Context, parent: &Value) -> Option<Self> {
        let is_healthy = context.cluster.faults.is_empty();
        Some(Self { parent: parent.clone(), answer: context.answer.clone()?, is_healthy })
    }
}

/// The last of `lives` is that of `parent`, unless the hook declined it.
pub(super) fn compare(
    context: &mut Context,
    syncer: &mut Syncer,
    lives: &[Life],
    parent: &Value,
) -> Result<(), Halt> {
    let check = EDIT_EQUALS_CREATE.info.name;
    let (Some(live), [first, .., _]) = (context.answer.clone(), lives) else { return Ok(()) };
    let earlier = &lives[..lives.len() - 1];
    if !context.recorder.history.has_check(check)
        || context.cluster.has_ailing_child()
        || earlier.iter().any(|it| has_ended(&it.answer.report["status"]))
    {
        return Ok(());
    }
    // An edit that is undone needs no new parent, if all is as it was.
    let is_undone = first.is_healthy && first.parent == *parent;
    if is_undone && live.is_applied && first.answer.contents() == live.contents() {
        record(context, check, None);
        return Ok(());
    }
    let Some(new) = fresh(context, parent)? else { return Ok(()) };
    if !live.is_applied {
        if !explains(&live.report, &new.report) {
            live.refused.into_iter().for_each(|flaw| refused_only_as_edit(context, flaw));
        }
        return Ok(());
    }
    let earlier = Vec::from_iter(earlier.iter().map(|it| it.answer.contents()));
    let find = |context: &Context, fresh: &[Contents]| {
        let live = context.answer.as_ref().filter(|it| !explains(&it.report, &new.report))?;
        stale(&live.contents(), &earlier, fresh).into_iter().find(|it| is_hooks(context, it))
    };
    let mut references = vec![new.contents()];
    if find(context, &references).is_some() {
        let Some(second) = fresh(context, parent)? else { return Ok(()) };
        references.push(second.contents());
    }
    let found = lasting(context, syncer, check, |context| find(context, &references))?;
    record(context, check, found.map(problem));
    Ok(())
}

/// With `OnDelete` no field would be updated, whatever the hook asked for.
fn is_hooks(context: &Context, stale: &Stale) -> bool {
    let mut rules = context.cluster.declaration.children.iter();
    !matches!(stale.what, Staleness::Field(_))
        || rules.any(|it| it.kind.kind == stale.kind && it.method != Method::OnDelete)
}

fn problem(Stale { kind, child, what }: Stale) -> Problem {
    let (cause, words) = match what {
        Staleness::Field(path) => (
            format!("{} of the {kind}", without_indices(&path)),
            format!("keeps the old {path} of {child} after an edit; a new parent gets another"),
        ),
        Staleness::Surplus => (
            format!("a surplus {kind}"),
            format!("keeps {child} after an edit; a new parent does not get it"),
        ),
        Staleness::Missing => (
            format!("a missing {kind}"),
            format!("does not ask for {child} after an edit; a new parent gets it"),
        ),
    };
    Problem { cause, words }
}

/// The value is valid, as the new parent shows, so the edit that it came from is no excuse.
fn refused_only_as_edit(context: &mut Context, mut flaw: Flaw) {
    if !context.changes.excuses(&flaw.excuse) {
        return;
    }
    flaw.message += ". A new parent with this spec is accepted, so the edit is never applied";
    let response = "The usual fix: use the update method Recreate, make the parent's field \
                    immutable in the CRD, or say in the status that the edit is refused.";
    let site = context.site(Role::Sync);
    let fact = Fact::Flawed { site, flaw: flaw.advice(), response: response.to_owned() };
    context.recorder.fact("judge", fact);
}
