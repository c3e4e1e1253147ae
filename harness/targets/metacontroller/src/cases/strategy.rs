//! Which case comes next.

use super::random::random_case;
use super::stages::{full_agenda, plain_agenda};
use crate::calibrate::Profile;
use crate::run::HookSubject;
use crate::step::Step;
use crashloop_core::{Agenda, Choices, Outcome, Planned, Search, StageTally, Strategy, Trouble};
use crashloop_program::MockFault;
use std::time::Duration;

/// After this many, random cases are mixed in, so that a huge schema does not keep them all out.
const LISTED_ONLY_CASES: u64 = 1000;
/// From then on, one in this many is random.
const RANDOM_PERIOD: u64 = 4;

pub(crate) struct HookStrategy<'a> {
    pub(super) profiles: Vec<Profile<'a>>,
    pub(super) faults: Vec<MockFault>,
    agenda: Agenda<'a, Step>,
}

impl<'a> HookStrategy<'a> {
    pub fn new(profiles: Vec<Profile<'a>>) -> Self {
        Self { profiles, faults: Vec::new(), agenda: Agenda::default() }
    }

    /// Variations can show nothing if the hook declines every sample, or hangs on it.
    pub(super) fn is_worth_varying(&self) -> bool {
        self.profiles.iter().any(|profile| profile.refusal.is_none() && !profile.has_timed_out)
    }

    /// Where case `index` is on the agenda. `None` if it is the turn of a random case.
    fn position(&self, index: u64) -> Option<u64> {
        let listed_only = LISTED_ONLY_CASES.max(self.agenda.first_round());
        match index.checked_sub(listed_only) {
            None => Some(index),
            Some(mixed) if mixed % RANDOM_PERIOD == 0 => None,
            Some(mixed) => Some(index - mixed.div_ceil(RANDOM_PERIOD)),
        }
    }
}

impl<'a> Strategy<HookSubject<'a>> for HookStrategy<'a> {
    fn calibrate(&mut self, subject: &mut HookSubject, search: &Search) -> Result<(), Trouble> {
        search.notes.crashed_in_calibration(subject.client.supervisor.crashes_so_far());
        if subject.client.supervisor.down_reason().is_some() {
            return Ok(());
        }
        self.faults = subject.client.supervisor.upstreams().faults();
        self.agenda = if self.is_worth_varying() {
            full_agenda(&self.profiles, &self.faults)
        } else {
            plain_agenda(&self.profiles)
        };
        subject.is_partial = search.cases_max.is_some_and(|it| it < self.agenda.first_round());
        // Shards agree on their cases only if the hook asked each for the same objects.
        search.notes.planned(self.profiles.iter().flat_map(|profile| {
            let related = format!("{} related", profile.related.len());
            let steps = profile.child_changes.iter().chain(&profile.status_changes);
            let faults = profile.workload_faults.iter().map(ToString::to_string);
            steps.map(Step::to_string).chain(faults).chain([related])
        }));
        Ok(())
    }

    fn next(
        &mut self,
        subject: &HookSubject,
        index: u64,
        choices: &mut Choices,
    ) -> Option<Planned<Step>> {
        if subject.client.supervisor.down_reason().is_some() {
            return None;
        }
        let listed = self.position(index).and_then(|position| self.agenda.case(position));
        if listed.is_some() || !self.is_worth_varying() {
            return listed;
        }
        let steps = random_case(choices.pick(&self.profiles)?, &self.faults, choices);
        Some(Planned::from(steps).in_stage("random cases"))
    }

    fn first_round(&self) -> u64 {
        self.agenda.first_round()
    }

    fn stages(&mut self, time_max: Duration) -> Vec<StageTally> {
        self.agenda.sizes(time_max)
    }

    fn finish(&mut self, subject: &mut HookSubject, outcome: &mut Outcome) {
        for refusal in self.profiles.iter().filter_map(|profile| profile.refusal.as_ref()) {
            outcome.doubt(refusal);
        }
        if let Some(reason) = subject.client.supervisor.down_reason() {
            outcome.doubt(reason);
        }
        let has_finding = !outcome.findings.is_empty();
        if !has_finding && self.profiles.iter().all(|profile| profile.has_timed_out) {
            outcome.doubt("each sample timed out in calibration, so no variation was tried");
        }
    }
}
