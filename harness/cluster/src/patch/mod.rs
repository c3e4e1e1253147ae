//! The four kinds of patch.

mod strategic;

use crashloop_manifest::Kind;
use json_patch::{AddOperation, PatchOperation};
use serde_json::Value;

use crate::json::Json;
use crate::layout::Layout;
use crate::rest::{Request, body};
use crate::status::Cause;
use crate::{Call, Status};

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
    /// The object after any patch but an apply, pruned and defaulted.
    pub fn patched(&mut self, how: Patch, kind: &Kind, old: &Value) -> Result<Value, Status> {
        let patch = body::json(self.call.body())?;
        let mut new = old.clone();
        match how {
            Patch::Json => apply_operations(&mut new, patch)?,
            _ if !patch.is_object() => {
                return Err(Status::bad_request("the patch is not an object"));
            }
            Patch::Strategic => strategic::merge(Layout::of(kind), &mut new, &patch)?,
            Patch::Merge | Patch::Apply => json_patch::merge(&mut new, &patch),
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
            let (api_version, kind) = (sent["apiVersion"].text(), sent["kind"].text());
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

/// RFC 6902, with the server's two liberties: an absent key passes a test for null, and can be replaced.
fn apply_operations(object: &mut Value, patch: Value) -> Result<(), Status> {
    let Value::Array(operations) = patch else {
        return Err(Status::bad_request("a JSON patch must be a list"));
    };
    let rejected = || {
        Status::new(
            422,
            "Invalid",
            "the server rejected our request due to an error in our request",
        )
    };
    for operation in operations {
        let operation: PatchOperation =
            serde_json::from_value(operation).map_err(|_| rejected())?;
        let path = operation.path();
        let parent = path.parent().and_then(|parent| object.pointer(parent.as_str()));
        let is_absent_key =
            parent.is_some_and(Value::is_object) && object.pointer(path.as_str()).is_none();
        let operation = match operation {
            PatchOperation::Test(test) if is_absent_key && test.value.is_null() => continue,
            PatchOperation::Replace(replace) if is_absent_key => {
                PatchOperation::Add(AddOperation { path: replace.path, value: replace.value })
            }
            other => other,
        };
        json_patch::patch_unsafe(object, &[operation]).map_err(|_| rejected())?;
    }
    Ok(())
}
