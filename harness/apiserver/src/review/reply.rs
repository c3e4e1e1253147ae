//! Validates a webhook's response, and applies its patch.

use crate::review::{ProtocolError, Request, ReviewVersion, Webhook, patch};
use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_manifest::Kind;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::BTreeMap;

/// The content of a valid response.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// The request goes on.
    Allowed {
        /// The object with the patch applied, not yet pruned or defaulted; `None` without a patch.
        patched: Option<Value>,
        /// For the client.
        warnings: Vec<String>,
    },
    /// The request fails.
    Denied {
        /// The status that the client gets: at least 400.
        code: u16,
        /// The message, or else the reason.
        message: String,
    },
}

/// What admission and conversion responses share.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<R> {
    api_version: Option<String>,
    kind: Option<String>,
    response: Option<R>,
}

/// The `response` of a review of this `group` and `kind`, which was sent in the version `sent`.
pub(crate) fn open<R: DeserializeOwned>(
    body: &[u8],
    (group, expected_kind): (&str, &str),
    sent: ReviewVersion,
) -> Result<R, ProtocolError> {
    // serde would also take a list for a struct, and refuse what Go reads as U+FFFD.
    let text = String::from_utf8_lossy(body);
    if !text.trim_start().starts_with('{') {
        return Err(ProtocolError::Undecodable("it is not a JSON object".into()));
    }
    let Envelope { api_version, kind, response } = serde_json::from_str(&text)
        .map_err(|cause| ProtocolError::Undecodable(cause.to_string()))?;
    let response = response.ok_or(ProtocolError::NoResponse)?;
    let api_version = api_version.unwrap_or_default();
    let kind = kind.unwrap_or_default();
    let expected_version = format!("{group}/{sent}");
    let is_accepted = match sent {
        ReviewVersion::V1 => api_version == expected_version && kind == expected_kind,
        // Either may be left out, but the server converts no other type into this one.
        ReviewVersion::V1beta1 => {
            ["", &expected_version].contains(&&*api_version)
                && ["", expected_kind].contains(&&*kind)
        }
    };
    if !is_accepted {
        return Err(ProtocolError::Envelope {
            expected: format!("{expected_version} {expected_kind}"),
            found: format!("{api_version} {kind}").trim().to_owned(),
        });
    }
    Ok(response)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    uid: Option<String>,
    allowed: Option<bool>,
    status: Option<Status>,
    patch: Option<Patch>,
    patch_type: Option<String>,
    warnings: Option<Vec<Option<String>>>,
    #[serde(rename = "auditAnnotations")]
    _audit_annotations: Option<BTreeMap<String, Option<String>>>,
}

/// Go reads bytes from base64, and from a list of numbers.
#[derive(Deserialize)]
#[serde(untagged, expecting = "response.patch must be a string in base64")]
enum Patch {
    Text(String),
    Bytes(Vec<u8>),
}

#[derive(Default, Deserialize)]
pub(crate) struct Status {
    pub status: Option<String>,
    code: Option<i32>,
    message: Option<String>,
    reason: Option<String>,
}

impl Status {
    pub fn words(self) -> String {
        self.message.filter(|message| !message.is_empty()).or(self.reason).unwrap_or_default()
    }
}

impl Webhook {
    /// How the API server interprets `body`, the response to `request` sent as a review of
    /// `version`.
    pub fn judge(
        &self,
        request: &Request,
        version: ReviewVersion,
        body: &[u8],
    ) -> Result<Decision, ProtocolError> {
        let strict = version == ReviewVersion::V1;
        let response: Response = open(body, ("admission.k8s.io", "AdmissionReview"), version)?;
        let patch = match response.patch {
            None => Vec::new(),
            Some(Patch::Bytes(bytes)) => bytes,
            Some(Patch::Text(text)) => BASE64_STANDARD
                .decode(text.replace(['\r', '\n'], ""))
                .map_err(|cause| ProtocolError::Undecodable(format!("response.patch: {cause}")))?,
        };
        if strict {
            let uid = response.uid.unwrap_or_default();
            if uid != request.uid {
                return Err(ProtocolError::Uid(uid));
            }
            match (self.mutating, patch.is_empty(), response.patch_type.is_none()) {
                (_, true, true) | (true, false, false) => {}
                (true, ..) => return Err(ProtocolError::HalfPatch),
                (false, ..) => return Err(ProtocolError::PatchFromValidator),
            }
        }
        if response.allowed != Some(true) {
            let status = response.status.unwrap_or_default();
            let code = status.code.and_then(|code| u16::try_from(code).ok()).unwrap_or(0).max(400);
            return Ok(Decision::Denied { code, message: status.words() });
        }
        let patched = match response.patch_type {
            _ if patch.is_empty() || !self.mutating => None,
            Some(other) if strict && other != "JSONPatch" => {
                return Err(ProtocolError::PatchType(other));
            }
            _ => patch::apply_json_patch(&request.object, &patch)?,
        };
        if let Some(patched) = &patched {
            check_decodes(request, patched)?;
            check_namespace(request, patched)?;
        }
        let warnings = response.warnings.into_iter().flatten().flatten().collect();
        Ok(Decision::Allowed { patched, warnings })
    }
}

/// The server fills in a namespace that was removed, and refuses another.
fn check_namespace(request: &Request, patched: &Value) -> Result<(), ProtocolError> {
    let namespace = patched["metadata"]["namespace"].as_str().unwrap_or_default();
    if request.kind.namespaced && !namespace.is_empty() && namespace != request.namespace {
        return Err(ProtocolError::PatchChangesNamespace(namespace.to_owned()));
    }
    Ok(())
}

fn check_decodes(request: &Request, patched: &Value) -> Result<(), ProtocolError> {
    let text = |key: &str| request.object[key].as_str().unwrap_or_default();
    let changed = |key: &&str| patched.get(key).is_some_and(|it| *it != request.object[key]);
    if let Some(key) = ["apiVersion", "kind"].into_iter().find(changed) {
        return Err(ProtocolError::PatchedUndecodable(format!(
            "its {key} is now {}",
            patched[key]
        )));
    }
    if !patched.is_object() {
        return Err(ProtocolError::PatchedUndecodable("it is not a JSON object".into()));
    }
    let kind = if text("kind") == request.kind.kind {
        Some(request.kind.clone())
    } else {
        Kind::builtin(text("apiVersion"), text("kind"))
    };
    match kind.map(|kind| kind.prune(&mut patched.clone())) {
        Some(Err(cause)) => Err(ProtocolError::PatchedUndecodable(cause.to_string())),
        _ => Ok(()),
    }
}
