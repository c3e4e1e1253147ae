//! Workloads and faults, combined at random.

use std::collections::BTreeSet;

use crashloop_apiserver::{Reach, WorkloadFault};
use crashloop_core::{Case, Choices};

use crate::sweep::effects;
use crate::{Called, Disturbance, NthCall, ObjectName, Plan, Step, When};

const CHANGES_MAX: usize = 5;
const FAULTS_MAX: usize = 3;
/// How many objects one sample may stand for.
const COPIES_MAX: usize = 2;

impl Plan {
    /// A random case. `workload` decides its changes, and `faults` the rest, so cases that share a
    /// workload can share the run with no faults that they are compared with.
    pub fn random(&self, workload: &mut Choices, faults: &mut Choices) -> Case<Step> {
        let calls: Vec<&Called> = self.calls.iter().flatten().collect();
        let mut steps = self.random_changes(workload);
        for step in &mut steps {
            *step = step.clone().at(random_time(&calls, faults));
        }
        for _ in 0..=faults.below(FAULTS_MAX) {
            let fault = if self.has_pods && faults.one_in(5) {
                passing_trouble(faults)
                    .map(|by| Step::Disturb { by, when: random_time(&calls, faults) })
            } else {
                self.random_fault(faults)
            };
            if let Some(fault) = fault {
                steps.insert(faults.below(steps.len() + 1), fault);
            }
        }
        Case::seeded(steps, faults.any())
    }

    /// An outage, or a fault in one request.
    pub fn random_fault(&self, choices: &mut Choices) -> Option<Step> {
        let calls: Vec<&Called> = self.calls.iter().flatten().collect();
        if choices.one_in(3) {
            let of = choices.pick(&self.outages())?.clone();
            let changes = choices.below(4) as u32;
            return Some(Step::Outage { of, changes, when: random_time(&calls, choices) });
        }
        let (on, call) = random_call(&calls, choices)?;
        Some(Step::Fault { on, effect: *choices.pick(&effects(call, self.takes_signals))? })
    }

    fn random_changes(&self, choices: &mut Choices) -> Vec<Step> {
        let mut steps = self.clean().steps;
        choices.shuffle(&mut steps);
        let mut live: BTreeSet<_> = steps.iter().filter_map(Step::target).collect();
        for _ in 0..choices.below(CHANGES_MAX + 1) {
            let Some(sample) = choices.pick(&self.samples) else { break };
            let mutant = match choices.below(4) {
                0 => sample.plain.clone(),
                1 => sample.edited.clone(),
                _ => sample.mutator.random(choices).0,
            };
            let copy = if choices.one_in(3) { 1 + choices.below(COPIES_MAX) } else { 1 };
            let mutant = Self::renamed(&mutant, copy);
            let name = ObjectName::of(&mutant.value());
            if choices.one_in(3) && live.remove(&name) {
                steps.push(Step::delete(name));
            } else {
                live.insert(name);
                steps.push(Step::apply(mutant));
            }
        }
        steps
    }
}

/// Trouble with Pods that is over by the end of the case.
fn passing_trouble(choices: &mut Choices) -> Option<Disturbance> {
    if choices.one_in(2) {
        let nth = 1 + choices.below(3) as u32;
        return Some(Disturbance::PodLoss { nth, is_eviction: choices.one_in(2) });
    }
    let faults = [WorkloadFault::Unready, WorkloadFault::CrashLoop, WorkloadFault::Unschedulable];
    Some(Disturbance::Unhealthy { fault: *choices.pick(&faults)?, reach: Reach::All, heals: true })
}

fn random_time(calls: &[&Called], choices: &mut Choices) -> When {
    match choices.below(4) {
        2 => When::AtOnce,
        3 => random_call(calls, choices).map_or(When::AtRest, |(call, _)| When::Before(call)),
        _ => When::AtRest,
    }
}

/// Early requests are preferred, since a late one may never be made.
fn random_call<'a>(calls: &[&'a Called], choices: &mut Choices) -> Option<(NthCall, &'a Called)> {
    let call = *choices.pick(calls)?;
    Some((call.class.nth(*choices.pick(&[1, 1, 1, 2, 2, 3, 4])?), call))
}
