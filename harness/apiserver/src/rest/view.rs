//! The form in which a client asks to see objects. Responses are always JSON.

use bytes::Bytes;
use http::header;
use serde_json::{Value, json};

use crate::kinds::hide_template_count;
use crate::object::encode;
use crate::resource::Resource;
use crate::{Call, Object, Status};
use crashloop_manifest::json::Json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Whole,
    Metadata,
}

impl View {
    /// The first type in `Accept` that the model can give.
    pub fn accepted(call: &Call) -> Result<Self, Status> {
        let accept = call.header(header::ACCEPT);
        let view = |offer: &str| {
            let mut parts = offer.split(';').map(str::trim);
            let is_json =
                matches!(parts.next()?, "" | "*/*" | "application/*" | "application/json");
            match parts.find_map(|part| part.strip_prefix("as=")) {
                _ if !is_json => None,
                None => Some(Self::Whole),
                Some("PartialObjectMetadata" | "PartialObjectMetadataList") => Some(Self::Metadata),
                Some(_) => None,
            }
        };
        let refusal = || Status::unmodelled(&format!("replies in {accept}"));
        accept.split(',').find_map(view).ok_or_else(refusal)
    }

    pub fn of(self, object: &Object) -> Object {
        match self {
            Self::Whole => object.clone(),
            Self::Metadata => {
                let mut partial = partial(&object["metadata"]);
                if object.key().resource == "daemonsets.apps" {
                    hide_template_count(partial.slot("metadata"));
                }
                Object::new(object.key().clone(), partial)
            }
        }
    }

    /// An object that has nothing but `metadata`.
    pub fn bare(self, resource: &Resource, metadata: Value) -> Value {
        match self {
            Self::Whole => {
                let mut bare = resource.blank().clone();
                bare.set("metadata", metadata);
                bare
            }
            Self::Metadata => partial(&metadata),
        }
    }

    pub fn list(self, resource: &Resource, mut metadata: Value, items: &[Object]) -> Bytes {
        let (api_version, kind) = match self {
            Self::Whole => (resource.api_version.as_str(), resource.kind.kind.as_str()),
            Self::Metadata => ("meta.k8s.io/v1", "PartialObjectMetadata"),
        };
        if resource.is_custom && self == Self::Whole {
            metadata.default_to("continue", "");
        }
        let head =
            json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": metadata});
        let mut bytes = Vec::from(encode(&head));
        bytes.pop();
        if self == Self::Metadata && items.is_empty() {
            bytes.extend(br#","items":null}"#);
            return bytes.into();
        }
        bytes.extend(br#","items":["#);
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                bytes.push(b',');
            }
            if resource.is_custom || self == Self::Metadata {
                bytes.extend_from_slice(&self.of(item).to_bytes());
            } else {
                write_untyped(&mut bytes, item);
            }
        }
        bytes.extend(b"]}");
        bytes.into()
    }
}

fn partial(metadata: &Value) -> Value {
    json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": metadata})
}

/// The items in a list of a built-in kind carry no `apiVersion` and no `kind`.
fn write_untyped(bytes: &mut Vec<u8>, item: &Value) {
    use serde::Serializer;
    let fields = item.entries().filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind"));
    serde_json::Serializer::new(bytes).collect_map(fields).expect("JSON values always encode");
}
