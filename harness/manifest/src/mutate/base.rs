//! A mutant that further changes are made to.

use serde_json::{Value, json};

use super::diff::diff;
use super::lanes::Plan;
use super::put::put;
use super::tidy::{folded, leaves, spread};
use super::{Edit, Mutant, Mutator};
use crate::field_error::FieldError;
use crate::json::Json;
use crate::path::Path;

/// How often the refused changes of a plan are dropped, and the others tried again.
const RETREATS_MAX: usize = 4;
/// Where an error does not say which change is refused, up to this many are tried one by one.
const SIFTED_MAX: usize = 48;

pub(super) struct Base {
    pub mutator: Mutator,
    pub edits: Vec<Edit>,
    pub document: Value,
    /// The innermost places that its edits set or remove.
    pub places: Vec<Path>,
}

impl Base {
    pub fn new(mutator: &Mutator, edits: &[Edit]) -> Self {
        let edits = folded(&mutator.sample, edits);
        let mut document = Value::clone(&mutator.sample);
        edits.iter().for_each(|edit| edit.apply(&mut document));
        let places = edits.iter().flat_map(|edit| match edit {
            Edit::Set { path, value } => leaves(path, value),
            // The path of an item that was taken out now names the next one.
            Edit::Remove { path } => path.last_key().map(|_| path.clone()).into_iter().collect(),
        });
        Self { mutator: mutator.clone(), places: places.collect(), edits, document }
    }

    /// What arrives when it is sent as it is.
    pub fn arrived(&self) -> Value {
        self.mutator.admit(self.document.clone()).unwrap_or_default()
    }

    /// Whether a change at `path` leaves what the edits did. An empty object may still be filled.
    pub fn is_free(&self, path: &Path) -> bool {
        self.places.iter().all(|place| {
            let is_inside = path.starts_with(place);
            !place.starts_with(path) && (!is_inside || self.is_object(place))
        })
    }

    fn is_object(&self, place: &Path) -> bool {
        place.get(&self.document).is_some_and(Value::is_object)
    }

    /// With as much of `plan` as the server admits.
    pub fn attempt(&self, mut plan: Plan) -> Option<(Mutant, Value)> {
        for _ in 0..RETREATS_MAX {
            if plan.is_empty() {
                break;
            }
            let document = self.changed(&plan);
            let faults = match self.mutator.admit(document.clone()) {
                Ok(object) => return self.finish(&plan, &document, object),
                Err(faults) => faults,
            };
            if let [Edit::Set { path, value }] = plan.as_slice()
                && self.mutator.is_worth_repair(path, value)
            {
                let (document, object) = self.mutator.repair(document, path)?;
                return self.finish(&plan, &document, object);
            }
            let rest = without_faults(&plan, &faults);
            plan = if rest.is_empty() && plan.len() > 2 { self.sifted(plan) } else { rest };
        }
        None
    }

    fn sifted(&self, plan: Plan) -> Plan {
        let mut admitted = Vec::new();
        for change in plan.into_iter().take(SIFTED_MAX) {
            admitted.push(change);
            if self.mutator.admit(self.changed(&admitted)).is_err() {
                admitted.pop();
            }
        }
        admitted
    }

    fn changed(&self, plan: &[Edit]) -> Value {
        let schema = self.mutator.schema();
        let mut document = self.document.clone();
        for change in plan {
            let Edit::Set { path, value } = change else {
                change.apply(&mut document);
                continue;
            };
            // Left to itself, `put` would give a new map an entry of its own making.
            let map = path.parent().filter(|parent| parent.get(&document).is_none());
            if let Some(map) = map.filter(|it| schema.at(it).is_some_and(|it| it.values.is_some()))
            {
                put(schema, &mut document, map.segments(), json!({}));
            }
            put(schema, &mut document, path.segments(), value.clone());
        }
        document
    }

    /// `None` if a repair, or the switch of a union, undid an edit that `plan` was to leave alone.
    fn finish(&self, plan: &[Edit], document: &Value, object: Value) -> Option<(Mutant, Value)> {
        let holds = |place: &Path| {
            let is_filled =
                self.is_object(place) && place.get(document).is_some_and(|it| !it.is_zero());
            is_filled
                || place.get(document) == place.get(&self.document)
                || plan
                    .iter()
                    .any(|it| place.starts_with(it.path()) || it.path().starts_with(place))
        };
        let edits = [self.edits.clone(), diff(&self.document, document)].concat();
        self.places.iter().all(holds).then(|| (self.mutator.tidied(&edits), object))
    }
}

/// Drops the changes that are nearest to each fault.
fn without_faults(plan: &[Edit], faults: &[FieldError]) -> Plan {
    let blamed = faults.iter().filter_map(|fault| {
        let mut around = std::iter::successors(Some(fault.path.clone()), Path::parent);
        around.find(|place| plan.iter().any(|change| change.path().starts_with(place)))
    });
    let blamed: Vec<_> = blamed.collect();
    plan.iter().filter(|it| !blamed.iter().any(|at| it.path().starts_with(at))).cloned().collect()
}

impl Mutator {
    /// The sample with `edits`, in the form that is easiest to read and to shrink.
    pub(super) fn tidied(&self, edits: &[Edit]) -> Mutant {
        let edits = folded(&self.sample, edits).into_iter();
        let edits = edits.flat_map(|edit| spread(self.schema(), edit)).collect();
        Mutant { sample: self.sample.clone(), edits }
    }
}
