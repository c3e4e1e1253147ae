//! Cases that combine several variations.

use crate::calibrate::Profile;
use crate::object::identity_of;
use crate::step::Step;
use crashloop_apiserver::Reach;
use crashloop_core::Choices;
use crashloop_program::MockFault;

const STEPS_MAX: usize = 4;

pub(super) fn random_case(
    profile: &Profile,
    faults: &[MockFault],
    choices: &mut Choices,
) -> Vec<Step> {
    let lifecycle = profile.lifecycle;
    let mut steps = Vec::new();
    if choices.one_in(4) {
        steps.push(Step::Hurry);
    }
    steps.push(lifecycle.apply(lifecycle.parent.random(choices).0));
    for _ in 0..choices.below(STEPS_MAX + 1) {
        steps.extend(match choices.below(6) {
            0 => Some(Step::Hurry),
            1 => Some(lifecycle.apply(lifecycle.parent.random(choices).0)),
            2 => choices.pick(&profile.related).map(|it| Step::Related(it.random(choices).0)),
            _ => disturbance(profile, faults, choices),
        });
    }
    if choices.one_in(2) {
        steps.push(Step::Delete { foreground: choices.one_in(4) });
    }
    steps
}

/// The loss of a related object, an upstream's fault, a workload's, or a change to a child.
fn disturbance(profile: &Profile, faults: &[MockFault], choices: &mut Choices) -> Option<Step> {
    match choices.below(5) {
        0 if !profile.related.is_empty() => {
            choices.pick(&profile.related).map(|it| Step::Unrelate(identity_of(it.sample())))
        }
        1 if !faults.is_empty() => choices.pick(faults).cloned().map(Step::Upstream),
        2 if !profile.workload_faults.is_empty() => {
            let fault = *choices.pick(&Vec::from_iter(profile.workload_faults.iter().copied()))?;
            let reach = if choices.one_in(2) { Reach::All } else { Reach::NewTemplates };
            Some(Step::Strike { fault, reach })
        }
        _ => choices.pick(&profile.child_changes).cloned(),
    }
}
