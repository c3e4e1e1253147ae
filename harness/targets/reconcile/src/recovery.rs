//! What `same-end-state` expects after a [`Disturbance`]. Those leave marks that a correct controller
//! may keep, such as a count of failovers or a child of the previous release.

use std::rc::Rc;

use crashloop_apiserver::Reach;
use crashloop_core::Case;

use crate::compare::{How, Mismatch, differences, mismatches, shown};
use crate::fields::Masks;
use crate::{Difference, Disturbance, Run, Snapshot, Step};

/// How closely a run must match one with no faults.
pub(super) enum Expectation {
    Same,
    /// It must have all that the other has, but for these fields, and may have more.
    NoLess {
        stripped: Vec<String>,
    },
    /// It must have the same children, and be as ready. Their fields may tell of a failover.
    ReadyAgain,
}

impl Expectation {
    /// `None` if no particular end state can be expected.
    pub fn of(case: &Case<Step>, run: &Run) -> Option<Self> {
        let (mut expectation, mut stripped) = (Self::Same, Vec::new());
        for step in run.fired_steps(case) {
            let Step::Disturb { by, .. } = step else { continue };
            match by {
                // A controller may find its children by their labels, and then rightly loses them.
                Disturbance::Lack { field, .. } if field.ends_with("labels") => return None,
                Disturbance::Lack { field, .. } => stripped.push(field.clone()),
                Disturbance::Unhealthy { reach: Reach::NewTemplates, .. }
                    if is_undone(case, run) =>
                {
                    expectation = Self::ReadyAgain;
                }
                _ if by.is_lasting() => return None,
                Disturbance::Upgrade => stripped.push("status.".to_owned()),
                _ => expectation = Self::ReadyAgain,
            }
        }
        Some(match expectation {
            Self::Same if !stripped.is_empty() => Self::NoLess { stripped },
            expectation => expectation,
        })
    }

    pub fn differences(
        &self,
        masks: &Masks,
        end: &Snapshot,
        usual: &[Rc<Snapshot>],
    ) -> Vec<Difference> {
        let stripped = match self {
            Self::Same => return differences(masks, end, usual),
            Self::ReadyAgain => None,
            Self::NoLess { stripped } => Some(stripped),
        };
        let mut found = mismatches(masks, end, usual);
        found.retain(|it| {
            let is_less = match (&it.how, stripped) {
                // A Pod that was replaced may have the next free name.
                (How::Missing, _) => it.object.kind != "Pod",
                (How::Field { path, should: Some(_), .. }, Some(stripped)) => {
                    !path.starts_with("status.") && !stripped.iter().any(|it| path.starts_with(it))
                }
                _ => false,
            };
            // What has run once is not run again, and stays as the earlier process made it.
            let is_done = matches!(it.object.kind.as_str(), "Job" | "PersistentVolumeClaim");
            is_less && !is_done && !end.complains_of(it.object.owner.as_ref(), &usual[0])
        });
        let mut found = shown(found, Mismatch::signature, "with no faults");
        // A status that was stripped need not come back before the next change.
        if stripped.into_iter().flatten().all(|it| it == "status." || !it.starts_with("status")) {
            found.extend(not_ready_again(end, &usual[0]));
        }
        found
    }
}

/// Whether the user's last edit put the object back as it was.
fn is_undone(case: &Case<Step>, run: &Run) -> bool {
    let last = run.changes().last().map(|change| &case.steps[change.step]);
    last.is_some_and(Step::is_undo)
}

fn not_ready_again(end: &Snapshot, usual: &Snapshot) -> Vec<Difference> {
    let differences = end.users_objects(None).filter_map(|(name, object)| {
        let (told, usual) = (&object.told, &usual.objects.get(name)?.told);
        let words = match (&usual.ready, &usual.phase) {
            _ if told.ready.is_some() || told.names_a_new_failure(usual) => return None,
            (Some(claim), _) => format!("{name} is never ready again, but with no faults {claim}"),
            (None, Some(phase))
                if phase.eq_ignore_ascii_case("running") && told.phase != usual.phase =>
            {
                format!("{name} is never {phase} again, as it is with no faults")
            }
            _ => return None,
        };
        Some(Difference { signature: format!("{} not ready again", object.kind), words })
    });
    differences.collect()
}
