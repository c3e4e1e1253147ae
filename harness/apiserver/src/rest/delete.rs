//! Delete, of an object or of a collection.

use crate::review::Operation;
use bytes::Bytes;
use http::Response;
use serde_json::{Value, json};

use super::Request;
use super::options::grace_of_pod;
use super::{DeleteOptions, Propagation, is_released};
use crate::background::{FOREGROUND, ORPHAN};
use crate::kinds::mark_definition_terminating;
use crate::object::{encode, timestamp};
use crate::resource::{DEFINITIONS, NAMESPACES};
use crate::selector::Selector;
use crate::status::{details_of, json_response};
use crate::webhooks::{Outcome, Review, Stop};
use crate::{ApiServer, Object, Status};
use crashloop_manifest::json::Json;

impl ApiServer {
    pub(super) fn serve_delete(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let options = DeleteOptions::of_call(request.call)?;
        let key = request.call.key();
        if key.resource == NAMESPACES
            && matches!(&*key.name, "default" | "kube-system" | "kube-public")
        {
            return Err(Status::forbidden(&key, "this namespace may not be deleted").into());
        }
        let stored = self.get(&request.key()).cloned().ok_or_else(|| Status::not_found(&key))?;
        let mut shown = self.allow_delete(request, &stored, &options)?.to_value();
        let (last, is_gone) = self.remove(&stored, &options);
        if is_gone && !request.resource.returns_deleted_object() {
            let mut details = details_of(&key);
            details.set("uid", stored.uid());
            let success = json!({
                "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "details": details,
            });
            return Ok(json_response(200, encode(&success)));
        }
        let code = if !is_gone && options.raw["orphanDependents"] == false { 202 } else { 200 };
        if shown["apiVersion"] == last["apiVersion"] {
            return Ok(request.reply(code, &last));
        }
        shown.copy_field("metadata", &last);
        Ok(request.reply(code, &Object::new(key, shown)))
    }

    pub(super) fn serve_delete_collection(
        &mut self,
        request: &mut Request,
    ) -> Outcome<Response<Bytes>> {
        let resource = request.resource.clone();
        let selector = Selector::of_call(request.call, &resource)?;
        let options = DeleteOptions::of_call(request.call)?;
        let all = self.list(resource.stored_name(), &request.call.namespace);
        let chosen: Vec<_> = all.filter(|object| selector.matches(object)).cloned().collect();
        let metadata = json!({"resourceVersion": self.revision().to_string()});

        // Every webhook is called before the first deletion, since calling one restarts the
        // request.
        let mut shown = Vec::new();
        let mut refusal = None;
        for stored in &chosen {
            match self.allow_delete(request, stored, &options) {
                Ok(object) => shown.push(object),
                Err(ask @ Stop::Ask(_)) => return Err(ask),
                Err(refused) => {
                    refusal = Some(refused);
                    break;
                }
            }
        }
        for stored in &chosen[..shown.len()] {
            self.remove(stored, &options);
        }
        refusal.map_or_else(
            || Ok(json_response(200, request.view.list(&resource, metadata, &shown))),
            Err,
        )
    }

    /// Checks preconditions and webhooks, and gives the object in the request's version.
    fn allow_delete(
        &mut self,
        request: &mut Request,
        stored: &Object,
        options: &DeleteOptions,
    ) -> Outcome<Object> {
        options.check_preconditions(stored)?;
        request.is_dry_run = options.is_dry_run;
        let resource = request.resource.clone();
        let shown = resource.present(stored, request.attempt)?;
        self.review_delete(request, &shown)?;
        // A Pod that goes at once is first marked as being deleted, and reviewed again after that.
        if resource.name == "pods" && !options.is_dry_run {
            let dry_run = DeleteOptions { is_dry_run: true, raw: Value::Null, ..*options };
            if let (marked, true) = self.remove(stored, &dry_run)
                && marked != *stored
            {
                self.review_delete(request, &marked.at_revision(self.revision() + 1))?;
            }
        }
        Ok(shown)
    }

