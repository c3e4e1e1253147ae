//! Which comparisons a run calls for.

use crashloop_apiserver::WorkloadFault;
use crashloop_core::{Case, Trouble};

use super::Scene;
use crate::fault_free::workload;
use crate::step::Intent;
use crate::{Aspect, CaseRunner, Disturbance, Fact, Outage, Run, Step};

impl Aspect {
    /// Each tries one thing. With two at once, a difference could be blamed on neither.
    pub(crate) fn of(case: &Case<Step>, run: &Run) -> Vec<Self> {
        let changes = workload(case, run);
        let has = |wanted| changes.iter().any(|step| step.intent() == wanted);
        let is_odd = |step: &Step| step.is_mutated() && step.intent() == Intent::Apply;
        let has_deletion = changes.iter().any(|step| matches!(step, Step::Delete { .. }));
        let fired = run.fired_steps(case);
        if changes.iter().any(is_odd) {
            return Vec::new();
        }
        match fired.as_slice() {
            [] if run.has_met_fault() => Vec::new(),
            [] if has(Intent::Neighbor) => vec![Self::Neighbor],
            [] if has(Intent::Edit) => vec![Self::Edit, Self::Generation],
            [] => vec![Self::Generation],
            // Any cached controller recreates the children of an object whose deletion it has yet to see.
            [Step::Outage { of: Outage::Lag { .. }, .. }] if !has_deletion => vec![Self::Surplus],
            [Step::Disturb { by: Disturbance::Unhealthy { fault, heals: false, .. }, .. }] => {
                match fault {
                    WorkloadFault::JobFails => vec![Self::FailedJob],
                    _ => vec![Self::Health],
                }
            }
            _ => Vec::new(),
        }
    }
}

impl<R: CaseRunner> Scene<'_, R> {
    /// The fact for `aspect`, unless there is nothing to compare.
    pub fn contrast(&mut self, aspect: Aspect) -> Result<Option<Fact>, Trouble> {
        let run = self.run;
        // Any run may show a generation, so one that does not has missed nothing.
        let is_missed = aspect != Aspect::Generation && !run.has_crashed();
        let missed = |why: String| Ok(is_missed.then_some(Fact::NotContrasted(aspect, why)));
        let Some(end) = run.end(self.fault_free.allows_stuck) else {
            let obstacle =
                run.facts().find(|it| matches!(it, Fact::Unreached(_) | Fact::CutOff(_)));
            return obstacle.map_or(Ok(None), |obstacle| missed(obstacle.to_string()));
        };
        let changes = workload(self.case, run);
        let differences = match aspect {
            Aspect::Surplus => self.surplus(&changes, end)?,
            Aspect::Health => self.false_readiness(&changes, end)?,
            Aspect::FailedJob => self.hidden_failures(&changes, end)?,
            Aspect::Generation => super::honesty::stale_generations(end),
            Aspect::Edit => self.leftovers_of_edits(&changes, end)?,
            Aspect::Neighbor => self.crosstalk(&changes, end)?,
        };
        if differences.is_none() && self.lacks_reference {
            return missed("the run to compare with did not settle".to_owned());
        }
        Ok(differences.map(|differences| Fact::Contrasted(aspect, differences)))
    }
}
