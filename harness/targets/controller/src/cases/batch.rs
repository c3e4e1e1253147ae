//! Batches: many mutated objects for one process, each under its own name.

use std::sync::Arc;

use crashloop_core::secrets::each_string;
use crashloop_manifest::Mutant;
use crashloop_reconcile::{ObjectName, Plan, Step, together};

#[derive(Clone)]
pub(super) struct Batch {
    pub mutants: Vec<Mutant>,
    pub form: Form,
}

/// How the mutated objects are presented to the controller.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// They are there before the samples, which may be related to them.
    Early,
    /// They come after the samples, are found by a restart, and are deleted.
    Late,
    /// Live objects are edited into them.
    Edited,
}

impl Batch {
    pub fn steps(&self, plan: &Plan) -> Vec<Step> {
        let clean = plan.clean().steps;
        let numbered = || self.mutants.iter().zip(2..);
        let mutants = || numbered().map(|(mutant, copy)| Plan::renamed(mutant, copy));
        let referrers = numbered().flat_map(|(mutant, copy)| referrers(&clean, mutant, copy));
        let (mutated, referrers) =
            (together(mutants().map(Step::apply)), together(referrers.map(Step::apply)));
        match self.form {
            Form::Early => [referrers, mutated, clean].concat(),
            Form::Late => {
                let deleted =
                    together(mutants().map(|it| Step::delete(ObjectName::of(&it.value()))));
                [clean, mutated, referrers, vec![Step::restart()], deleted].concat()
            }
            Form::Edited => {
                let healthy =
                    together(mutants().map(|it| Step::apply(Mutant::unchanged(it.sample))));
                [clean, healthy, referrers, mutated].concat()
            }
        }
    }

    /// One bad object can hide what the others would do, so a batch that fails is tried in halves.
    pub fn halves(&self) -> Vec<Self> {
        if self.mutants.len() < 2 {
            return Vec::new();
        }
        let halves = self.mutants.chunks(self.mutants.len().div_ceil(2));
        halves.map(|half| Self { mutants: half.to_vec(), form: self.form }).collect()
    }
}

/// The samples, and then each group of mutated objects once the controller is at rest.
pub(super) fn in_groups(plan: &Plan, groups: &[Vec<Mutant>]) -> Vec<Step> {
    let mut steps = plan.clean().steps;
    let numbered = groups.iter().flatten().zip(2..);
    let referrers: Vec<_> = numbered.flat_map(|(it, copy)| referrers(&steps, it, copy)).collect();
    steps.extend(together(referrers.into_iter().map(Step::apply)));
    let mut copies = 2..;
    for group in groups {
        let copies = group.iter().zip(&mut copies).map(|(it, copy)| Plan::renamed(it, copy));
        steps.extend(together(copies.map(Step::apply)));
    }
    steps
}

/// Copies of the samples that refer to the sample of `mutant`, changed to refer to its copy.
fn referrers(clean: &[Step], mutant: &Mutant, copy: usize) -> Vec<Mutant> {
    let name = ObjectName::of(&mutant.sample);
    let new_name = ObjectName::of(&Plan::renamed(mutant, copy).value()).name;
    let referrers = clean.iter().filter_map(|step| {
        let Step::Apply { object, .. } = step else { return None };
        let (mut referrer, mut refers) = (Plan::renamed(object, copy), false);
        let fields = Arc::make_mut(&mut referrer.sample).as_object_mut()?;
        for (_, field) in fields
            .iter_mut()
            .filter(|(key, _)| !["apiVersion", "kind", "metadata"].contains(&key.as_str()))
        {
            each_string(field, &mut |text| {
                if *text == name.name {
                    text.clone_from(&new_name);
                    refers = true;
                }
            });
        }
        (refers && ObjectName::of(&object.sample) != name).then_some(referrer)
    });
    referrers.collect()
}