    fn review_delete(&self, request: &mut Request, old: &Object) -> Outcome<()> {
        let resource = request.resource.clone();
        let review = Review { operation: Operation::Delete, kind: &resource.kind, old: Some(old) };
        self.mutate(request, &review, &mut Value::Null)?;
        self.approve(request, &review, &Value::Null)
    }

    /// Deletes an object, or marks it as being deleted. Gives its last state, and whether it is gone.
    pub(crate) fn remove(&mut self, stored: &Object, options: &DeleteOptions) -> (Object, bool) {
        let key = stored.key();
        let mut marked = stored.to_value();
        let is_graceful = key.resource == "pods";
        match key.resource.as_str() {
            NAMESPACES | DEFINITIONS if !stored.is_terminating() => {
                marked.slot("metadata").set("deletionTimestamp", timestamp(self.time));
                if key.resource == NAMESPACES {
                    marked.slot("status").set("phase", "Terminating");
                } else {
                    mark_definition_terminating(&mut marked, self.time);
                }
                return (self.commit_unless_dry(stored, marked, options), false);
            }
            NAMESPACES if !is_released(key, stored) => return (stored.clone(), false),
            _ => {}
        }
        let grace_seconds = if is_graceful { grace_of_pod(stored, options) } else { 0 };
        let metadata = marked.slot("metadata");
        let pending = metadata["deletionGracePeriodSeconds"].as_i64();
        if pending.is_some_and(|pending| pending > 0 && grace_seconds >= pending) {
            return (stored.clone(), false);
        }
        let resource = self.catalog.stored(&key.resource);
        if key.resource != "events" {
            let orphans = resource.is_some_and(|resource| resource.orphans_by_default());
            set_propagation_finalizers(metadata, options.propagation, orphans);
        }
        let is_held = grace_seconds > 0 || !metadata["finalizers"].items().is_empty();
        let mut last = stored.clone();
        if is_held || (is_graceful && pending != Some(0)) {
            if !stored.is_terminating() {
                metadata.set("generation", metadata["generation"].as_i64().map(|count| count + 1));
            }
            if !stored.is_terminating() || pending.is_some_and(|pending| pending > 0) {
                metadata
                    .set("deletionTimestamp", timestamp(self.time.saturating_add(grace_seconds)));
            }
            metadata.set("deletionGracePeriodSeconds", grace_seconds);
            last = self.commit_unless_dry(stored, marked, options);
        }
        if !is_held && !options.is_dry_run {
            last = self.erase(key).unwrap_or(last);
        }
        (last, !is_held)
    }

    fn commit_unless_dry(
        &mut self,
        stored: &Object,
        marked: Value,
        options: &DeleteOptions,
    ) -> Object {
        let key = stored.key().clone();
        if options.is_dry_run { Object::new(key, marked) } else { self.commit(key, marked) }
    }
}

/// How long a Pod is given to stop by a delete with no options.
pub fn deletion_grace_seconds(pod: &Value) -> i64 {
    grace_of_pod(pod, &DeleteOptions::default())
}

fn set_propagation_finalizers(
    metadata: &mut Value,
    asked: Option<Propagation>,
    orphans_by_default: bool,
) {
    let finalizers = &metadata["finalizers"];
    let is_ours = |finalizer: &&Value| *finalizer == ORPHAN || *finalizer == FOREGROUND;
    let wanted = match asked {
        Some(Propagation::Orphan) => Some(ORPHAN),
        Some(Propagation::Foreground) => Some(FOREGROUND),
        Some(Propagation::Background) => None,
        None => {
            let present = finalizers.items().iter().find(is_ours).map(Json::text);
            present.or(orphans_by_default.then_some(ORPHAN))
        }
    };
    if finalizers.items().iter().filter(is_ours).map(Json::text).ne(wanted) {
        let others = finalizers.items().iter().filter(|finalizer| !is_ours(finalizer)).cloned();
        metadata.set_items("finalizers", others.chain(wanted.map(Value::from)).collect());
    }
}
