//! The steps that may have led to a crash which comes late.

use super::log::CaseLog;
use crate::step::Step;
use std::collections::{BTreeMap, VecDeque};

const RECENT_STEPS_MAX: usize = 512;
const TRACED_CRASHES_MAX: usize = 8;

/// What the present process has been through. A crash may be the late effect of any of it.
#[derive(Default)]
pub(super) struct RecentSteps {
    pub steps: VecDeque<Step>,
    /// By signature, the steps that came before each crash when it was first seen.
    pub before_crash: BTreeMap<String, Vec<Step>>,
}

impl RecentSteps {
    pub fn push(&mut self, step: &Step) {
        if self.steps.len() == RECENT_STEPS_MAX {
            self.steps.pop_front();
        }
        self.steps.push_back(step.clone());
    }

    pub fn note_crashes(&mut self, log: &CaseLog) {
        for crash in log.crashes() {
            if self.before_crash.len() < TRACED_CRASHES_MAX {
                let steps = || self.steps.iter().cloned().collect();
                self.before_crash.entry(crash.signature()).or_insert_with(steps);
            }
        }
    }
}
