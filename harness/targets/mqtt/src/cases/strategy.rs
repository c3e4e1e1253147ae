//! The search of an agent: the clean run, then the listed cases, then random ones.

use super::plan::Plan;
use super::slow::{self, SlowStage};
use crate::{Agent, Fact, Step};
use crashloop_core::{
    Agenda, Case, Check, Choices, History, NoCrash, Outcome, Planned, Search, StageTally, Strategy,
    Subject, Tally, Trouble,
};
use std::time::Duration;

/// How often calibration is tried again after a clean run that failed. A crash may be a race.
const RECALIBRATIONS_MAX: usize = 3;
/// A stage is counted this far whatever the time, so a short one has the same size in every run.
/// Listing that many takes too little time to overrun the deadline.
const COUNTED_MIN: u64 = 200;
/// With no budget in time, a case in the search itself may wait this long for a keep-alive.
const SILENCE_TIME_MAX: Duration = Duration::from_secs(60);

pub(crate) struct AgentStrategy {
    clean_run: Outcome,
    /// `None` if there is nothing to try after the clean run.
    pub(super) plan: Option<Plan>,
    agenda: Agenda<'static, Step>,
    /// Whether the slow stages are among its cases, since no copy of the agent runs them.
    has_slow_stages: bool,
}

impl AgentStrategy {
    /// `clean_run` is the outcome of the agent's first case, which has no steps.
    pub fn new(clean_run: Outcome, has_slow_stages: bool) -> Self {
        Self { clean_run, plan: None, agenda: Agenda::default(), has_slow_stages }
    }

    /// A failure in the clean run ends calibration, but must not hide what other cases would find.
    fn recalibrate(&mut self, agent: &mut Agent, search: &Search) -> Result<(), Trouble> {
        for _ in 0..RECALIBRATIONS_MAX {
            if agent.profile.is_some() || is_down(agent) || search.cutoff().has_come() {
                break;
            }
            let mut checks: Vec<Box<dyn Check<Fact>>> = Vec::new();
            if !search.skips(NoCrash::INFO.name) {
                checks.push(Box::new(NoCrash::default()));
            }
            agent.run(&Case::new(Vec::new()), &mut History::new(checks))?;
        }
        if agent.profile.is_none() && !self.clean_run.findings.is_empty() {
            self.clean_run.doubt("the agent fails with no fault at all, so none was tried");
        }
        Ok(())
    }
}

impl Strategy<Agent> for AgentStrategy {
    fn calibrate(&mut self, agent: &mut Agent, search: &Search) -> Result<(), Trouble> {
        if self.clean_run.findings.len() >= search.findings_max {
            self.clean_run.cut_short = true;
            return Ok(());
        }
        self.recalibrate(agent, search)?;
        search.notes.crashed_in_calibration(agent.testbed.supervisor.crashes_so_far());
        if let Some(profile) = &agent.profile {
            let upstream_faults = agent.testbed.supervisor.upstreams().faults();
            let plan = Plan::new(profile, upstream_faults, agent.testbed.setup.starts);
            search.notes.planned(plan.outline());
            self.agenda = plan.agenda();
            self.plan = Some(plan);
        }
        if self.has_slow_stages {
            agent.testbed.silence_time_max = Some(search.time_max.unwrap_or(SILENCE_TIME_MAX));
            for SlowStage { name, cases } in slow_stages(agent, search) {
                self.agenda.add(name, Vec::<Vec<Step>>::new(), cases, 1);
            }
        }
        Ok(())
    }

    fn next(&mut self, agent: &Agent, index: u64, choices: &mut Choices) -> Option<Planned<Step>> {
        let plan = self.plan.as_ref()?;
        if is_down(agent) {
            return None;
        }
        let random = || Planned::from(plan.random(choices)).in_stage("random cases");
        Some(self.agenda.case(index).unwrap_or_else(random))
    }

    fn first_round(&self) -> u64 {
        self.agenda.first_round()
    }

    fn stages(&mut self, time_max: Duration) -> Vec<StageTally> {
        let is_cut_short = |stage: &StageTally| stage.has_more && stage.total < Some(COUNTED_MIN);
        let mut sizes = self.agenda.sizes(time_max);
        while sizes.iter().any(is_cut_short) {
            sizes = self.agenda.sizes(Duration::ZERO);
        }
        sizes
    }

    fn finish(&mut self, agent: &mut Agent, outcome: &mut Outcome) {
        let mut clean_run = std::mem::take(&mut self.clean_run);
        // Every shard has a clean run, so it counts only for what no other case has shown.
        if clean_run.findings.is_empty() {
            clean_run.total = Tally::default();
            clean_run.checks.retain(|clean| {
                !outcome.checks.iter().any(|it| it.name == clean.name && it.held + it.violated > 0)
            });
        }
        outcome.merge(clean_run);

        let testbed = &agent.testbed;
        for (name, _) in &testbed.setup.upstreams {
            if testbed.observed.has_connected && !testbed.observed.upstreams.contains(name) {
                testbed.notes.note(format!("the agent never called upstream {name}"));
            }
        }
        if let Some(cluster) = &testbed.cluster {
            testbed.notes.list("the API server does not model", cluster.unmodelled());
        }
    }
}

/// The slow stages of an agent. It has none before it is calibrated.
pub(crate) fn slow_stages(agent: &Agent, search: &Search) -> Vec<SlowStage> {
    let Some(profile) = &agent.profile else { return Vec::new() };
    // An MQTT 5 client may take a shorter keep-alive from the broker.
    let can_wait = |own| profile.is_all_v5 || agent.testbed.can_wait_out_silence(own);
    let with_silence = profile.keep_alive.is_some_and(can_wait);
    slow::stages(&Plan::new(profile, Vec::new(), 0), profile, search, with_silence)
}

fn is_down(agent: &Agent) -> bool {
    agent.testbed.supervisor.down_reason().is_some()
}
