//! Subresources to which an object of another kind is posted, and never stored.

use std::sync::Arc;

use bytes::Bytes;
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use http::Response;
use serde_json::{Value, json};

use super::{Request, body};
use crate::object::encode;
use crate::resource::Resource;
use crate::review::Operation;
use crate::status::json_response;
use crate::webhooks::{Outcome, Review};
use crate::{ApiServer, Status};

impl ApiServer {
    /// The posted object, once the webhooks for its subresource have let it through.
    pub(super) fn admit_posted(
        &self,
        request: &mut Request,
        api_version: &str,
        name: &str,
    ) -> Outcome<Value> {
        let kind = Kind::builtin(api_version, name).expect("a built-in kind");
        let mut object = body::parse(request.call)?;
        let found = object["kind"].text();
        if !found.is_empty() && found != name {
            return Err(
                Status::bad_request(format!("{found} cannot be handled as a {name}")).into()
            );
        }
        object.set("apiVersion", api_version);
        object.set("kind", name);
        request.decode(&kind, &mut object).map_err(Status::bad_request)?;
        let namespace = request.call.namespace.as_str();
        let metadata = object.slot("metadata");
        if !["", namespace].contains(&metadata["namespace"].text()) {
            return Err(Status::wrong_namespace().into());
        }
        metadata.set("namespace", namespace);

        let carrier = Arc::new(carrier(request, kind.clone()));
        let parent = std::mem::replace(&mut request.resource, carrier);
        let review = Review { operation: Operation::Create, kind: &kind, old: None };
        self.mutate(request, &review, &mut object)?;
        self.approve(request, &review, &object)?;
        request.resource = parent;
        Ok(object)
    }
}

/// A resource that webhooks' rules take for the parent, while its objects have the schema of `kind`.
/// It has a name of its own, so that what judges a new Pod does not judge a Pod's eviction.
fn carrier(request: &Request, mut kind: Kind) -> Resource {
    let (parent, api_version) = (&request.resource.kind, kind.api_version());
    (kind.group, kind.version) = (parent.group.clone(), parent.version.clone());
    (kind.kind, kind.plural) = (parent.kind.clone(), parent.plural.clone());
    let mut carrier = Resource::new(kind, api_version.clone(), None);
    carrier.name = format!("{}/{}", parent.plural, request.call.subresource);
    carrier.api_version = api_version;
    carrier
}

pub(super) fn success() -> Response<Bytes> {
    let status = json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201});
    json_response(201, encode(&status))
}

/// Puts `condition` in `status`. Its time of transition stays unless it changes from true to false, or back.
pub(super) fn set_condition(status: &mut Value, mut condition: Value, now: &str) {
    let mut conditions = status["conditions"].items().to_vec();
    condition.set("lastTransitionTime", now);
    match conditions.iter_mut().find(|it| it["type"] == condition["type"]) {
        Some(old) => {
            if old["status"] == condition["status"] {
                condition.copy_field("lastTransitionTime", old);
            }
            *old = condition;
        }
        None => conditions.push(condition),
    }
    status.set_items("conditions", conditions);
}
