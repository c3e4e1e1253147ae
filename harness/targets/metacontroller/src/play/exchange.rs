//! One call, and the ways in which it can go wrong.

use super::{Halt, Play};
use crate::caller::Answer;
use crate::fact::Fact;
use crate::input::{Endpoint, Role};
use crate::object::{learn_secrets_in_reply, masked};
use crate::protocol::Flaw;
use crashloop_core::text;
use crashloop_program::is_runtime_error;
use serde_json::Value;

const REPLY_CHARS_MAX: usize = 2000;
const REFUSAL_CHARS_MAX: usize = 200;

impl Play<'_> {
    /// The body of a reply with status 200. `None` if the hook declines, as it may.
    pub(super) fn exchange(
        &mut self,
        endpoint: &Endpoint,
        mut request: Value,
    ) -> Result<Option<Vec<u8>>, Halt> {
        self.caller.upstreams.fill(&mut request);
        let answer = self.caller.call(endpoint, request.to_string().into_bytes())?;
        self.trace.last_request = request;
        if let Answer::Reply { body, .. } = &answer {
            learn_secrets_in_reply(body);
        }
        let (site, lane) = (self.site(endpoint.role), endpoint.role.to_string());
        let is_twisted = self.caller.upstreams.take_calls().iter().any(|call| call.is_faulted);
        if is_twisted {
            self.history.tag("an upstream's reply is changed");
        }
        match answer {
            Answer::Reply { status: 200, body } => {
                self.trace.reply_bytes_max = self.trace.reply_bytes_max.max(body.len());
                return Ok(Some(body));
            }
            Answer::Reply { status: status @ (400..500 | 503), body }
                if !is_twisted && is_runtime_error(&String::from_utf8_lossy(&body)) =>
            {
                let words = format!("has status {status}, with an error of the hook's own");
                let mut flaw = Flaw::refused("an error of its own".to_owned(), words);
                flaw.is_advice = true;
                self.object(endpoint.role, flaw, &body);
            }
            Answer::Reply { status, body } if is_twisted || matches!(status, 400..500 | 503) => {
                let words = text::abridge(&shown(&body), REFUSAL_CHARS_MAX);
                self.trace.refusal = Some(format!("status {status} at {}: {words}", endpoint.path));
                self.history.tag(format!("the hook declines with status {status}"));
                self.record(&lane, Fact::Declined(status));
                return Ok(None);
            }
            Answer::Reply { status, body } => {
                let words = format!("has status {status}, and only 200 succeeds");
                let flaw = Flaw::refused(format!("status {status}"), words);
                self.object(endpoint.role, flaw, &body);
            }
            Answer::Crashed(crashes) => {
                self.trace.has_crashed = true;
                for crash in crashes {
                    self.history.crash(self.started.elapsed(), &lane, crash);
                }
            }
            Answer::TimedOut => {
                self.trace.has_timed_out = true;
                self.record(&lane, Fact::TimedOut { site, after: endpoint.timeout });
            }
            Answer::Dropped(cause) => self.record(&lane, Fact::Dropped { site, cause }),
            Answer::Abandoned => {}
        }
        Err(Halt::Over)
    }

    /// Holds `flaw` against the hook and returns true, unless a varied input excuses it.
    pub(super) fn object(&mut self, role: Role, flaw: Flaw, body: &[u8]) -> bool {
        let is_excused = self.blame.excuses(&flaw.excuse);
        if is_excused {
            self.history.tag("the hook passes on a bad value, which is then refused");
            self.note(&role.to_string(), format_args!("the reply {}", flaw.words));
        } else {
            let fact = Fact::Flawed { site: self.site(role), flaw, reply: shown(body) };
            self.record(&role.to_string(), fact);
        }
        !is_excused
    }

    /// `None` if the reply is refused through no fault of the hook.
    pub(super) fn judged<T>(
        &mut self,
        role: Role,
        decoded: Result<T, Flaw>,
        body: &[u8],
    ) -> Result<Option<T>, Halt> {
        match decoded.map_err(|flaw| self.object(role, flaw, body)) {
            Err(true) => Err(Halt::Over),
            decoded => Ok(decoded.ok()),
        }
    }
}

/// A reply as a finding shows it. Secrets cannot be masked in text that does not parse.
fn shown(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    match serde_json::from_str(&text) {
        Ok(value) => text::abridge(&masked(&value).to_string(), REPLY_CHARS_MAX),
        Err(_) if text.contains("Secret") => "(not shown, since it may hold a Secret)".to_owned(),
        Err(_) => text::abridge(text.trim(), REPLY_CHARS_MAX),
    }
}
