//! Which judgement is due at which step.

use super::{drift, edit, honesty, invariants, neighbour};
use crate::answer::Answer;
use crate::run::context::{Context, Halt};
use crate::run::steps::Steps;
use crate::run::sync::Syncer;
use crate::step::Step;

/// What the judgements of one case remember.
#[derive(Default)]
pub(in crate::run) struct Judge {
    /// Whether more has happened than edits of the parent and faults of its workloads. A new parent
    /// is then nothing to compare with.
    is_disturbed: bool,
    is_hurried: bool,
    lives: Vec<edit::Life>,
    /// The hook's answer before the step that is under way.
    before: Option<Answer>,
}

impl Judge {
    pub fn before(
        &mut self,
        context: &mut Context,
        syncer: &mut Syncer,
        step: &Step,
        taker: &Steps,
    ) -> Result<(), Halt> {
        match step {
            Step::Delete { .. } | Step::DeleteNamespace if !self.is_hurried => {
                invariants::conclude(context, syncer)?;
            }
            _ if self.is_disturbed => {}
            Step::Compare => edit::compare(context, syncer, &self.lives, &taker.last_applied)?,
            Step::Neighbour(mutant) => neighbour::meet(context, syncer, mutant)?,
            Step::Child { .. } => self.before = context.answer.clone(),
            _ => {}
        }
        Ok(())
    }

    /// For a step that got only one sync.
    pub fn after_hurry(&mut self) {
        self.is_disturbed = true;
        self.is_hurried = true;
    }

    /// For a step that changed something, once all has settled.
    pub fn after(
        &mut self,
        context: &mut Context,
        syncer: &mut Syncer,
        step: &Step,
        taker: &Steps,
    ) -> Result<(), Halt> {
        self.is_hurried = false;
        if self.is_disturbed || !context.cluster.manifests.has_workloads {
            return Ok(());
        }
        let parent = &taker.last_applied;
        match (step, self.before.take(), &taker.last_child) {
            (Step::Apply { .. } | Step::Strike { .. } | Step::Heal, ..) => {
                if matches!(step, Step::Apply { .. }) {
                    self.lives.extend(edit::Life::of(context, parent));
                }
                return honesty::judge(context, syncer, parent);
            }
            (Step::Child { change, .. }, Some(before), Some(child)) => {
                drift::judge(context, syncer, parent, &before, (child, change))?;
            }
            _ => {}
        }
        self.is_disturbed = true;
        Ok(())
    }

    pub fn finish(&self, context: &mut Context, syncer: &mut Syncer) -> Result<(), Halt> {
        if self.is_hurried { Ok(()) } else { invariants::conclude(context, syncer) }
    }
}
