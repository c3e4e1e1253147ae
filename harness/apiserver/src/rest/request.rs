//! A request on its way through the server.

use super::View;
use crate::resource::Resource;
use crate::status::{Cause, json_response};
use crate::webhooks::Attempt;
use crate::{Call, Key, Object, Status};
use bytes::Bytes;
use crashloop_manifest::json::Json;
use http::Response;
use serde_json::Value;
use std::sync::Arc;

/// A request for a resource that is served.
pub(crate) struct Request<'a> {
    pub call: &'a Call,
    pub resource: Arc<Resource>,
    pub attempt: &'a Attempt,
    pub view: View,
    pub is_dry_run: bool,
    pub warnings: Vec<String>,
}

impl Request<'_> {
    pub fn key(&self) -> Key {
        self.resource.key(&self.call.namespace, &self.call.name)
    }

    pub fn invalid(&self, object: &Value, causes: &[Cause]) -> Status {
        Status::invalid(&self.resource.qualified_kind(), object["metadata"]["name"].text(), causes)
    }

    pub(super) fn reply(&self, code: u16, object: &Object) -> Response<Bytes> {
        let shown = self.view.of(object);
        let mut response = json_response(code, shown.to_bytes());
        response.extensions_mut().insert(shown);
        response
    }
}
