//! Workloads that are unhealthy: from the start, later on, or after an edit.

use crashloop_apiserver::{Reach, WorkloadFault};

use super::clean::CleanRun;
use super::edits::{edit, undo};
use crate::snapshot::Remaining;
use crate::{Disturbance, Plan, Step};

pub(super) const WITH_PODS: [&str; 5] =
    ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Pod"];
const PODS_LOST_MAX: u32 = 3;

fn unhealthy(fault: WorkloadFault, reach: Reach, heals: bool) -> Step {
    Step::disturb(Disturbance::Unhealthy { fault, reach, heals })
}

impl Plan {
    pub(super) fn unhealthy_workloads(&self, clean: &CleanRun) -> (Vec<Vec<Step>>, Vec<Vec<Step>>) {
        use WorkloadFault::{ClaimPending, CrashLoop, JobFails, JobHangs, Unready, Unschedulable};
        let early =
            |fault, heals| [vec![unhealthy(fault, Reach::All, heals)], self.clean().steps].concat();
        let late = |fault, heals| self.clean_and([unhealthy(fault, Reach::All, heals)]);
        let lost = |nth, is_eviction| {
            self.clean_and([Step::disturb(Disturbance::PodLoss { nth, is_eviction })])
        };
        let (mut first_round, mut rest) = (Vec::new(), Vec::new());
        if clean.has_child(&["Job", "CronJob"]) {
            first_round.push(early(JobFails, false));
            rest.extend([early(JobHangs, false), early(JobHangs, true)]);
        }
        if !clean.has_child(&WITH_PODS) {
            return (first_round, rest);
        }
        first_round.extend([early(Unready, false), late(CrashLoop, false), lost(1, false)]);
        let mut rollouts = self.ranked_edits(clean);
        rollouts.retain(|it| it.reach.iter().any(|(_, path)| path.starts_with("spec.template.")));
        // A new image is the usual bad edit.
        rollouts.sort_by_key(|it| !it.reach.iter().any(|(_, path)| path.ends_with(".image")));
        let rollouts = rollouts.into_iter().map(|it| it.mutant).chain(self.added_image());
        for (rollout, fault) in rollouts.zip([CrashLoop, Unschedulable, Unready]) {
            let bad_edit = [unhealthy(fault, Reach::NewTemplates, false), edit(&rollout)];
            let stuck = self.clean_and(bad_edit);
            rest.push([&stuck[..], &[undo(&rollout)]].concat());
            if fault == CrashLoop {
                first_round.push(stuck);
            } else {
                rest.push(stuck);
            }
        }
        rest.extend([late(Unready, true), lost(1, true), early(Unschedulable, false)]);
        rest.extend([early(CrashLoop, false), late(Unready, false), late(CrashLoop, true)]);
        rest.extend([Unschedulable, CrashLoop, Unready].map(|fault| early(fault, true)));
        let has_templates = |(_, child): (_, &Remaining)| {
            child.fields.keys().any(|path| path.starts_with("spec.volumeClaimTemplates"))
        };
        if clean.has_child(&["PersistentVolumeClaim"]) || clean.children().any(has_templates) {
            rest.extend([early(ClaimPending, false), early(ClaimPending, true)]);
        }
        rest.extend((2..=PODS_LOST_MAX).map(|nth| lost(nth, nth % 2 == 1)));
        (first_round, rest)
    }
}
