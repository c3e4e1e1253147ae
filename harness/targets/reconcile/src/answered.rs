//! Records a controller's request once it has a response.

use crashloop_core::text::abridge;
use serde_json::Value;

use crate::expiry::awaits_relist;
use crate::lease::Standing;
use crate::name::short_name;
use crate::overrun::is_overrun;
use crate::state::{CONTROLLER, Shared};
use crate::write_log::{Writer, Written, written_object};
use crate::{CallClass, Called, Fact};
use crashloop_apiserver::{Answer, Call, Verb};
use crashloop_manifest::json::Json;

const REFUSAL_CHARS_MAX: usize = 200;

impl Shared {
    /// A controller that cannot write an Event may give up on all that follows it.
    pub(super) fn note_event(&self, call: &Call, answer: &Answer) {
        let Answer::Done(reply) = answer else { return };
        let mut state = self.state();
        state.write_log.note_event(reply);
        // A finding from a cluster whose workloads do not run keeps the timeline that it was saved with.
        if let Some(why) = refusal(call, answer).filter(|_| self.workloads.is_some())
            && state.traffic.is_new(&format!("an Event gets {}", reply.status()))
        {
            self.record(CONTROLLER, Fact::EventRefused(why));
        }
    }

    pub(super) fn count(&self, call: &Call, class: CallClass, answer: &Answer) {
        let (code, write) = match answer {
            Answer::Done(reply) => {
                let object = written_object(call, reply);
                (Some(reply.status().as_u16()), object.map(|object| (reply.status(), object)))
            }
            Answer::Watch(_) => (Some(200), None),
            Answer::Lost => (None, None),
        };
        let mut named = call.clone();
        if call.verb == Verb::Create && call.name.is_empty() {
            let sent = || serde_json::from_slice::<Value>(call.body()).unwrap_or_default();
            let name = |object: &Value| object["metadata"]["name"].text().to_owned();
            named.name = write.as_ref().map_or_else(|| name(&sent()), |(_, object)| name(object));
        }
        named.name = short_name(&named.name);
        let names_version = || String::from_utf8_lossy(call.body()).contains("resourceVersion");
        let called = Called {
            class,
            words: named.to_string(),
            code,
            refusal: refusal(call, answer),
            is_guarded: call.verb == Verb::Update || call.verb == Verb::Patch && names_version(),
            allows_stale: call.allows_stale(),
        };
        let mut state = self.state();
        let is_deposed = state.election.standing == Standing::Deposed;
        // A standby may still write what every replica needs, such as a webhook's certificate.
        let is_trespass = is_deposed
            && write
                .as_ref()
                .is_some_and(|(_, object)| state.write_log.concerns_samples(call, object));
        let trespass = is_trespass.then(|| Fact::WroteWithoutLease(called.words.clone()));
        let written = write.map_or(Written::Nothing, |(status, object)| {
            if self.settings.timeouts.allows_periodic_changes {
                state.write_log.moving.note(self.host.now(), call, status == 201, &object);
            }
            state.write_log.write(Writer::Controller, call, status, &object, &self.settings.ignored)
        });
        if awaits_relist(&state, self.host.now()) {
            state.traffic.excuse_repeats();
        }
        // Watches routinely time out and are renewed, which is not worth showing in the history.
        let is_renewal = state.is_healed && matches!(answer, Answer::Watch(_));
        for fact in
            state.traffic.count(self.host.now(), called, written).into_iter().chain(trespass)
        {
            match (&fact, &mut state.held_requests) {
                (Fact::Called(_), _) if is_renewal => {}
                (Fact::Called(_) | Fact::WroteWithoutLease(_), Some(held)) => held.push(fact),
                _ => self.record(CONTROLLER, fact),
            }
        }
        if is_overrun(&state) || state.is_healed && call.is_write() && self.has_workload_work() {
            self.stir.notify_waiters();
        }
    }
}

/// A conflict or a missing target is not a rejection: a correct controller sees both.
fn refusal(call: &Call, answer: &Answer) -> Option<String> {
    let Answer::Done(reply) = answer else { return None };
    let code = reply.status().as_u16();
    if !call.is_write()
        || call.subresource == "exec"
        || !matches!(code, 400 | 403 | 404 | 405 | 413 | 415 | 422 | 500)
    {
        return None;
    }
    let status: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    // An applied object that does not fit the schema is the one bad request that gets a 500.
    if code == 500 && !status["message"].text().starts_with("failed to create typed patch object") {
        return None;
    }
    let is_gone = code == 404 && status["details"]["kind"] == call.resource.as_str();
    // A failed `test` in a JSON patch is a conflict by another name, and names no field.
    let is_outdated = code == 422 && status["details"]["causes"].items().is_empty();
    (!is_gone && !is_outdated)
        .then(|| abridge(&short_name(status["message"].text()), REFUSAL_CHARS_MAX))
}
