//! Every single change, with the likeliest causes of a crash first.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::put::put;
use super::variants::Change;
use super::{Edit, Mutant, Mutator, example};
use crate::path::Path;
use crate::schema::{JsonType, OPEN};

#[derive(Clone, Copy)]
enum Pass {
    Present(Change),
    /// Adds each field whose parent is in the sample.
    Near,
    /// Adds each other field, inside the least that its parents require.
    Far,
    /// Adds each field again, with each of its other values.
    Values,
}

const PASSES: [Pass; 7] = [
    Pass::Present(Change::Absent),
    Pass::Present(Change::Empty),
    Pass::Near,
    Pass::Present(Change::Odd),
    Pass::Present(Change::WrongType),
    Pass::Far,
    Pass::Values,
];

impl Mutator {
    /// Each single change, with the object that arrives. No two objects are the same, and none is
    /// the sample. A change comes with others only where the server demands them.
    pub fn sweep(&self) -> impl Iterator<Item = (Mutant, Value)> + use<> {
        let mut seen = BTreeSet::from([fingerprint(&self.arrived)]);
        let mutator = self.clone();
        let all = PASSES.into_iter().flat_map(move |pass| mutator.pass(pass));
        all.filter(move |(_, object)| seen.insert(fingerprint(object)))
    }

    fn pass(&self, pass: Pass) -> impl Iterator<Item = (Mutant, Value)> + use<> {
        let planner = self.clone();
        let mutator = self.clone();
        let sites = self.sites();
        let is_present = matches!(pass, Pass::Present(_));
        let count = if is_present { sites.present.len() } else { sites.absent.len() };
        let edits = (0..count).flat_map(move |index| planner.plan(pass, index));
        edits.filter_map(move |edit| mutator.attempt(edit))
    }

    fn plan(&self, pass: Pass, index: usize) -> Vec<Edit> {
        if let Pass::Present(wanted) = pass {
            let edits = self.sites().present[index].edits(self).iter();
            return edits
                .filter(|(change, _)| *change == wanted)
                .map(|(_, it)| it.clone())
                .collect();
        }
        let path = &self.sites().absent[index];
        let schema = self.schema().at(path).unwrap_or(&OPEN);
        let is_near = path.parent().is_some_and(|parent| parent.get(&self.sample).is_some());
        let values = match (pass, is_near) {
            (Pass::Near, true) | (Pass::Far, false) => vec![example::nth(schema, 0)],
            (Pass::Values, _) => {
                let mut values = example::scalars(schema);
                if schema.json_type == JsonType::Array {
                    values.push(json!([]));
                }
                if schema.json_type == JsonType::Object {
                    values.push(json!({}));
                }
                if schema.nullable {
                    values.push(Value::Null);
                }
                values
            }
            _ => Vec::new(),
        };
        values.into_iter().map(|value| Edit::Set { path: path.clone(), value }).collect()
    }

    pub(super) fn attempt(&self, edit: Edit) -> Option<(Mutant, Value)> {
        let mut document = Value::clone(&self.sample);
        let (document, object) = match edit {
            Edit::Set { path, value } if self.is_worth_repair(&path, &value) => {
                put(self.schema(), &mut document, path.segments(), value);
                self.repair(document, &path)?
            }
            edit => {
                edit.apply(&mut document);
                let object = self.admit(document).ok()?;
                return Some((Mutant { sample: self.sample.clone(), edits: vec![edit] }, object));
            }
        };
        Some((self.mutant(&document), object))
    }

    /// A new field, or another value of an enum, may well need its siblings to change.
    fn is_worth_repair(&self, path: &Path, value: &Value) -> bool {
        let Some(schema) = self.schema().at(path) else { return false };
        match path.get(&self.sample) {
            Some(_) => schema.allowed.contains(value),
            None if value.is_object() || value.is_array() => schema.json_type.admits(value),
            None => schema.admits(value),
        }
    }
}

/// The mutants of [`Mutator::sweep`] in two parts: one of each kind of change (a field is absent,
/// empty, added, odd, of the wrong type), and then all the others in their order.
pub fn sweep_in_rounds(mutator: &Mutator) -> (Vec<Mutant>, impl Iterator<Item = Mutant> + use<>) {
    let mut seen = BTreeSet::from([fingerprint(&mutator.arrived)]);
    let mut first_round = Vec::new();
    // The last two passes add fields too, and are only more of that kind.
    for pass in PASSES.into_iter().filter(|pass| !matches!(pass, Pass::Far | Pass::Values)) {
        let first = mutator.pass(pass).find(|(_, object)| seen.insert(fingerprint(object)));
        first_round.extend(first.map(|(mutant, _)| mutant));
    }
    let rest = mutator.sweep().filter(move |(_, object)| !seen.contains(&fingerprint(object)));
    (first_round, rest.map(|(mutant, _)| mutant))
}

fn fingerprint(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
