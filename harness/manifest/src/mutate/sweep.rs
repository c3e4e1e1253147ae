//! Every single change and some pairs, with the likeliest causes of a crash first.

use std::collections::BTreeSet;

use serde_json::Value;

use super::base::Base;
use super::lanes::{Lane, fingerprint, lane, unseen, weave};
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
    /// Adds each of the kind's own fields, inside the least that its parents require.
    Own(Values),
    /// The same for the fields of embedded types, of which there may be thousands.
    Embedded(Values),
}

/// Which values an added field gets.
#[derive(Clone, Copy)]
enum Values {
    /// 0 and -1, if it is a number.
    Zeros,
    /// A plain one, and straight after it those at the boundaries.
    First,
    /// Those at its limits, and all the others.
    Rest,
}

const ABSENT: Pass = Pass::Present(Change::Absent);
const EMPTY: Pass = Pass::Present(Change::Empty);
const ODD: Pass = Pass::Present(Change::Odd);
const WRONG_TYPE: Pass = Pass::Present(Change::WrongType);

impl Mutator {
    /// Each single change, and some pairs among fields that share a parent, with the object that
    /// arrives. No two objects are the same, and none is the sample.
    pub fn sweep(&self) -> impl Iterator<Item = (Mutant, Value)> + use<> {
        let base = Base::new(self, &[]);
        let all = self.plans().filter_map(move |plan| match <[Edit; 1]>::try_from(plan) {
            Ok([edit]) => base.mutator.attempt(edit),
            Err(pair) => base.attempt(pair),
        });
        all.filter(unseen(&[&self.arrived]))
    }

    /// What the sweep tries, in its order.
    pub(super) fn plans(&self) -> Lane {
        let passes = |passes: &[Pass]| -> Lane {
            let lanes: Vec<_> = passes.iter().map(|pass| self.pass(*pass)).collect();
            Box::new(lanes.into_iter().flatten())
        };
        let own = passes(&[Values::Zeros, Values::First, Values::Rest].map(Pass::Own));
        let close = weave([(3, passes(&[ODD, WRONG_TYPE])), (1, own)]);
        let singles = close.chain(passes(&[Values::First, Values::Rest].map(Pass::Embedded)));
        let mutator = self.clone();
        let later = weave([(6, lane(|| singles)), (1, lane(move || mutator.pairs()))]);
        Box::new(passes(&[ABSENT, EMPTY, Pass::Near]).chain(later))
    }

    fn pass(&self, pass: Pass) -> Lane {
        let mutator = self.clone();
        let edits = (0..).map_while(move |index| mutator.plan(pass, index)).flatten();
        Box::new(edits.map(|edit| vec![edit]))
    }

    /// The changes to the `index`th place of `pass`, if it has so many.
    fn plan(&self, pass: Pass, index: usize) -> Option<Vec<Edit>> {
        let sites = self.sites();
        let (path, values) = match pass {
            Pass::Present(wanted) => {
                let edits = sites.present.get(index)?.edits(self).iter();
                return Some(edits.filter(|it| it.0 == wanted).map(|it| it.1.clone()).collect());
            }
            Pass::Near => (sites.absent.get(index)?, None),
            Pass::Own(values) => (sites.own.get(index)?, Some(values)),
            Pass::Embedded(values) => (sites.embedded.get(index)?, Some(values)),
        };
        let schema = self.schema().at(path).unwrap_or(&OPEN);
        let is_near = path.parent().is_some_and(|parent| parent.get(&self.sample).is_some());
        let example = |is_wanted: bool| is_wanted.then(|| example::nth(schema, 0)).into_iter();
        let is_number = matches!(
            schema.json_type,
            JsonType::Integer | JsonType::Number | JsonType::IntOrString
        );
        let boundaries =
            |is_wanted| if is_wanted { example::boundaries(schema) } else { Vec::new() };
        let values: Vec<_> = match (values, pass) {
            (None, _) => example(is_near).collect(),
            (Some(Values::Zeros), _) => boundaries(is_number),
            (Some(Values::First), Pass::Own(_)) => {
                example(!is_near).chain(boundaries(!is_number)).collect()
            }
            // Empty strings and lists would double the thousands of embedded fields, so they wait.
            (Some(Values::First), _) => example(!is_near).chain(boundaries(is_number)).collect(),
            (Some(Values::Rest), _) => example::others(schema),
        };
        Some(values.into_iter().map(|value| Edit::Set { path: path.clone(), value }).collect())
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
    pub(super) fn is_worth_repair(&self, path: &Path, value: &Value) -> bool {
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
    for pass in [ABSENT, EMPTY, Pass::Near, ODD, WRONG_TYPE] {
        let mut mutants = mutator.pass(pass).flatten().filter_map(|edit| mutator.attempt(edit));
        let first = mutants.find(|(_, object)| seen.insert(fingerprint(object)));
        first_round.extend(first.map(|(mutant, _)| mutant));
    }
    let rest = mutator.sweep().filter(move |(_, object)| !seen.contains(&fingerprint(object)));
    (first_round, rest.map(|(mutant, _)| mutant))
}
