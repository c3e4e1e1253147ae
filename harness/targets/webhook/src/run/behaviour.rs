//! What guidance sees of a case: how each webhook responded, and with what patch or denial.

use super::case::{Answered, CaseRun};
use crate::review::{Payload, Response};
use crate::step::Step;
use crashloop_guidance::{Echoes, Observer, Reached};

const OUTCOMES: &str = "webhook outcomes";

pub(super) fn reached_by(steps: &[Step], run: &mut CaseRun, observer: &mut Observer) -> Reached {
    observer.expect(Echoes::of(steps.iter().flat_map(Step::mutants)));
    for Answered { review, response, .. } in &run.answered {
        let path = review.path();
        let outcome = match (response, &review.payload) {
            (Response::Allowed { patched, warnings }, Payload::Admission(_, request)) => {
                warnings.iter().for_each(|warning| observer.heard(path, warning));
                patched.iter().for_each(|it| observer.changed(path, &request.object, it));
                if patched.is_some() { "patched" } else { "allowed" }
            }
            (Response::Refused { message, .. }, _) => {
                observer.heard(path, message);
                observer.refused(message);
                "refused"
            }
            _ => "converted",
        };
        let request = match &review.payload {
            Payload::Admission(..) => review.to_string(),
            Payload::Conversion(_, request) => format!("{} to {path}", request.desired),
        };
        observer.saw(OUTCOMES, &format!("{request}: {outcome}"));
    }
    for call in run.cluster.take_kinds_of_call() {
        observer.saw("calls", &call);
    }
    if run.log.has_crash() || run.log.has_time_out() {
        observer.failed();
    }
    // A refusal can be put down to an object only if that was sent, and alone.
    let step = (steps.len() == 1 && !run.answered.is_empty()).then_some(0);
    observer.look(&mut run.server.supervisor, step)
}
