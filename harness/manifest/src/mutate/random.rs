//! Random combinations of changes.

use crashloop_core::Choices;
use serde_json::Value;

use super::put::put;
use super::{Edit, Mutant, Mutator, example};
use crate::path::Path;
use crate::schema::OPEN;

const CHANGES_MAX: usize = 4;
/// Neighbouring fields are added together, up to this many, since they tend to interact.
const NEIGHBOURS_MAX: usize = 16;
const ATTEMPTS_MAX: usize = 8;
const RETREATS_MAX: usize = 6;

impl Mutator {
    /// A few changes at once, with the object that arrives. It is the sample itself only if
    /// several attempts in a row were refused.
    #[doc(hidden)]
    pub fn random(&self, choices: &mut Choices) -> (Mutant, Value) {
        let attempt = |_| self.combine(choices).filter(|(_, object)| *object != *self.sample);
        match (0..ATTEMPTS_MAX).find_map(attempt) {
            Some((document, object)) => (self.mutant(&document), object),
            None => (Mutant::unchanged(self.sample.clone()), Value::clone(&self.sample)),
        }
    }

    fn combine(&self, choices: &mut Choices) -> Option<(Value, Value)> {
        let mut document = Value::clone(&self.sample);
        let mut added = None;
        for _ in 0..=choices.below(CHANGES_MAX) {
            if !self.sites().absent.is_empty() && choices.one_in(2) {
                added = self.add_fields(&mut document, choices);
            } else {
                self.change_site(&mut document, choices);
            }
        }
        for retreat in 0..RETREATS_MAX {
            let mut faults = match self.admit(document.clone()) {
                Ok(object) => return Some((document, object)),
                Err(faults) => faults,
            };
            if let Some(goal) = added
                && retreat == 0
                && faults.len() == 1
                && choices.one_in(8)
                && let Some(repaired) = self.repair(document.clone(), goal)
            {
                return Some(repaired);
            }
            // From the end, so that taking an item out moves no place that is still to come.
            faults.sort_by(|one, other| other.path.cmp(&one.path));
            faults.dedup_by(|one, other| one.path == other.path);
            faults.into_iter().for_each(|fault| self.undo_near(fault.path, &mut document));
        }
        None
    }

    fn change_site(&self, document: &mut Value, choices: &mut Choices) {
        let edits = choices.pick(&self.sites().present).map_or(&[][..], |site| site.edits(self));
        // The first is the removal, which deserves more than an equal share.
        let edit = if choices.below(4) == 0 { edits.first() } else { choices.pick(edits) };
        if let Some((_, edit)) = edit {
            edit.apply(document);
        }
    }

    /// Returns the last field that it added.
    fn add_fields(&self, document: &mut Value, choices: &mut Choices) -> Option<&Path> {
        let absent = &self.sites().absent;
        let start = choices.below(absent.len());
        let count = if choices.one_in(3) { choices.below(NEIGHBOURS_MAX) + 1 } else { 1 };
        let run = &absent[start..absent.len().min(start + count)];
        for path in run {
            let schema = self.schema().at(path).unwrap_or(&OPEN);
            let variant = if choices.one_in(2) { choices.below(64) } else { 0 };
            put(self.schema(), document, path.segments(), example::nth(schema, variant));
        }
        run.last()
    }

    /// Restores the innermost place around `fault` that differs from the sample.
    fn undo_near(&self, fault: Path, document: &mut Value) {
        let mut around = std::iter::successors(Some(fault), Path::parent);
        let Some(path) = around.find(|path| path.get(document) != path.get(&self.sample)) else {
            return;
        };
        // An edit needs its parent, so go on outwards to a place that has one.
        let has_parent = |path: &Path| {
            path.parent().is_none_or(|parent| {
                parent.get(document).is_some_and(|value| value.is_object() || value.is_array())
            })
        };
        let Some(path) = [path].into_iter().chain(around).find(has_parent) else { return };
        match path.get(&self.sample).cloned() {
            Some(value) => Edit::Set { path, value }.apply(document),
            None => Edit::Remove { path }.apply(document),
        }
    }
}
