//! The four kinds of patch.

mod strategic;

use crate::review::{ProtocolError, apply_json_patch};
use crashloop_manifest::Kind;
use serde_json::Value;

use crate::layout::Layout;
use crate::object::without_managed_fields;
use crate::rest::{Request, body};
use crate::status::Cause;
use crate::{Call, Status};
use crashloop_manifest::json::Json;

pub(crate) const APPLY: &str = "application/apply-patch+yaml";
const JSON: &str = "application/json-patch+json";
const MERGE: &str = "application/merge-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Patch {
    Json,
    Merge,
    Strategic,
    Apply,
}

impl Patch {
    pub fn of_call(call: &Call, is_custom: bool) -> Result<Self, Status> {
        match call.media_type() {
            JSON => Ok(Self::Json),
            MERGE => Ok(Self::Merge),
            APPLY => Ok(Self::Apply),
            STRATEGIC if !is_custom => Ok(Self::Strategic),
            _ if is_custom => Err(Status::unsupported_media(&[JSON, MERGE, APPLY].join(", "))),
            _ => Err(Status::unsupported_media(&[JSON, MERGE, STRATEGIC, APPLY].join(", "))),
        }
    }
}

impl Request<'_> {
    /// The object after any patch but an apply, pruned and defaulted. Unless the patch changes
    /// `managedFields` or is for a Scale, they are left out: the field manager then takes the old ones.
    pub fn patched(&mut self, how: Patch, kind: &Kind, old: &Value) -> Result<Value, Status> {
        let patch = body::json(self.call.body())?;
        let is_scale = self.call.subresource == "scale";
        let mut new = match how {
            Patch::Json => json_patched(old, self.call.body())?,
            _ if !patch.is_object() => {
                return Err(Status::bad_request("the patch is not an object"));
            }
            Patch::Merge if !is_scale && patch["metadata"].get("managedFields").is_none() => {
                without_managed_fields(old)
            }
            _ => old.clone(),
        };
        match how {
            Patch::Json => {}
            Patch::Strategic => strategic::merge(Layout::of(kind), &mut new, &patch)?,
            Patch::Merge | Patch::Apply => json_patch::merge(&mut new, &patch),
        }
        if let Some(metadata) = new.get_mut("metadata")
            && !is_scale
            && metadata["managedFields"] == old["metadata"]["managedFields"]
        {
            metadata.remove("managedFields");
        }
        let refusal =
            |why: &str| Status::invalid("", "", &[Cause::invalid("patch", &"".into(), why)]);
        self.decode(kind, &mut new).map_err(|why| refusal(&why))?;
        if new["apiVersion"] != old["apiVersion"] || new["kind"] != old["kind"] {
            return Err(refusal("apiVersion and kind may not change"));
        }
        if new["metadata"]["resourceVersion"].is_null() {
            new.slot("metadata").copy_field("resourceVersion", &old["metadata"]);
        }
        Ok(new)
    }

    /// The body of an apply, as it was sent.
    pub fn configuration(&self, kind: &Kind) -> Result<Value, Status> {
        let sent = body::yaml(self.call.body())?;
        if sent["apiVersion"] != kind.api_version() || sent["kind"] != kind.kind {
            let api_version = sent["apiVersion"].text();
            let kind = sent["kind"].text();
            return Err(Status::bad_request(format!(
                "invalid object type: {api_version}, Kind={kind}"
            )));
        }
        if !sent["metadata"]["managedFields"].is_null() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        // A value that does not decode is refused later, after any conflict.
        match kind.prune(&mut sent.clone()).unwrap_or_default().first() {
            Some(path) => Err(Status::unclassified(format!(
                "failed to create typed patch object: .{path}: field not declared in schema"
            ))),
            None => Ok(sent),
        }
    }
}

fn json_patched(object: &Value, patch: &[u8]) -> Result<Value, Status> {
    match apply_json_patch(object, patch) {
        Ok(patched) => Ok(patched.unwrap_or_else(|| object.clone())),
        Err(ProtocolError::PatchUndecodable(why)) => Err(Status::bad_request(why)),
        Err(_) => {
            let message = "the server rejected our request due to an error in our request";
            Err(Status::new(422, "Invalid", message))
        }
    }
}
