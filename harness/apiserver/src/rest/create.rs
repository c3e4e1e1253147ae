//! Create.

use crate::review::Operation;
use bytes::Bytes;
use http::Response;
use serde_json::Value;

use super::Request;
use crate::fields::Manager;
use crate::resource::{DEFINITIONS, NAMESPACES};
use crate::status::Cause;
use crate::webhooks::{Outcome, Review};
use crate::{ApiServer, Key, Object, Status, Verb, kinds, names};
use crashloop_manifest::json::Json;

impl ApiServer {
    pub(super) fn serve_create(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let resource = request.resource.clone();
        let mut object = request.object(&resource.kind)?;
        clear_system_fields(&mut object);
        Manager::of(request).record_update(None, &mut object);
        self.insert(request, object)
    }

    /// The part that a create shares with an update or an apply of an absent object.
    pub(super) fn insert(
        &mut self,
        request: &mut Request,
        mut object: Value,
    ) -> Outcome<Response<Bytes>> {
        let resource = request.resource.clone();
        let attempt = request.attempt;
        let review = Review { operation: Operation::Create, kind: &resource.kind, old: None };
        self.check_home(request, object["metadata"]["name"].text())?;
        kinds::admit(self, request, &mut object)?;
        self.mutate(request, &review, &mut object)?;

        clear_system_fields(&mut object);
        let metadata = object.slot("metadata");
        metadata.set("uid", names::uid(attempt.serial));
        metadata.set("creationTimestamp", attempt.timestamp());
        if metadata["name"].text().is_empty() && !metadata["generateName"].text().is_empty() {
            let prefix = metadata["generateName"].text();
            let is_free =
                |name: &String| self.get(&resource.key(&request.call.namespace, name)).is_none();
            let mut names =
                (0..).map(|retry| names::generated(prefix, attempt.serial + (retry << 40)));
            metadata.set("name", names.find(is_free));
        }
        if resource.has_generation() {
            metadata.set("generation", 1);
        }
        if resource.kind.has_status && resource.name != "nodes" {
            object.copy_field("status", resource.blank());
            if resource.is_custom {
                resource.kind.default(&mut object);
            }
        }
        kinds::prepare(self, request, &mut object, None);
        kinds::validate(request, &object, None)?;
        self.approve(request, &review, &object)?;

        let has_version = object.slot("metadata").remove("resourceVersion").is_some();
        if has_version && !request.is_dry_run && request.call.verb == Verb::Create {
            let why = "resourceVersion should not be set on objects to be created";
            return Err(Status::unclassified(why).into());
        }
        let key = resource.key(&request.call.namespace, object["metadata"]["name"].text());
        if let Some(existing) = self.get(&key) {
            let prefix = if existing.is_terminating() { "object is being deleted: " } else { "" };
            let message = format!("{prefix}{} {:?} already exists", resource.name, key.name);
            return Err(Status::new(409, "AlreadyExists", message).about(&key).into());
        }
        let created = self.save(request, key, object)?;
        Ok(request.reply(201, &created))
    }

    /// Stores an object unless this is a dry run, and gives it back as a read would.
    pub(super) fn save(&mut self, request: &Request, key: Key, object: Value) -> Outcome<Object> {
        let Request { resource, attempt, .. } = request;
        if resource.api_version == resource.stored_version {
            return Ok(if request.is_dry_run {
                Object::new(key, object)
            } else {
                self.commit(key, object)
            });
        }
        // Both conversions come first: a webhook cannot be asked once something has changed.
        let home =
            self.catalog.stored(resource.stored_name()).ok_or_else(Status::no_such_path)?.clone();
        let mut stored = home.present(&Object::new(key.clone(), object), attempt)?.to_value();
        home.kind.default(&mut stored);
        let stored = Object::new(key.clone(), stored);
        let shown = resource.present(&stored, attempt)?;
        if request.is_dry_run {
            return Ok(shown);
        }
        Ok(shown.at_revision(self.commit(key, stored.to_value()).revision()))
    }

    /// Nothing can be created in a namespace or under a CRD that is absent or terminating.
    fn check_home(&self, request: &Request, name: &str) -> Result<(), Status> {
        let key = Key::new(&request.resource.name, "", name);
        let definition = || self.get(&Key::new(DEFINITIONS, "", &key.resource));
        if request.resource.is_custom && definition().is_some_and(Object::is_terminating) {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(Status::forbidden(&key, why));
        }
        let namespace = &request.call.namespace;
        if namespace.is_empty() {
            return Ok(());
        }
        let home = Key::new(NAMESPACES, "", namespace);
        if !self.get(&home).ok_or_else(|| Status::not_found(&home))?.is_terminating() {
            return Ok(());
        }
        let why = format!(
            "unable to create new content in namespace {namespace} because it is being terminated"
        );
        let message = format!("namespace {namespace} is being terminated");
        let cause = Cause::new("NamespaceTerminating", "metadata.namespace", message);
        Err(Status::forbidden(&key, &why).caused_by(&[cause]))
    }
}

fn clear_system_fields(object: &mut Value) {
    let metadata = object.slot("metadata");
    for field in
        ["creationTimestamp", "uid", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"]
    {
        metadata.remove(field);
    }
}
