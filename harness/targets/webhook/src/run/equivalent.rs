//! Converting a request for a webhook that asks for another version of its resource, and back.

use super::chain::Chain;
use crashloop_apiserver::review::Request;
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::Value;

impl Chain<'_> {
    /// Whether objects of `kind` can be converted here: by the program, or with no webhook at all.
    pub(super) fn can_convert(&mut self, kind: &Kind) -> bool {
        let Some(converter) = self.manifests.converter_of(kind) else { return true };
        let profile = &self.sender.server().profile;
        if profile.unconverted.contains(&kind.kind) {
            return profile.relabelled.contains(&kind.kind);
        }
        let is_known = profile.is_calibrated || !converter.is_guessed;
        is_known && !profile.absent.contains(&converter.endpoint.path)
    }

    /// Whether the conversion of `kind` is not the program's, or is not tested.
    pub(super) fn is_conversion_left_out(&mut self, kind: &Kind) -> bool {
        let left_out = &self.sender.server().profile.left_out;
        self.manifests.converter_of(kind).is_some_and(|it| left_out.contains(&it.endpoint.path))
    }

    /// `request` in the version `to`, unless the conversion fails.
    pub(super) fn converted(&mut self, request: &Request, to: &Kind) -> Option<Request> {
        // A converter may refuse an invalid object in any way, and the request then ends anyway.
        let Request { kind, object, .. } = request;
        if self.manifests.converter_of(kind).is_some()
            && object["kind"] == kind.kind
            && !kind.validate(object, None).is_empty()
        {
            return None;
        }
        let mut converted = request.clone();
        converted.old_object = self.in_version(converted.old_object, to)?;
        converted.object = self.in_version(converted.object, to)?;
        converted.requested_as = Some(std::mem::replace(&mut converted.kind, to.clone()));
        self.sender.log().tag("converted for a webhook of another version");
        Some(converted)
    }

    /// An object that is not of that kind, such as a Scale, stays as it is.
    pub(super) fn in_version(&mut self, mut object: Value, to: &Kind) -> Option<Value> {
        if object["kind"] != to.kind || object["apiVersion"] == to.api_version() {
            return Some(object);
        }
        let is_unconverted = self.sender.server().profile.unconverted.contains(&to.kind);
        if is_unconverted || self.manifests.converter_of(to).is_none() {
            object.set("apiVersion", to.api_version());
            to.default(&mut object);
            return Some(object);
        }
        // Of the metadata, a conversion can change only labels and annotations.
        let mut metadata = object["metadata"].clone();
        let mut converted = self.leg(&[], vec![object], to)?.1?.pop()?;
        metadata.copy_field("labels", &converted["metadata"]);
        metadata.copy_field("annotations", &converted["metadata"]);
        converted.set("metadata", metadata);
        Some(converted)
    }
}
