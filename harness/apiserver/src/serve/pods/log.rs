//! `pods/log`.

use std::sync::Arc;

use bytes::Bytes;
use crashloop_manifest::json::Json;
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt};
use http::Response;
use serde_json::Value;

use super::container;
use super::scripts::{PodRequest, PodScripts};
use crate::status::{Cause, response};
use crate::{Answer, Api, Call, EventKind, Status};

/// In the extensions of a response whose body stays open until this ends.
#[derive(Clone)]
pub(in crate::serve) struct Following(pub Shared<BoxFuture<'static, ()>>);

pub(super) fn respond(
    call: &Call,
    request: &PodRequest,
    pod: &Value,
    scripts: &PodScripts,
    api: &Arc<dyn Api>,
) -> Result<Response<Bytes>, Status> {
    let (lines_max, bytes_max) = (limit(call, "tailLines", 0)?, limit(call, "limitBytes", 1)?);
    if !container::has_host(pod, &request.container) {
        return Ok(response(204, "text/plain", Bytes::new()));
    }
    let state = instance(call, request, pod)?;
    let output = scripts.answer(request)?;
    let whole = [output.stdout, output.stderr].concat();
    let lines = Vec::from_iter(whole.split_inclusive(|byte| *byte == b'\n'));
    let stamp = match call.flag("timestamps") {
        true => state["startedAt"].text().replace('Z', ".000000000Z "),
        false => String::new(),
    };
    let tail = lines[lines.len().saturating_sub(lines_max)..].iter();
    let text =
        Bytes::from_iter(tail.flat_map(|it| [stamp.as_bytes(), it].concat()).take(bytes_max));
    let is_cut = text.len() == bytes_max;
    let mut response = response(200, "text/plain", text);
    let is_live = !call.flag("previous") && container::is_running(pod, &request.container);
    if call.flag("follow") && is_live && !is_cut {
        let end = until_it_stops(Arc::clone(api), request.clone());
        response.extensions_mut().insert(Following(end.boxed().shared()));
    }
    Ok(response)
}

fn limit(call: &Call, name: &str, least: i64) -> Result<usize, Status> {
    match call.number(name)? {
        Some(number) if number < least => {
            let why = ["must be greater than or equal to 0", "must be greater than 0"];
            let cause = Cause::invalid(name, &number.into(), why[usize::from(least > 0)]);
            Err(Status::invalid("PodLogOptions", &call.name, &[cause]))
        }
        number => Ok(number.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX)),
    }
}

/// The state of the run of the container whose log is meant. One that is waiting to be restarted
/// has the log of its last run.
fn instance<'a>(call: &Call, request: &PodRequest, pod: &'a Value) -> Result<&'a Value, Status> {
    let status = container::status(pod, &request.container);
    let (state, last) = (&status["state"], &status["lastState"]["terminated"]);
    let it = format!("container {:?} in pod {:?}", request.container, request.pod);
    if call.flag("previous") {
        let refusal = || Status::bad_request(format!("previous terminated {it} not found"));
        return Some(last).filter(|last| last.is_object()).ok_or_else(refusal);
    }
    let found =
        [&state["running"], &state["terminated"], last].into_iter().find(|it| it.is_object());
    let reason = state["waiting"]["reason"].as_str().unwrap_or("ContainerCreating");
    found.ok_or_else(|| Status::bad_request(format!("{it} is waiting to start: {reason}")))
}

async fn until_it_stops(api: Arc<dyn Api>, request: PodRequest) {
    let PodRequest { namespace, pod, container, .. } = &request;
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    let watch = format!("{pods}?watch=true&fieldSelector=metadata.name%3D{pod}");
    let Answer::Watch(mut events) = api.send(Call::new("GET", &watch, &Value::Null)).await else {
        return;
    };
    // A watch says nothing of a Pod that went just before it began.
    let read = api.send(Call::new("GET", &format!("{pods}/{pod}"), &Value::Null)).await;
    if !matches!(read, Answer::Done(reply) if reply.status().is_success()) {
        return;
    }
    while let Some(event) = events.next().await {
        if event.kind == EventKind::Deleted || !container::is_running(&event.object, container) {
            return;
        }
    }
}
