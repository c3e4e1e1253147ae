//! The requests that follow up a response: a second pass, and repeats that tell a cause from chance.

use super::case::CaseRun;
use super::chain::{Sender, decoded};
use super::log::CaseLog;
use super::server::Server;
use super::validity::{caused_by_patch, errors_of};
use crate::compare::{Difference, differences};
use crate::fact::{Change, Fact};
use crate::review::{Payload, Response, Review};
use crate::step::{Admission, NEWER_FIELD};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

/// A response that picks one of two values at random goes unnoticed once in 2 to this power.
const REPEATS_MAX: usize = 14;
const WRITE_REPEATS: u32 = 4;
/// How long a write may lag behind the response.
const WRITE_LAG_MAX: Duration = Duration::from_millis(20);

impl Sender for CaseRun<'_> {
    fn server(&mut self) -> &mut Server {
        self.server
    }

    fn log(&mut self) -> &mut CaseLog {
        &mut self.log
    }

    fn send(&mut self, review: &Arc<Review>) -> Option<Response> {
        self.send_and_record(review)
    }

    /// A write counts if it comes with each repeat of the request, and in no pause between them.
    fn send_dry_run(&mut self, step: &Admission, review: &Arc<Review>) -> Option<Response> {
        if self.has_upstream_fault {
            return self.send(review);
        }
        // Waiting for late writes is slow, so only the unchanged samples get that.
        let is_unchanged = step.object.mutant.edits.is_empty();
        let lag = if is_unchanged { WRITE_LAG_MAX } else { Duration::ZERO };
        let (cluster, clock) = (self.cluster, self.server.clock.clone());
        let writes_within = |pause: Duration| {
            clock.sleep(pause);
            cluster.take_writes()
        };
        cluster.take_writes();
        let response = self.send(review)?;
        let mut writes: BTreeSet<String> = writes_within(lag);
        for repeat in 1..=WRITE_REPEATS {
            if writes.is_empty() {
                break;
            }
            tracing::info!("repeating a dry run, to see whether it causes {writes:?}");
            let began = clock.now();
            self.repeat(review)?;
            writes = &writes & &writes_within(lag);
            writes = &writes - &writes_within(clock.since(began) * repeat);
        }
        self.log.fact(Fact::DryRun { review: Arc::clone(review), write: writes.pop_first() });
        Some(response)
    }

    fn examine_mutation(
        &mut self,
        step: &Admission,
        review: &Arc<Review>,
        response: &Response,
        result: Option<&Value>,
    ) {
        // A patch that is built from a faulty upstream response says nothing about the webhook.
        // Nor does a reinvocation add anything about one that has just changed its own output.
        if self.has_upstream_fault || self.log.has_changed_own_output(review.path()) {
            return;
        }
        let Payload::Admission(_, request) = &review.payload else { return };
        let mut errors = Vec::new();
        let mut change = None;
        if let Some(result) = result {
            errors = errors_of(request, result);
            if errors.is_empty() {
                change = self.second_pass(step, review, response, result);
            } else if let Response::Allowed { patched: Some(patched), .. } = response {
                errors = caused_by_patch(errors, request, patched, &self.manifests.bundle.samples);
            }
        }
        self.log.fact(Fact::Mutated { review: Arc::clone(review), errors });
        self.log.fact(Fact::SecondPass { review: Arc::clone(review), change });
        if let Some(place) = step.newer_field().filter(|it| it.get(&request.object).is_some()) {
            let is_kept = match response {
                Response::Allowed { patched: Some(patched), .. } => {
                    let name = |object: &Value| place.get(object).map(|it| it["name"].clone());
                    // A container that has moved or gone was not merely decoded and encoded again.
                    holds_key(patched, NEWER_FIELD) || name(patched) != name(&request.object)
                }
                _ => true,
            };
            self.log.fact(Fact::NewerField {
                review: Arc::clone(review),
                place: place.clone(),
                is_kept,
            });
        }
    }
}

impl CaseRun<'_> {
    fn second_pass(
        &mut self,
        step: &Admission,
        review: &Arc<Review>,
        response: &Response,
        result: &Value,
    ) -> Option<Change> {
        let Payload::Admission(hook, request) = &review.payload else { return None };
        let mut again = request.clone();
        again.object = result.clone();
        if again.object == request.object || !self.manifests.reaches(hook, &again) {
            return None;
        }
        let second = Payload::Admission(Arc::clone(hook), again);
        match self.send(&Arc::new(Review::new(second, &step.options)))? {
            Response::Allowed { patched, .. } => {
                let [before, after] = [result.clone(), decoded(request, &patched?)];
                let found = differences(&json!({ "object": before }), &json!({ "object": after }));
                let mut difference = self.first_deterministic(review, response, found)?;
                difference.path = difference.path.segments()[1..].iter().cloned().collect();
                Some(Change::Edit { cause: difference.cause(request.kind.schema()), difference })
            }
            Response::Refused { message, .. } => {
                // It may deny whatever it has seen before.
                let first = self.repeat(review)?;
                matches!(first, Response::Allowed { .. }).then_some(Change::Denial(message))
            }
            Response::Converted(_) => None,
        }
    }

    /// The first of `found` at a place where the responses to `review` are deterministic.
    ///
    /// A clock that has ticked since `response` shows in any repeat, so there is no need to wait.
    pub(super) fn first_deterministic(
        &mut self,
        review: &Arc<Review>,
        response: &Response,
        mut found: Vec<Difference>,
    ) -> Option<Difference> {
        let path = review.path();
        for repeat in 0..=REPEATS_MAX {
            let varying = self.varying.entry(path.to_owned()).or_default();
            found.retain(|difference| !varying.explains(difference));
            if found.is_empty() || repeat == REPEATS_MAX {
                break;
            }
            let [first, again] = [response, &self.repeat(review)?].map(|it| it.to_value(review));
            if first["allowed"] != again["allowed"] {
                return None;
            }
            self.varying.get_mut(path)?.learn(&first, &again);
        }
        let is_secret =
            matches!(&review.payload, Payload::Admission(_, it) if it.kind.kind == "Secret");
        found.into_iter().next().map(|it| if is_secret { it.masked() } else { it })
    }
}

fn holds_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Object(map) => map.contains_key(key) || map.values().any(|it| holds_key(it, key)),
        Value::Array(items) => items.iter().any(|it| holds_key(it, key)),
        _ => false,
    }
}
