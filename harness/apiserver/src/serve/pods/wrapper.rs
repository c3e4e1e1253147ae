//! Picks out the requests for `pods/exec` and `pods/log`, and refuses them where a cluster would.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use http::Response;
use serde_json::Value;

use super::scripts::{PodRequest, PodScripts};
use super::session::Handshake;
use super::{container, log};
use crate::rest::body;
use crate::{Answer, Api, Call, Status, Verb};

/// `api`, with `pods/exec` and `pods/log` answered from `scripts`.
///
/// An exec that is let through gets 101. The response carries the rest in its extensions, for
/// [`ApiService`](crate::ApiService) or `Loopback` to play, so whatever stands between must keep those.
pub fn with_pod_scripts<A: Api>(api: A, scripts: &PodScripts) -> impl Api + use<A> {
    let (api, scripts): (Arc<dyn Api>, _) = (Arc::new(api), scripts.clone());
    move |call: Call| {
        let is_pod = call.resource == "pods" && call.group.is_empty() && call.version == "v1";
        if !is_pod || call.namespace.is_empty() || !matches!(&*call.subresource, "exec" | "log") {
            return api.send(call);
        }
        answer(call, Arc::clone(&api), scripts.clone()).boxed()
    }
}

async fn answer(call: Call, api: Arc<dyn Api>, scripts: PodScripts) -> Answer {
    if !matches!((call.verb, &*call.subresource), (Verb::Get, _) | (Verb::Create, "exec")) {
        return Status::method_not_allowed().into();
    }
    let (path, _) = call.path().trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    let pod = match api.send(Call::new("GET", path, &Value::Null)).await {
        Answer::Done(reply) if reply.status().is_success() => body::json(reply.body()),
        refusal => return refusal,
    };
    let respond = |pod: Value| {
        let request = describe(&call, container::chosen(&call, &pod)?);
        match &*call.subresource {
            "log" => log::respond(&call, &request, &pod, &scripts, &api),
            _ => exec(&call, &request, &pod, &scripts),
        }
    };
    pod.and_then(respond).map_or_else(Answer::from, Answer::Done)
}

fn describe(call: &Call, container: String) -> PodRequest {
    let query = call.request().uri().query().unwrap_or_default();
    let words = form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == "command");
    PodRequest {
        subresource: call.subresource.clone(),
        namespace: call.namespace.clone(),
        pod: call.name.clone(),
        container,
        command: words.map(|(_, word)| word.into_owned()).collect(),
        query: query.to_owned(),
    }
}

fn exec(
    call: &Call,
    request: &PodRequest,
    pod: &Value,
    scripts: &PodScripts,
) -> Result<Response<Bytes>, Status> {
    let PodRequest { container, pod: name, .. } = request;
    if !container::has_host(pod, container) {
        return Err(Status::bad_request(format!("pod {name} does not have a host assigned")));
    }
    let handshake = Handshake::of(call)?;
    if !container::is_running(pod, container) {
        return Err(Status::unclassified(format!("container not found ({container:?})")));
    }
    if request.command.is_empty() {
        return Err(Status::bad_request("you must specify at least one command for the container"));
    }
    Ok(handshake.accept(scripts.answer(request)?))
}
