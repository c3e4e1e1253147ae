//! The verbs.

mod authentication;
mod binding;
pub(crate) mod body;
mod create;
mod delete;
mod eviction;
mod options;
mod posted;
mod read;
mod released;
mod request;
mod scale;
mod token;
mod update;
mod view;

use bytes::Bytes;
use http::{HeaderValue, Response, header};
use serde_json::{Value, json};

#[cfg(feature = "loopback")]
pub(crate) use authentication::CLIENT_TOKEN;
pub use delete::deletion_grace_seconds;
pub(crate) use options::{DeleteOptions, Propagation};
pub(crate) use released::is_released;
pub(crate) use view::View;

use crate::catalog::{POSTED, UNSTORED};
use crate::object::encode;
use crate::resource::{NAMESPACES, Resource};
use crate::status::{json_response, plain_not_found};
use crate::webhooks::{Attempt, Outcome};
use crate::{ApiServer, Call, Reply, Status, Verb};
use crashloop_manifest::json::Json;
pub(crate) use request::Request;

const BODY_BYTES_MAX: usize = 3 << 20;

impl ApiServer {
    pub(crate) fn route(
        &mut self,
        call: &Call,
        attempt: &Attempt,
        revision: u64,
    ) -> Outcome<Reply> {
        if call.resource.is_empty() {
            return Ok(Reply::Done(self.describe(call)?));
        }
        if call.body().len() > BODY_BYTES_MAX {
            let message = format!("Request entity too large: limit is {BODY_BYTES_MAX}");
            return Err(Status::new(413, "RequestEntityTooLarge", message).into());
        }
        let Some(resource) = self.catalog.find(&call.key().resource, &call.version).cloned() else {
            return Ok(Reply::Done(unstored(self, call)?));
        };
        if resource.is_custom && !resource.kind.namespaced && !call.namespace.is_empty() {
            return Ok(Reply::Done(plain_not_found()));
        }
        check_path(call, &resource)?;
        let mut request = Request {
            call,
            resource,
            attempt,
            view: View::accepted(call)?,
            is_dry_run: call.is_dry_run(),
            warnings: Vec::new(),
        };
        options::check_write(call)?;
        let outcome = match call.verb {
            Verb::Watch => return Ok(Reply::Watch(self.start_watch(&request, revision)?)),
            Verb::Get if call.subresource == "scale" => self.get_scale(&request),
            _ if call.subresource == "scale" => self.update_scale(&mut request),
            Verb::Create if call.subresource == "binding" => self.serve_binding(&mut request),
            Verb::Create if call.subresource == "eviction" => self.serve_eviction(&mut request),
            Verb::Create if call.subresource == "token" => self.serve_token(&mut request),
            Verb::Get => self.serve_get(&request, revision),
            Verb::List => self.serve_list(&request, revision),
            Verb::Create => self.serve_create(&mut request),
            Verb::Update => self.serve_update(&mut request),
            Verb::Patch => self.serve_patch(&mut request),
            Verb::Delete => self.serve_delete(&mut request),
            Verb::DeleteCollection => self.serve_delete_collection(&mut request),
            Verb::Other => Err(Status::method_not_allowed().into()),
        };
        let mut response = outcome?;
        for warning in &request.warnings {
            let value = HeaderValue::try_from(format!("299 - {}", Value::from(warning.as_str())));
            response.headers_mut().extend(value.ok().map(|value| (header::WARNING, value)));
        }
        Ok(Reply::Done(response))
    }
}

fn check_path(call: &Call, resource: &Resource) -> Result<(), Status> {
    let subresource = call.subresource.split('/').next().unwrap_or("");
    if resource.unmodelled_subresources().contains(&subresource) {
        return Err(Status::unmodelled(&format!("{}/{subresource}", resource.name)));
    }
    let is_posted = POSTED.iter().any(|row| row.0 == resource.name && row.1 == call.subresource);
    let is_known = match call.subresource.as_str() {
        "" => true,
        "status" => resource.kind.has_status,
        "scale" => resource.kind.scale.is_some(),
        "finalize" => resource.name == NAMESPACES,
        _ => is_posted,
    };
    if !is_known && resource.is_custom {
        return Err(Status::not_found(&call.key()));
    }
    let lacks_namespace = resource.kind.namespaced && call.namespace.is_empty();
    let is_misplaced = !resource.kind.namespaced && !call.namespace.is_empty();
    if !is_known || is_misplaced || (lacks_namespace && !call.name.is_empty()) {
        return Err(Status::no_such_path());
    }
    let is_allowed = match call.verb {
        verb if is_posted => verb == Verb::Create,
        Verb::Get => subresource != "finalize",
        Verb::List | Verb::Watch => true,
        Verb::Create => call.name.is_empty() && !lacks_namespace,
        Verb::Update | Verb::Patch => !call.name.is_empty(),
        Verb::Delete => subresource.is_empty(),
        Verb::DeleteCollection => resource.name != NAMESPACES && !lacks_namespace,
        Verb::Other => false,
    };
    if is_allowed { Ok(()) } else { Err(Status::method_not_allowed()) }
}

/// A request for a resource whose objects are never stored.
fn unstored(server: &ApiServer, call: &Call) -> Result<Response<Bytes>, Status> {
    let api_version = call.api_version();
    let listed = UNSTORED.iter().find(|row| row.0 == api_version && row.1 == call.resource);
    let kind = match listed.map(|row| row.2) {
        Some(kind) if kind.ends_with("Review") && kind != "SelfSubjectRulesReview" => kind,
        Some(_) => return Err(Status::unmodelled(&format!("{} in {api_version}", call.resource))),
        None if call.group.is_empty() => return Err(Status::no_such_path()),
        None => return Ok(plain_not_found()),
    };
    if call.verb != Verb::Create {
        return Err(Status::method_not_allowed());
    }
    let mut review = body::parse(call)?;
    let status = match kind {
        "TokenReview" => server.review_token(&review["spec"])?,
        "SelfSubjectReview" => server.review_self(call),
        // The server knows no users. Where roles are enforced, `rbac` corrects this answer.
        _ => json!({"allowed": true}),
    };
    review.set("apiVersion", api_version);
    review.set("kind", kind);
    review.default_to("metadata", json!({}));
    review.set("status", status);
    Ok(json_response(201, encode(&review)))
}
