//! The mutating webhooks of one request: a round through all, and a second for those that ask.

use super::admission::Pass;
use super::chain::{Chain, decoded};
use crate::review::Response;
use crate::step::Admission;
use crashloop_apiserver::review::{Operation, Request, Webhook};
use crashloop_manifest::Stage;
use std::sync::Arc;

/// What came of one webhook's turn.
enum Turn {
    Skipped,
    Allowed { has_changed: bool },
    Refused,
}

/// Where a webhook stands with `reinvocationPolicy: IfNeeded`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// It has not been called, or does not ask to be called again.
    Out,
    UpToDate,
    /// The object has changed since it was called.
    Behind,
}

impl Chain<'_> {
    /// Whether the mutating webhooks all allow it. `None` if a request failed.
    pub(super) fn mutate(
        &mut self,
        step: &Admission,
        request: &mut Request,
        pass: Pass,
    ) -> Option<bool> {
        let hooks: Vec<_> = self.manifests.hooks.iter().filter(|hook| hook.mutating).collect();
        let mut standings = vec![Standing::Out; hooks.len()];
        let mut is_changed = false;
        for is_second_round in [false, true] {
            if is_second_round {
                if !is_changed || standings.iter().all(|it| *it == Standing::Out) {
                    break;
                }
                if rerun_own_plugins(request) {
                    fall_behind(&mut standings);
                }
            }
            for (index, hook) in hooks.iter().enumerate() {
                if is_second_round && standings[index] != Standing::Behind {
                    continue;
                }
                let has_changed = match self.turn(hook, step, request, pass)? {
                    Turn::Skipped => continue,
                    Turn::Refused => return Some(false),
                    Turn::Allowed { has_changed } => has_changed,
                };
                if has_changed {
                    is_changed = true;
                    fall_behind(&mut standings);
                }
                if hook.reinvoked {
                    standings[index] = Standing::UpToDate;
                }
                if is_second_round {
                    self.sender.log().tag("reinvoked");
                }
            }
        }
        Some(true)
    }

    fn turn(
        &mut self,
        hook: &Arc<Webhook>,
        step: &Admission,
        request: &mut Request,
        pass: Pass,
    ) -> Option<Turn> {
        let asked = match self.asked_of(hook, request) {
            Some(Some(asked)) if hook.allows_dry_run || !request.dry_run => asked,
            Some(None) => return Some(Turn::Skipped),
            // A conversion that failed may have ended the process.
            _ => return self.sender.server().is_healthy().then_some(Turn::Refused),
        };
        let (review, response) = self.send_to(hook, step, asked.clone(), pass);
        let response = match response {
            Some(response) => response,
            // Calibration has just found that the program does not serve this path.
            None if self.is_absent(review.path()) => return Some(Turn::Skipped),
            None => return None,
        };
        let result = match &response {
            Response::Allowed { patched: Some(patched), .. } => Some(decoded(&asked, patched)),
            _ => None,
        };
        if pass == Pass::Tested {
            self.sender.examine_mutation(step, &review, &response, result.as_ref());
        }
        if matches!(response, Response::Refused { .. }) {
            return Some(Turn::Refused);
        }
        let Some(result) = result.filter(|it| *it != asked.object) else {
            return Some(Turn::Allowed { has_changed: false });
        };
        request.object = match asked.requested_as {
            Some(_) => self.in_version(result, &request.kind)?,
            None => result,
        };
        Some(Turn::Allowed { has_changed: true })
    }
}

fn fall_behind(standings: &mut [Standing]) {
    standings
        .iter_mut()
        .filter(|it| **it == Standing::UpToDate)
        .for_each(|it| *it = Standing::Behind);
}

/// The server's own plugins come first in the second round too, so that an added container gets the
/// token of its Pod. Says whether they changed anything.
fn rerun_own_plugins(request: &mut Request) -> bool {
    if request.operation != Operation::Create || !request.subresource.is_empty() {
        return false;
    }
    let admitted = request.kind.admit(request.object.clone(), Stage::Mutating).ok();
    admitted.filter(|it| *it != request.object).map(|it| request.object = it).is_some()
}
