//! One request, and the ways in which it can go wrong.

use super::client::Delivery;
use super::context::{Context, Halt};
use crate::checks::{TIMELY_REPLY, VALID_REPLY, check_of};
use crate::fact::{Fact, SyncResult};
use crate::input::{Endpoint, Role};
use crate::object::{learn_secrets_in_response, masked};
use crate::protocol::Flaw;
use crashloop_core::{NoCrash, text};
use crashloop_program::{ProgramEvent, is_runtime_error};
use serde_json::Value;

const RESPONSE_CHARS_MAX: usize = 2000;
const REFUSAL_CHARS_MAX: usize = 200;

/// The body of a response with status 200, or else how the sync ends without one.
pub(super) type Exchanged = Result<Vec<u8>, SyncResult>;

pub(super) fn exchange(
    context: &mut Context,
    endpoint: &Endpoint,
    request: Vec<u8>,
) -> Result<Exchanged, Halt> {
    let site = context.site(endpoint.role);
    let lane = endpoint.role.to_string();
    let mut timeout = endpoint.timeout;
    if context.waits.is_confirmed(TIMELY_REPLY.info.name, &site) {
        timeout = timeout.min(context.client.short_timeout());
    }
    let request = with_upstream_urls(context, request);
    context.summary.last_request.clone_from(&request);
    let (delivery, events) = context.client.send(endpoint, request, timeout)?;
    context.cluster.api.update_clock(&context.client.clock);
    if let Delivery::Response { body, .. } = &delivery {
        learn_secrets_in_response(body);
    }

    let upstream_calls = context.client.supervisor.upstreams().take_calls();
    if let Some(watch) = &mut context.watch {
        watch.exchanged(&site, &delivery, &upstream_calls);
    }
    let has_met_fault = upstream_calls.iter().any(|call| call.is_faulted);
    if has_met_fault {
        context.changes.meet_fault();
        context.recorder.history.tag("an upstream's response is changed");
    }
    let has_crashed = events.iter().any(|event| matches!(event, ProgramEvent::Crashed(_)));
    let reported = events.iter().find_map(|event| match event {
        ProgramEvent::Excused(crash) => Some(crash.to_string()),
        _ => None,
    });
    context.recorder.program_events(&lane, events);
    if has_crashed {
        context.summary.has_crashed = true;
        context.watch_failure();
        context.end_unless_skipped(NoCrash::INFO.name)?;
    }

    match delivery {
        Delivery::Response { status: 200, body } => {
            context.summary.response_bytes_max = context.summary.response_bytes_max.max(body.len());
            return Ok(Ok(body));
        }
        Delivery::Response { status, body } => {
            // A hook may fail its request when one of its own has failed.
            let may_fail = has_met_fault || reported.is_some();
            if !may_fail && let Some(flaw) = flaw_of_status(status, &body) {
                reject(context, endpoint.role, flaw, &body)?;
                return Ok(Err(SyncResult::Unanswered));
            }
            let body = text::abridge(&shown(&body), REFUSAL_CHARS_MAX);
            context.summary.refusal = Some(format!("status {status} at {}: {body}", endpoint.path));
            context.recorder.history.tag(format!("the hook declines with status {status}"));
            context.recorder.fact(&lane, Fact::Declined(status));
            return Ok(Err(SyncResult::Declined));
        }
        Delivery::TimedOut => {
            context.summary.has_timed_out = true;
            context.watch_failure();
            context.recorder.fact(&lane, Fact::TimedOut { site, after: endpoint.timeout });
            context.end_unless_skipped(TIMELY_REPLY.info.name)?;
        }
        // Some servers close the connection where others send a 500. Metacontroller retries both.
        Delivery::Dropped(cause) => match reported {
            Some(failure) => {
                context.summary.refusal = Some(format!("a closed connection, after {failure}"));
                context.recorder.history.tag("the hook hangs up after a request of its own fails");
            }
            None => {
                context.watch_failure();
                context.recorder.fact(&lane, Fact::Dropped { site, cause });
                context.end_unless_skipped(VALID_REPLY.info.name)?;
            }
        },
        Delivery::Abandoned => return Err(Halt::Over),
    }
    Ok(Err(SyncResult::Unanswered))
}

/// Fills in each `{upstream:NAME}` of the samples.
fn with_upstream_urls(context: &Context, request: Vec<u8>) -> Vec<u8> {
    let upstreams = context.client.supervisor.upstreams();
    if !upstreams.urls().is_empty()
        && let Ok(mut request) = serde_json::from_slice::<Value>(&request)
    {
        upstreams.fill(&mut request);
        return request.to_string().into_bytes();
    }
    request
}

/// `None` if a hook may decline with this response.
fn flaw_of_status(status: u16, body: &[u8]) -> Option<Flaw> {
    if !matches!(status, 400..500 | 503) {
        let message = format!("has status {status}, and only 200 succeeds");
        return Some(Flaw::refused(format!("status {status}"), message));
    }
    if is_runtime_error(&String::from_utf8_lossy(body)) {
        let message = format!("has status {status}, with an error of the hook's own");
        return Some(Flaw::refused("an error of its own", message).advice());
    }
    None
}

/// Records a flaw for which metacontroller refuses the whole response. That ends the case, unless
/// the flaw is excused or its check is skipped.
pub(super) fn reject(
    context: &mut Context,
    role: Role,
    flaw: Flaw,
    body: &[u8],
) -> Result<(), Halt> {
    let check = check_of(flaw.harm);
    if !record_flaw(context, role, flaw, body) {
        return Ok(());
    }
    context.watch_failure();
    context.end_unless_skipped(check)
}

/// Holds `flaw` against the hook and returns true, unless a changed input excuses it.
pub(super) fn record_flaw(context: &mut Context, role: Role, flaw: Flaw, body: &[u8]) -> bool {
    let is_excused = context.changes.excuses(&flaw.excuse);
    let fact = if is_excused {
        context.recorder.history.tag("the hook passes on a bad value, which is then refused");
        let reason = format!("from a changed input, the response {}", flaw.message);
        Fact::Excused { check: check_of(flaw.harm), reason }
    } else {
        Fact::Flawed { site: context.site(role), flaw, response: shown(body) }
    };
    context.recorder.fact(&role.to_string(), fact);
    !is_excused
}

/// A response as a finding shows it. Secrets cannot be masked in text that does not parse.
fn shown(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    match serde_json::from_str(&text) {
        Ok(value) => text::abridge(&masked(&value).to_string(), RESPONSE_CHARS_MAX),
        Err(_) if text.contains("Secret") => "(not shown, since it may hold a Secret)".to_owned(),
        Err(_) => text::abridge(text.trim(), RESPONSE_CHARS_MAX),
    }
}
