//! `honest-status`: what an object's status says must follow from its workloads and its spec.

use std::rc::Rc;

use crashloop_apiserver::{Reach, WorkloadFault};

use super::scene::{Contrasted, Scene};
use crate::fields::{Masks, general};
use crate::health::Unhealthy;
use crate::snapshot::Remaining;
use crate::{CaseRunner, Difference, Disturbance, Snapshot, Step};

/// A child that is unhealthy, and the user's object that it belongs to.
struct Ailing<'a> {
    child: &'a str,
    how: &'a Unhealthy,
    name: &'a str,
    owner: &'a Remaining,
}

/// An object with no status claims nothing.
fn ailing(end: &Snapshot) -> impl Iterator<Item = Ailing<'_>> {
    end.objects.iter().filter(|(_, it)| it.is_child).filter_map(|(child, object)| {
        let (name, owner) = end.objects.get_key_value(object.owner.as_ref()?)?;
        let how = object.unhealthy.as_ref()?;
        owner.has_own_status.then_some(Ailing { child, how, name, owner })
    })
}

impl<R: CaseRunner> Scene<'_, R> {
    pub(super) fn false_readiness(&mut self, changes: &[Step], end: &Snapshot) -> Contrasted {
        if ailing(end).next().is_none() {
            return Ok(None);
        }
        if ailing(end).all(|it| it.owner.told.ready.is_none()) {
            return Ok(Some(Vec::new()));
        }
        Ok(self.end_of(changes)?.map(|healthy| false_readiness(end, &healthy)))
    }

    /// A failure shows if the status is neither that of a Job that succeeds nor of one that goes on.
    pub(super) fn hidden_failures(&mut self, changes: &[Step], end: &Snapshot) -> Contrasted {
        if ailing(end).all(|it| *it.how != Unhealthy::JobFailed) {
            return Ok(None);
        }
        let hanging = Step::disturb(Disturbance::Unhealthy {
            fault: WorkloadFault::JobHangs,
            reach: Reach::All,
            heals: false,
        });
        let Some(healthy) = self.end_of(changes)? else { return Ok(None) };
        let masks = self.fault_free.nondeterministic.confirmed();
        let as_if_done = hidden_failures(&masks, end, std::slice::from_ref(&healthy), "succeeds");
        if !as_if_done.is_empty() {
            return Ok(Some(as_if_done));
        }
        // The fault takes its place among the changes, so that it strikes the same Jobs.
        let mut steps = changes.to_vec();
        let earlier = self.case.steps.iter().position(|it| matches!(it, Step::Disturb { .. }));
        steps.insert(self.run.changes().filter(|it| Some(it.step) < earlier).count(), hanging);
        let Some(running) = self.end_of(&steps)? else { return Ok(None) };
        Ok(Some(hidden_failures(&masks, end, &[running], "is still running")))
    }
}

pub(super) fn false_readiness(end: &Snapshot, healthy: &Snapshot) -> Vec<Difference> {
    let differences = ailing(end).filter_map(|Ailing { child, how, name, owner }| {
        let (claim, usual) = (owner.told.ready.as_ref()?, &healthy.objects.get(name)?.told);
        // Any other condition or phase than usual, such as Degraded or Progressing, tells of it.
        let is_told = owner.told.has_new_complaint(usual) || owner.told.summary != usual.summary;
        if is_told || healthy.objects.get(child)?.unhealthy.is_some() {
            return None;
        }
        let (sort, trouble) = match how {
            Unhealthy::Unready { ready, wanted } => {
                ("unready Pods", format!("{ready} of the {wanted} Pods of {child} are ready"))
            }
            Unhealthy::StuckRollout => {
                ("a stuck rollout", format!("the rollout of {child} is stuck"))
            }
            Unhealthy::JobFailed => return None,
        };
        Some(Difference {
            signature: format!("{} ready with {sort}", owner.kind),
            words: format!("{trouble}, but {name} says that all is well: {claim}"),
        })
    });
    differences.collect()
}

pub(super) fn hidden_failures(
    masks: &Masks,
    end: &Snapshot,
    others: &[Rc<Snapshot>],
    when: &str,
) -> Vec<Difference> {
    let status = |object: &Remaining| {
        let mut fields = object.fields.clone();
        fields.retain(|path, _| {
            path.starts_with("status.") && !masks.contains(&(object.kind.clone(), general(path)))
        });
        fields
    };
    let failed = ailing(end).filter(|it| *it.how == Unhealthy::JobFailed);
    let hidden = failed.filter(|Ailing { name, owner, .. }| {
        let mut twins = others.iter().filter_map(|other| other.objects.get(*name));
        twins.any(|twin| status(twin) == status(owner) && !owner.told.has_new_complaint(&twin.told))
    });
    let differences = hidden.map(|Ailing { child, name, owner, .. }| Difference {
        signature: format!("{} hides a failed Job", owner.kind),
        words: format!(
            "{child} has failed, but the status of {name} is the same as when it {when}"
        ),
    });
    differences.collect()
}

/// `None` if no status has an `observedGeneration` to judge.
pub(super) fn stale_generations(end: &Snapshot) -> Option<Vec<Difference>> {
    let judged = end.objects.iter().filter(|(_, it)| it.is_generation_observed.is_some());
    let mut judged = judged.filter(|(_, it)| !it.has_refused_write).peekable();
    judged.peek()?;
    let stale = judged.filter(|(_, it)| {
        // A controller may hold the number back while it has a problem, and say so.
        let is_told = it.told.has_new_complaint(&Default::default()) && it.told.ready.is_none();
        it.is_generation_observed == Some(false) && !is_told
    });
    let differences = stale.map(|(name, object)| Difference {
        signature: format!("{} observedGeneration", object.kind),
        words: format!("status.observedGeneration of {name} never catches up with its generation"),
    });
    Some(differences.collect())
}
