//! The steps that every case of one sample parent is made from.

use crate::input::Declaration;
use crate::object::title_of;
use crate::step::Step;
use crashloop_manifest::{Mutant, Mutator};

#[derive(Clone, Copy)]
pub(crate) struct Lifecycle<'a> {
    pub declaration: &'a Declaration,
    pub parent: &'a Mutator,
}

impl Lifecycle<'_> {
    /// Applies the sample as it is.
    pub fn create(self) -> Step {
        self.apply(Mutant::unchanged(self.parent.sample().clone()))
    }

    pub fn apply(self, parent: Mutant) -> Step {
        Step::Apply { controller: title_of(&self.declaration.value), parent }
    }

    /// `steps`, and then the parent's deletion if the hook would hear of it.
    pub fn case(self, steps: impl Into<Vec<Step>>) -> Vec<Step> {
        let mut steps = steps.into();
        if self.declaration.finalize.is_some() {
            steps.push(Step::Delete { foreground: false });
        }
        steps
    }
}
