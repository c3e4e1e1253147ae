//! The experiments that follow a call: a second pass, and repeats that tell a cause from chance.

use super::Rig;
use super::admit::decoded;
use crate::call::{Answer, Call, Question};
use crate::compare::{Difference, differences};
use crate::fact::{Change, Fact};
use crate::step::{Admission, NEWER_FIELD};
use crashloop_apiserver::review::Request;
use crashloop_manifest::FieldError;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

/// A reply that picks one of two at random goes unnoticed once in 2 to this power.
const REPEATS_MAX: usize = 14;
const WRITE_REPEATS: u32 = 4;
/// How long a write may lag behind the reply.
const WRITE_LAG_MAX: Duration = Duration::from_millis(20);

impl Rig<'_> {
    /// `result` is the patched object as the server reads it, if there was a patch.
    pub(super) fn judge_mutation(
        &mut self,
        step: &Admission,
        call: &Arc<Call>,
        answer: &Answer,
        result: Option<&Value>,
    ) {
        let Question::Admission(_, request) = &call.question else { return };
        let (mut errors, mut change) = (Vec::new(), None);
        if let Some(result) = result {
            errors = errors_of(request, result);
            if errors.is_empty() {
                change = self.second_pass(step, call, answer, result);
            } else if !errors_of(request, &decoded(request, &request.object)).is_empty() {
                errors.clear();
            }
        }
        self.log.fact(Fact::Mutated { call: Arc::clone(call), errors });
        self.log.fact(Fact::SecondPass { call: Arc::clone(call), change });
        if let Some(place) = step.newer_field().filter(|it| it.get(&request.object).is_some()) {
            let is_kept = match answer {
                Answer::Allowed { patched: Some(patched), .. } => {
                    let name = |object: &Value| place.get(object).map(|it| it["name"].clone());
                    // A container that has moved or gone was not merely decoded and encoded again.
                    holds_key(patched, NEWER_FIELD) || name(patched) != name(&request.object)
                }
                _ => true,
            };
            self.log.fact(Fact::NewerField {
                call: Arc::clone(call),
                place: place.clone(),
                is_kept,
            });
        }
    }

    fn second_pass(
        &mut self,
        step: &Admission,
        call: &Arc<Call>,
        answer: &Answer,
        result: &Value,
    ) -> Option<Change> {
        let Question::Admission(hook, request) = &call.question else { return None };
        let mut again = request.clone();
        again.object = result.clone();
        if again.object == request.object || !self.manifests.reaches(hook, &again) {
            return None;
        }
        let second = Question::Admission(Arc::clone(hook), again);
        match self.ask(&Arc::new(Call::new(second, &step.quirks)))? {
            Answer::Allowed { patched, .. } => {
                let [before, after] = [result.clone(), decoded(request, &patched?)];
                let found = differences(&json!({ "object": before }), &json!({ "object": after }));
                let mut difference = self.unexplained(call, answer, found)?;
                difference.path = difference.path.segments()[1..].iter().cloned().collect();
                Some(Change::Edit { cause: difference.cause(request.kind.schema()), difference })
            }
            Answer::Refused { message, .. } => {
                // It may deny whatever it has seen before.
                let first = self.ask_quietly(call)?;
                matches!(first, Answer::Allowed { .. }).then_some(Change::Denial(message))
            }
            Answer::Converted(_) => None,
        }
    }

    /// The first of `found` at a place where the replies to `call` do not vary by themselves.
    ///
    /// A clock that has ticked since `answer` shows in any repeat, so there is no need to wait.
    pub(super) fn unexplained(
        &mut self,
        call: &Arc<Call>,
        answer: &Answer,
        mut found: Vec<Difference>,
    ) -> Option<Difference> {
        let path = call.path();
        for repeat in 0..=REPEATS_MAX {
            let varying = self.varying.entry(path.to_owned()).or_default();
            found.retain(|difference| !varying.explains(difference));
            if found.is_empty() || repeat == REPEATS_MAX {
                break;
            }
            let [first, again] = [answer, &self.ask_quietly(call)?].map(|it| it.to_value(call));
            (first["allowed"] == again["allowed"]).then_some(())?;
            self.varying.get_mut(path)?.learn(&first, &again);
        }
        let is_secret =
            matches!(&call.question, Question::Admission(_, it) if it.kind.kind == "Secret");
        found.into_iter().next().map(|it| if is_secret { it.masked() } else { it })
    }

    fn ask_quietly(&mut self, call: &Arc<Call>) -> Option<Answer> {
        let was_quiet = std::mem::replace(&mut self.log.is_quiet, true);
        let answer = self.ask(call);
        self.log.is_quiet = was_quiet;
        answer
    }

    /// A write counts if it comes with each repeat of the call, and in no pause between them.
    pub(super) fn ask_watching_writes(
        &mut self,
        call: &Arc<Call>,
        lingers: bool,
    ) -> Option<Answer> {
        let lag = if lingers { WRITE_LAG_MAX } else { Duration::ZERO };
        let writes_within = |rig: &Self, pause: Duration| {
            thread::sleep(pause);
            rig.api.take_writes()
        };
        self.api.take_writes();
        let answer = self.ask(call)?;
        let mut writes: BTreeSet<String> = writes_within(self, lag);
        for repeat in 1..=WRITE_REPEATS {
            if writes.is_empty() {
                break;
            }
            let began = Instant::now();
            self.ask_quietly(call)?;
            writes = &writes & &writes_within(self, lag);
            writes = &writes - &writes_within(self, began.elapsed() * repeat);
        }
        self.log.fact(Fact::DryRun { call: Arc::clone(call), write: writes.pop_first() });
        Some(answer)
    }
}

/// Without those of a status that the server would drop.
fn errors_of(request: &Request, object: &Value) -> Vec<FieldError> {
    let Request { kind, subresource, .. } = request;
    if request.object["kind"] != kind.kind {
        return Vec::new();
    }
    let mut errors = kind.validate(object, None);
    if kind.has_status {
        errors.retain(|error| error.field.starts_with("status") == (subresource == "status"));
    }
    errors
}

fn holds_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Object(map) => map.contains_key(key) || map.values().any(|it| holds_key(it, key)),
        Value::Array(items) => items.iter().any(|it| holds_key(it, key)),
        _ => false,
    }
}
