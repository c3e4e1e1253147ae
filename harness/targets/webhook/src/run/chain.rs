//! The part of the API server that decides which webhook gets which review.

use super::log::CaseLog;
use super::server::Server;
use crate::manifests::Manifests;
use crate::review::{Response, Review};
use crate::step::{Admission, Object};
use crashloop_apiserver::review::Request;
use crashloop_core::Notes;
use crashloop_manifest::{Kind, Stage};
use serde_json::Value;
use std::sync::Arc;

pub(super) const NOT_SENT: &str = "not sent: it would reach no webhook";

/// Delivers the reviews of a [`Chain`].
pub(crate) trait Sender {
    fn server(&mut self) -> &mut Server;

    fn log(&mut self) -> &mut CaseLog;

    /// The response, unless the request failed.
    fn send(&mut self, review: &Arc<Review>) -> Option<Response>;

    /// The same for the dry run of `step`, whose side effects may be looked for.
    fn send_dry_run(&mut self, _step: &Admission, review: &Arc<Review>) -> Option<Response> {
        self.send(review)
    }

    /// Follows the response of a mutating webhook to `step`. `result` is the patched object as the
    /// API server reads it, if there was a patch.
    fn examine_mutation(
        &mut self,
        _step: &Admission,
        _review: &Arc<Review>,
        _response: &Response,
        _result: Option<&Value>,
    ) {
    }
}

/// Takes one step through the program's webhooks.
pub(crate) struct Chain<'a> {
    pub manifests: &'a Manifests,
    pub notes: &'a Notes,
    pub sender: &'a mut dyn Sender,
}

impl Chain<'_> {
    pub(super) fn is_absent(&mut self, path: &str) -> bool {
        self.sender.server().profile.absent.contains(path)
    }

    /// Fills in the URLs of the mocks.
    pub(super) fn fill(&mut self, value: &mut Value) {
        self.sender.server().supervisor.upstreams().fill(value);
    }

    /// The object and its sample, unless cutting them down has made a valid object invalid.
    pub(super) fn objects(&mut self, kind: &Kind, object: &Object) -> Option<[Value; 2]> {
        let is_valid = |value: Value| kind.admit(value, Stage::Stored).is_ok();
        if !object.cut.is_empty() && !is_valid(object.edited()) && is_valid(object.mutant.value()) {
            return None;
        }
        let mut objects = [object.edited(), object.unedited()];
        objects.iter_mut().for_each(|value| self.fill(value));
        Some(objects)
    }
}

/// A patched object as the API server reads it.
pub(super) fn decoded(request: &Request, patched: &Value) -> Value {
    let mut object = patched.clone();
    if request.object["kind"] == request.kind.kind && request.kind.prune(&mut object).is_ok() {
        request.kind.default(&mut object);
        // The server fills it in again if the patch removed it.
        if let Some(namespace) = request.object["metadata"].get("namespace") {
            object["metadata"]["namespace"] = namespace.clone();
        }
    }
    object
}
