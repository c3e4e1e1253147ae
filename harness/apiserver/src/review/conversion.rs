//! Conversion webhooks.

use crate::review::reply::{Status, open};
use crate::review::{ConfigError, Endpoint, ProtocolError, ReviewVersion, or_default};
use crashloop_manifest::Kind;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::time::Duration;

/// No field sets it: the API server gives up on a conversion after this long.
const TIMEOUT: Duration = Duration::from_secs(30);

/// The conversion webhook of a CRD.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conversion {
    /// How it is called.
    pub endpoint: Endpoint,
}

impl Conversion {
    /// `None` unless the CRD, v1 or v1beta1, has the strategy `Webhook`.
    pub fn of_crd(crd: &Value) -> Result<Option<Self>, ConfigError> {
        let conversion = &crd["spec"]["conversion"];
        if conversion["strategy"] != "Webhook" {
            return Ok(None);
        }
        let (client, versions) = match conversion.get("webhook") {
            Some(webhook) => (&webhook["clientConfig"], &webhook["conversionReviewVersions"]),
            None => (&conversion["webhookClientConfig"], &conversion["conversionReviewVersions"]),
        };
        let endpoint = or_default::<Vec<String>, _>(versions)
            .map_err(|cause| format!("conversionReviewVersions: {cause}"))
            .and_then(|versions| Endpoint::read(client, &versions, TIMEOUT))
            .map_err(|cause| ConfigError { place: "spec.conversion".into(), cause })?;
        Ok(Some(Self { endpoint }))
    }
}

/// A batch of objects to convert. They may be of several versions.
#[derive(Clone, Debug, PartialEq)]
pub struct ConversionRequest {
    /// Identifies this review.
    pub uid: String,
    /// None of them has the desired version already.
    pub objects: Vec<Value>,
    /// The `apiVersion` that they are to have.
    pub desired: String,
}

/// The content of a valid response.
#[derive(Clone, Debug, PartialEq)]
pub enum Converted {
    /// The objects, not yet pruned. Of their metadata, only labels and annotations come from the
    /// response.
    Objects(Vec<Value>),
    /// It cannot convert them, for this reason.
    Refused(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    uid: Option<String>,
    result: Option<Status>,
    converted_objects: Option<Vec<Value>>,
}

impl ConversionRequest {
    /// The `ConversionReview` that the webhook gets.
    pub fn review(&self, version: ReviewVersion) -> Value {
        json!({
            "kind": "ConversionReview",
            "apiVersion": format!("apiextensions.k8s.io/{version}"),
            "request": { "uid": self.uid, "desiredAPIVersion": self.desired, "objects": self.objects },
        })
    }

    /// How the API server interprets `body`, the response to a review of `version`.
    pub fn judge(&self, version: ReviewVersion, body: &[u8]) -> Result<Converted, ProtocolError> {
        let strict = version == ReviewVersion::V1;
        let response: Response = open(body, ("apiextensions.k8s.io", "ConversionReview"), version)?;
        let uid = response.uid.unwrap_or_default();
        if strict && uid != self.uid {
            return Err(ProtocolError::Uid(uid));
        }
        let result = response.result.unwrap_or_default();
        match result.status.as_deref().unwrap_or_default() {
            "Success" => {}
            // The upstream documentation spells it the second way.
            "Failure" | "Failed" => return Ok(Converted::Refused(result.words())),
            other => return Err(ProtocolError::ConversionStatus(other.to_owned())),
        }
        let mut objects = response.converted_objects.unwrap_or_default();
        let sent = self.objects.len();
        let returned = objects.len();
        if sent != returned {
            return Err(ProtocolError::ConversionCount { sent, returned });
        }
        for (index, (original, converted)) in self.objects.iter().zip(&mut objects).enumerate() {
            self.check_identity(index, original, converted)?;
            restore_metadata(original, converted)?;
        }
        Ok(Converted::Objects(objects))
    }

    fn check_identity(
        &self,
        index: usize,
        original: &Value,
        converted: &Value,
    ) -> Result<(), ProtocolError> {
        for field in ["apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid"] {
            let read = |object: &Value| {
                let value = field.split('.').fold(object, |value, key| &value[key]);
                value.as_str().unwrap_or_default().to_owned()
            };
            let expected =
                if field == "apiVersion" { self.desired.clone() } else { read(original) };
            let found = read(converted);
            if found != expected {
                let expected = format!("{expected:?}");
                let found = format!("{found:?}");
                return Err(ProtocolError::ConversionIdentity { index, field, expected, found });
            }
        }
        Ok(())
    }
}

fn restore_metadata(original: &Value, converted: &mut Value) -> Result<(), ProtocolError> {
    let mut metadata = original["metadata"].as_object().cloned().unwrap_or_default();
    for key in ["labels", "annotations"] {
        match &converted["metadata"][key] {
            Value::Null => metadata.remove(key),
            Value::Object(map) if map.values().all(Value::is_string) => {
                if original["metadata"][key].as_object() != Some(map) {
                    validate_metadata(key, map)?;
                }
                metadata.insert(key.into(), map.clone().into())
            }
            _ => return Err(ProtocolError::ConversionMetadata(key)),
        };
    }
    if let Some(object) = converted.as_object_mut() {
        object.insert("metadata".into(), metadata.into());
    }
    Ok(())
}

/// Labels and annotations have the same rules in every kind, so any kind can judge them.
fn validate_metadata(
    field: &'static str,
    entries: &Map<String, Value>,
) -> Result<(), ProtocolError> {
    let object = json!({ "metadata": { "name": "any", field: entries } });
    match Kind::schemaless("example.com/v1", "Any").validate(&object, None).first() {
        Some(error) => {
            Err(ProtocolError::ConversionInvalidMetadata { field, cause: error.message.clone() })
        }
        None => Ok(()),
    }
}
