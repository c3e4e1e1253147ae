//! What all jobs of one run have in common.

use crate::guide::Guide;
use crate::knowledge::Knowledge;
use crate::refusals::Refusals;
use crashloop_core::{Origin, Search, Step, Trouble, lock};
use crashloop_program::Launch;
use std::sync::{Arc, Mutex, OnceLock};

/// The guidance of one run, whose cases are made of steps `S`.
pub struct Guidance<S> {
    pub(crate) knowledge: Arc<Knowledge>,
    /// Made by the first job that is calibrated. Any job can go on from what another has reached.
    pub(crate) guide: OnceLock<Mutex<Guide<S>>>,
}

impl<S: Step> Guidance<S> {
    /// Opens the corpus of `search`, if it has one.
    pub fn new(search: &Search, origin: &Origin, launch: &Launch) -> Result<Self, Trouble> {
        Ok(Self {
            knowledge: Knowledge::new(search, origin, launch)?.into(),
            guide: OnceLock::new(),
        })
    }

    /// Why mutated objects were refused.
    pub fn refusals(&self) -> &Refusals {
        &self.knowledge.refusals
    }

    /// Once the jobs have ended: saves the rest of the corpus, and says what they have learnt.
    pub fn finish(&self) {
        let Knowledge { notes, refusals, .. } = &*self.knowledge;
        if let Some(mut guide) = self.guide.get().map(lock) {
            guide.save(true);
            notes.count("inputs that reached something new", guide.entry_count());
        }
        if let Some(note) = refusals.note() {
            notes.note(note);
        }
    }
}
