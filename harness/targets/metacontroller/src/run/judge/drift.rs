//! `repairs-drift`: what the hook asks for once someone has deleted or edited a child.

use super::patience::{lasting, record};
use super::reference::fresh;
use crate::answer::Answer;
use crate::checks::{REPAIRS_DRIFT, explains, has_ended};
use crate::fact::Problem;
use crate::input::Method;
use crate::object::{identity_of, runs_once, title_of, without_indices};
use crate::run::context::{Context, Halt};
use crate::run::sync::Syncer;
use crate::step::Change;
use crashloop_apiserver::Object;
use crashloop_manifest::json::Json;
use crashloop_manifest::{Edit, Path};
use serde_json::Value;

/// `child` is as it was before `change`, when the hook's answer was `before`.
pub(super) fn judge(
    context: &mut Context,
    syncer: &mut Syncer,
    parent: &Value,
    before: &Answer,
    (child, change): (&Object, &Change),
) -> Result<(), Halt> {
    let check = REPAIRS_DRIFT.info.name;
    let Some(drift) = Drift::of(context, before, child, change) else { return Ok(()) };
    if !context.recorder.history.has_check(check)
        || !before.is_applied
        || !context.cluster.faults.is_empty()
        || has_ended(&before.report["status"])
        || context.answer.is_none()
    {
        return Ok(());
    }
    let stays = |context: &Context| {
        let now = context.answer.as_ref()?;
        (drift.stays_in(now) && !explains(&now.report, &before.report)).then_some(())
    };
    let mut is_found = lasting(context, syncer, check, stays)?.is_some();
    // The hook may keep what it made up, such as an id, nowhere but in the child.
    if is_found {
        is_found = fresh(context, parent)?.is_some_and(|new| drift.is_as_wanted_in(&new));
    }
    record(context, check, is_found.then(|| drift.problem()));
    Ok(())
}

struct Drift<'a> {
    /// As the hook had asked for it.
    wanted: &'a Value,
    identity: String,
    /// How many children of its kind the hook had asked for.
    count: usize,
    /// `None` if the child was deleted.
    edit: Option<&'a Edit>,
}

impl<'a> Drift<'a> {
    /// `None` if a sound hook need not undo `change`.
    fn of(
        context: &Context,
        before: &'a Answer,
        child: &Object,
        change: &'a Change,
    ) -> Option<Self> {
        let identity = identity_of(child);
        let wanted = before.children.get(&identity)?;
        let edit = match change {
            _ if runs_once(child) => return None,
            Change::Vanishes | Change::Lingers => None,
            Change::Edited(edits) => {
                let is_updated =
                    context.cluster.declaration.child_rule(child)?.method != Method::OnDelete;
                // An autoscaler may own the count.
                let is_not_hooks = |path: &Path| {
                    ["status", "spec.replicas"].iter().any(|it| path.starts_with(&(*it).into()))
                };
                let edit = edits.first().filter(|it| is_updated && !is_not_hooks(it.path()))?;
                edit.path().get(wanted)?;
                Some(edit)
            }
            Change::Enters(_) | Change::GainsTwin => return None,
        };
        Some(Self { count: count_like(wanted, before), wanted, identity, edit })
    }

    fn stays_in(&self, answer: &Answer) -> bool {
        let Some(edit) = self.edit else { return count_like(self.wanted, answer) < self.count };
        let drifted = match edit {
            Edit::Set { value, .. } => Some(value),
            Edit::Remove { .. } => None,
        };
        answer.children.get(&self.identity).is_some_and(|it| edit.path().get(it) == drifted)
    }

    fn is_as_wanted_in(&self, answer: &Answer) -> bool {
        let Some(edit) = self.edit else { return count_like(self.wanted, answer) >= self.count };
        let child = answer.children.get(&self.identity);
        child.is_some_and(|it| edit.path().get(it) == edit.path().get(self.wanted))
    }

    fn problem(&self) -> Problem {
        let (kind, title) = (self.wanted["kind"].text(), title_of(self.wanted));
        let Some(path) = self.edit.map(Edit::path) else {
            let words = format!("does not ask for {title} again once someone has deleted it");
            return Problem { cause: format!("a deleted {kind}"), words };
        };
        let words = format!("takes over someone's edit of {path} of {title}, which it had set");
        // A hook that returns the observed child takes over every field, for one cause.
        let is_echo = self.wanted["metadata"].has("uid");
        let field = if is_echo { "any field".to_owned() } else { without_indices(path) };
        Problem { cause: format!("{field} of the {kind}"), words }
    }
}

fn count_like(child: &Value, answer: &Answer) -> usize {
    answer.children.values().filter(|it| it["kind"] == child["kind"]).count()
}
