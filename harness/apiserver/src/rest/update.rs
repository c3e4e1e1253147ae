//! Update and patch, of an object or of its status.

use crate::review::Operation;
use bytes::Bytes;
use http::Response;
use serde_json::Value;

use super::Request;
use super::is_released;
use crate::fields::{Manager, keep_times_if_nothing_else_changed};
use crate::object::without_managed_fields;
use crate::patch::Patch;
use crate::resource::Resource;
use crate::status::Cause;
use crate::webhooks::{Outcome, Review};
use crate::{ApiServer, Key, Object, Status, kinds};
use crashloop_manifest::json::{Json, equal_without};

impl ApiServer {
    /// The object that the path names, in the version that it names.
    pub(super) fn current(&self, request: &Request) -> Outcome<Option<Object>> {
        let stored = self.get(&request.key());
        stored.map(|stored| request.resource.present(stored, request.attempt)).transpose()
    }

    pub(super) fn serve_update(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let resource = request.resource.clone();
        let key = request.call.key();
        let mut new = request.object(&resource.kind)?;
        let old = self.current(request)?;
        if old.is_none() && !resource.is_created_by_update() {
            return Err(Status::not_found(&key).into());
        }
        check_uid(&key, &new, old.as_ref().map_or("", Object::uid))?;
        Manager::of(request).record_update(old.as_deref(), &mut new);
        match old {
            Some(old) => self.replace(request, &old, new),
            None if request.call.subresource.is_empty() => self.insert(request, new),
            None => Err(Status::not_found(&key).into()),
        }
    }

    pub(super) fn serve_patch(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let resource = request.resource.clone();
        let key = request.call.key();
        let patch = Patch::of_call(request.call, resource.is_custom)?;
        let old = self.current(request)?;
        let mut new = match (&old, patch) {
            (None, Patch::Apply) if request.call.subresource.is_empty() => {
                let new =
                    Manager::of(request).apply(None, request.configuration(&resource.kind)?)?;
                check_uid(&key, &new, "")?;
                new
            }
            (None, _) => return Err(Status::not_found(&key).into()),
            (Some(old), Patch::Apply) => {
                let configuration = request.configuration(&resource.kind)?;
                self.convert_pruned(request, old, &configuration)?;
                Manager::of(request).apply(Some(old), configuration)?
            }
            (Some(old), _) => {
                let mut new = request.patched(patch, &resource.kind, old)?;
                Manager::of(request).record_update(Some(old), &mut new);
                new
            }
        };
        if old.is_none() {
            new.slot("metadata").default_to("name", key.name);
        }
        request.place(&mut new)?;
        match old {
            Some(old) => self.replace(request, &old, new),
            None => self.insert(request, new),
        }
    }

    fn replace(
        &mut self,
        request: &mut Request,
        old: &Object,
        mut new: Value,
    ) -> Outcome<Response<Bytes>> {
        let resource = request.resource.clone();
        let review = Review { operation: Operation::Update, kind: &resource.kind, old: Some(old) };
        kinds::readmit(request, &mut new, old);
        self.mutate(request, &review, &mut new)?;
        check_version(request, old, &new, resource.needs_version_to_update())?;
        let new = self.prepare_update(request, old, new)?;
        self.approve(request, &review, &new)?;

        let key = request.key();
        let saved = if is_released(&key, &new) {
            if !request.is_dry_run {
                self.erase(&key);
            }
            Object::new(key, new)
        } else {
            self.save(request, key, new)?
        };
        Ok(request.reply(200, &saved))
    }

    /// Keeps what this kind of write may not change, and validates the result.
    pub(super) fn prepare_update(
        &self,
        request: &Request,
        old: &Value,
        mut new: Value,
    ) -> Result<Value, Status> {
        let resource = &request.resource;
        match request.call.subresource.as_str() {
            "status" if resource.is_custom => {
                let mut kept = without_managed_fields(old);
                kept.set("status", new.remove("status"));
                kept.slot("metadata")
                    .set("managedFields", new.slot("metadata").remove("managedFields"));
                new = kept;
            }
            "status" => {
                new.copy_field("spec", old);
                for field in kinds::metadata_kept_by_status(resource) {
                    new.slot("metadata").copy_field(field, &old["metadata"]);
                }
            }
            _ if resource.kind.has_status => new.copy_field("status", old),
            _ => {}
        }
        let metadata = new.slot("metadata");
        let before = &old["metadata"];
        for field in ["generation", "creationTimestamp", "resourceVersion"] {
            metadata.copy_field(field, before);
        }
        if !before["deletionTimestamp"].is_null() {
            metadata.copy_field("deletionTimestamp", before);
        }
        for field in ["uid", "deletionGracePeriodSeconds"] {
            if metadata[field].is_null() {
                metadata.copy_field(field, before);
            }
        }
        kinds::prepare(self, request, &mut new, Some(old));
        if request.call.subresource != "status" && is_new_generation(resource, old, &new) {
            new.slot("metadata").set("generation", before["generation"].as_i64().unwrap_or(0) + 1);
        }
        kinds::validate(request, &new, Some(old))?;
        keep_times_if_nothing_else_changed(old, &mut new);
        Ok(new)
    }
}

fn is_new_generation(resource: &Resource, old: &Value, new: &Value) -> bool {
    let differs = |field| old["metadata"][field] != new["metadata"][field];
    let is_changed = !equal_without(old, new, &["metadata"]);
    match resource.name.as_str() {
        "deployments.apps" => is_changed || differs("annotations"),
        "endpointslices.discovery.k8s.io" => is_changed || differs("labels"),
        "csidrivers.storage.k8s.io" => is_changed,
        "priorityclasses.scheduling.k8s.io" => false,
        _ => is_changed && resource.has_generation(),
    }
}

pub(super) fn check_uid(key: &Key, new: &Value, stored_uid: &str) -> Result<(), Status> {
    match new["metadata"]["uid"].text() {
        uid if uid.is_empty() || uid == stored_uid => Ok(()),
        uid => Err(Status::precondition_failed(key, "UID", uid, stored_uid)),
    }
}

pub(super) fn check_version(
    request: &Request,
    old: &Object,
    new: &Value,
    is_needed: bool,
) -> Result<(), Status> {
    let invalid = |value: Value, why| {
        let cause = Cause::invalid("metadata.resourceVersion", &value, why);
        Err(Status::invalid(&request.resource.name, &request.call.name, &[cause]))
    };
    match new["metadata"]["resourceVersion"].text() {
        "" | "0" if is_needed => invalid(0.into(), "must be specified for an update"),
        "" | "0" => Ok(()),
        text => match text.parse::<u64>() {
            Ok(revision) if revision == old.revision() => Ok(()),
            Ok(_) => Err(Status::conflict(&request.call.key())),
            Err(_) => Err(Status::unclassified(format!(
                "strconv.ParseUint: parsing {text:?}: invalid syntax"
            ))),
        },
    }
}
