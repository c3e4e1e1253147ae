//! From the bytes of a request to an object of its kind.

use crashloop_manifest::{Kind, Path, Segment, read_bytes};
use serde_json::Value;

use super::Request;
use crate::status::Cause;
use crate::{Call, Status, kinds, protobuf};
use crashloop_manifest::json::Json;

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

pub(crate) fn parse(call: &Call) -> Result<Value, Status> {
    let value = match call.media_type() {
        "" | "application/json" => json(call.body())?,
        "application/yaml" => yaml(call.body())?,
        PROTOBUF => protobuf::decode(call.body())?,
        _ => {
            let accepted = format!("application/json, application/yaml, {PROTOBUF}");
            return Err(Status::unsupported_media(&accepted));
        }
    };
    if value.is_object() {
        Ok(value)
    } else {
        Err(Status::bad_request("the body is not an object"))
    }
}

pub(crate) fn json(bytes: &[u8]) -> Result<Value, Status> {
    serde_json::from_slice(bytes)
        .map_err(|error| Status::bad_request(format!("json parse error: {error}")))
}

pub(crate) fn yaml(bytes: &[u8]) -> Result<Value, Status> {
    json(bytes).or_else(|_| {
        let refusal = |why: String| Status::bad_request(format!("error decoding YAML: {why}"));
        let documents =
            read_bytes("the body", bytes).map_err(|error| refusal(error.to_string()))?;
        let first = documents.into_iter().next().ok_or_else(|| refusal("it is empty".into()))?;
        Ok(first.value)
    })
}

impl Request<'_> {
    /// The object of a create or an update, pruned and defaulted as `kind`.
    pub(super) fn object(&mut self, kind: &Kind) -> Result<Value, Status> {
        let is_custom = self.resource.is_custom && self.call.subresource != "scale";
        if is_custom && self.call.media_type() == PROTOBUF {
            return Err(Status::unsupported_media("application/json, application/yaml"));
        }
        let mut object = parse(self.call)?;
        for (field, expected) in [("apiVersion", kind.api_version()), ("kind", kind.kind.clone())] {
            match object[field].text() {
                found if found == expected => {}
                "" if !is_custom => object.set(field, expected),
                found if is_custom && field == "kind" && !found.is_empty() => {
                    let cause =
                        Cause::invalid(field, &object[field], &format!("must be {expected}"));
                    return Err(self.invalid(&object, &[cause]));
                }
                found => {
                    return Err(Status::bad_request(format!(
                        "the {field} in the data ({found}) does not match the expected one ({expected})"
                    )));
                }
            }
        }
        self.decode(kind, &mut object).map_err(|why| {
            let (kind, version) = (&kind.kind, &kind.version);
            Status::bad_request(format!(
                "{kind} in version {version:?} cannot be handled as a {kind}: {why}"
            ))
        })?;
        self.place(&mut object)?;
        Ok(object)
    }

    /// Prunes and defaults, and treats unknown fields as `fieldValidation` asks.
    pub(crate) fn decode(&mut self, kind: &Kind, object: &mut Value) -> Result<(), String> {
        if !object.is_object() {
            return Err("it is not an object".into());
        }
        let unknown = kind.prune(object).map_err(|error| error.to_string())?;
        let unknown = unknown.iter().map(|path| format!("unknown field \"{}\"", dotted(path)));
        match self.call.query("fieldValidation") {
            Some("Strict") if unknown.len() > 0 => {
                return Err(format!(
                    "strict decoding error: {}",
                    Vec::from_iter(unknown).join(", ")
                ));
            }
            Some("Ignore") => {}
            _ => self.warnings.extend(unknown),
        }
        kind.default(object);
        kinds::decoded(kind, object);
        Ok(())
    }

    /// Makes the object's namespace and name agree with the path.
    pub(super) fn place(&self, object: &mut Value) -> Result<(), Status> {
        let Call { namespace, name, .. } = self.call;
        let metadata = object.slot("metadata");
        let found = metadata["name"].text();
        if !name.is_empty() && found != name {
            return Err(Status::bad_request(format!(
                "the name of the object ({found}) does not match the name on the URL ({name})"
            )));
        }
        match metadata["namespace"].text() {
            _ if namespace.is_empty() => drop(metadata.remove("namespace")),
            "" => metadata.set("namespace", namespace.as_str()),
            found if found == namespace => {}
            _ => return Err(Status::wrong_namespace()),
        }
        Ok(())
    }
}

/// The server quotes no key, whatever is in it.
fn dotted(path: &Path) -> String {
    path.segments().iter().fold(String::new(), |text, segment| match segment {
        Segment::Index(index) => format!("{text}[{index}]"),
        Segment::Key(key) if text.is_empty() => key.clone(),
        Segment::Key(key) => format!("{text}.{key}"),
    })
}
