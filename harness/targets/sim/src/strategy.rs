//! Which cases a simulation tries, and in what order.

use std::time::Duration;

use crashloop_core::{Agenda, Case, Choices, Planned, StageTally, Strategy};
use crashloop_reconcile::{ControllerSubject, Plan, Stage, Step};

use crate::simulator::Simulator;

/// This many consecutive random cases share a workload, and therefore its fault-free run.
const CASES_PER_WORKLOAD: u64 = 8;
/// After the first round, one case in this many is random.
const RANDOM_PERIOD: u64 = 4;
/// The samples as they are, and their lifecycle.
const HEALTHY_CASES: u64 = 2;

/// The healthy cases, then one case of each kind of each stage. After that, the stages and
/// random cases take turns, so that a small budget gets some of each.
pub(crate) struct Cases<'a> {
    plan: &'a Plan,
    seed: u64,
    agenda: Agenda<'a, Step>,
    /// How many cases have come from the agenda.
    drawn: u64,
}

impl<'a> Cases<'a> {
    pub fn new(plan: &'a Plan, stages: Vec<Stage<'a>>, seed: u64) -> Self {
        let mut agenda = Agenda::default();
        let (first_round, rest) = plan.faults_in_rounds(seed);
        agenda.add("single faults", first_round, rest, 2);
        let cases_of = |mutant| {
            let [created, restarted, edited] = plan.mutated(mutant).map(Planned::from);
            [created, Planned { items: 0, ..restarted }, Planned { items: 0, ..edited }]
        };
        let (first_round, rest) = plan.mutants();
        let first_round = first_round.into_iter().flat_map(cases_of);
        agenda.add("single mutations", first_round, rest.flat_map(cases_of), 1);
        for Stage { name, first_round, rest } in stages {
            agenda.add(name, first_round, rest, 1);
        }
        Self { plan, seed, agenda, drawn: 0 }
    }
}

impl Strategy<ControllerSubject<Simulator<'_>>> for Cases<'_> {
    fn next(
        &mut self,
        subject: &ControllerSubject<Simulator>,
        index: u64,
        choices: &mut Choices,
    ) -> Option<Planned<Step>> {
        match index {
            _ if subject.runner.doubt.is_some() => return None,
            0 => return Some(self.plan.clean().into()),
            1 => return Some(self.plan.lifecycle().into()),
            _ => {}
        }
        let is_random = index >= self.first_round() && index % RANDOM_PERIOD == 1;
        if !is_random && let Some(planned) = self.agenda.case(self.drawn) {
            self.drawn += 1;
            return Some(Planned {
                case: Case::seeded(planned.case.steps, choices.any()),
                ..planned
            });
        }
        let mut workload = Choices::for_case(!self.seed, index / CASES_PER_WORKLOAD);
        Some(Planned::from(self.plan.random(&mut workload, choices)).in_stage("random cases"))
    }

    fn first_round(&self) -> u64 {
        HEALTHY_CASES + self.agenda.first_round()
    }

    fn stages(&mut self, time_max: Duration) -> Vec<StageTally> {
        self.agenda.sizes(time_max)
    }
}
