//! Showing an object in another version.

use crate::review::{ConversionRequest, Converted};
use serde_json::Value;

use super::{Attempt, Outcome};
use crate::kinds::convert_event;
use crate::resource::Resource;
use crate::{Object, Status};
use crashloop_manifest::json::Json;

impl Resource {
    /// An object of this resource, in this version.
    pub fn present(&self, object: &Object, attempt: &Attempt) -> Outcome<Object> {
        if object["apiVersion"] == self.api_version {
            return Ok(object.clone());
        }
        Ok(self.present_all(vec![object.clone()], attempt)?.remove(0))
    }

    /// The same for many, with one call to the conversion webhook.
    pub fn present_all(&self, mut objects: Vec<Object>, attempt: &Attempt) -> Outcome<Vec<Object>> {
        let foreign: Vec<_> =
            objects.iter_mut().filter(|it| it["apiVersion"] != self.api_version).collect();
        if foreign.is_empty() {
            return Ok(objects);
        }
        let converted =
            self.convert(foreign.iter().map(|object| object.to_value()).collect(), attempt)?;
        for (object, mut value) in foreign.into_iter().zip(converted) {
            self.kind.prune(&mut value).map_err(|error| Status::unclassified(error.to_string()))?;
            *object = Object::new(object.key().clone(), value);
        }
        Ok(objects)
    }

    fn convert(&self, mut objects: Vec<Value>, attempt: &Attempt) -> Outcome<Vec<Value>> {
        let Some(endpoint) = &self.converter else {
            for object in &mut objects {
                object.set("apiVersion", self.api_version.as_str());
                if !self.is_custom {
                    convert_event(object, &self.api_version);
                }
            }
            return Ok(objects);
        };
        let mut request =
            ConversionRequest { uid: String::new(), objects, desired: self.api_version.clone() };
        let version = endpoint.versions[0];
        let (uid, answer) = attempt.exchange(&self.name, endpoint, request.review(version))?;
        request.uid = uid;
        let why = match answer
            .and_then(|body| request.judge(version, &body).map_err(|breach| breach.to_string()))
        {
            Ok(Converted::Objects(converted)) => {
                return Ok(converted
                    .into_iter()
                    .zip(&request.objects)
                    .map(restore_metadata)
                    .collect());
            }
            Ok(Converted::Refused(why)) | Err(why) => why,
        };
        Err(Status::unclassified(format!(
            "conversion webhook for {} failed: {why}",
            self.qualified_kind()
        ))
        .into())
    }
}

/// Of the metadata, a conversion may change only labels and annotations.
fn restore_metadata((mut converted, original): (Value, &Value)) -> Value {
    let mut metadata = original["metadata"].clone();
    metadata.copy_field("labels", &converted["metadata"]);
    metadata.copy_field("annotations", &converted["metadata"]);
    converted.set("metadata", metadata);
    converted
}
