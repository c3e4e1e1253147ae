//! What a controller created for an object must be deleted with that object.
//!
//! A child with an owner reference is left to the garbage collector. One without is taken to belong
//! to the object that its name, labels or annotations name, so a shared object is never an orphan.

use crashloop_core::{Check, CheckInfo, Event, Judgement, Violation};

use super::after_waiting::if_exercised;
use std::collections::BTreeMap;

use crate::{Action, Changed, Fact, ObjectName, Snapshot};

/// Data is often kept on purpose.
const KEPT: [&str; 3] = ["PersistentVolumeClaim", "PersistentVolume", "Namespace"];

pub const INFO: CheckInfo = CheckInfo {
    name: "no-orphan",
    meaning: "what the controller created for an object goes when that object is deleted",
};

#[derive(Default)]
pub struct NoOrphan {
    /// The names of the user's objects, each with the last of that name to be deleted.
    names: BTreeMap<String, Option<ObjectName>>,
    is_judged: bool,
    violation: Option<Violation>,
}

impl Check<Fact> for NoOrphan {
    fn info(&self) -> CheckInfo {
        INFO
    }

    fn observe(&mut self, event: &Event<Fact>) {
        match event.fact() {
            Some(Fact::Changed(Changed { object, action, refusal: None, .. })) => {
                let deleted = self.names.entry(object.name.clone()).or_default();
                if *action == Action::Delete {
                    *deleted = Some(object.clone());
                }
            }
            Some(Fact::Settled(end)) if self.names.values().any(Option::is_some) => {
                self.is_judged = true;
                self.violation = self.orphan_in(end);
            }
            _ => {}
        }
    }

    fn judge(&self) -> Judgement {
        if_exercised(
            self.violation.clone(),
            self.is_judged,
            "no run with a deletion came to its end",
        )
    }
}

impl NoOrphan {
    fn orphan_in(&self, end: &Snapshot) -> Option<Violation> {
        let mut children = end.objects.iter().filter(|(_, child)| child.is_ownerless);
        children.find_map(|(name, child)| {
            // If both `web` and `web-2` exist, `web-2-config` belongs to the longer name.
            let named = self.names.iter().filter(|(parent, _)| child.names(parent));
            let parent = named.max_by_key(|(parent, _)| parent.len())?.1.as_ref()?;
            let is_gone = !end.objects.contains_key(&parent.to_string());
            // Outside the parent's namespace, a child may be that of a namesake in another one.
            let mut namesakes = end.users_objects(None).map(|(_, it)| it.name());
            let may_be_anothers = child.name().namespace != parent.namespace
                && namesakes.any(|it| (&it.kind, &it.name) == (&parent.kind, &parent.name));
            (is_gone && !may_be_anothers && !KEPT.contains(&child.kind.as_str())).then(|| {
                Violation::new(
                    &child.kind,
                    format!("{name} is left behind, though {parent} is gone"),
                )
            })
        })
    }
}
