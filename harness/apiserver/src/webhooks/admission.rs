//! The chain of admission webhooks: their order, their reinvocation, and what a failure means.

use std::sync::Arc;

use crate::review::{Decision, Matched, Operation, ProtocolError, Webhook};
use crashloop_manifest::Kind;
use serde_json::Value;

use super::{Outcome, Stop};
use crate::resource::{NAMESPACES, Resource};
use crate::rest::Request;
use crate::{ApiServer, Key, Object, Status, Verb, kinds};
use crashloop_manifest::json::Json;

const MUTATING: &str = "mutatingwebhookconfigurations.admissionregistration.k8s.io";
const VALIDATING: &str = "validatingwebhookconfigurations.admissionregistration.k8s.io";

/// What the webhooks are asked about, apart from the new object.
pub(crate) struct Review<'a> {
    pub operation: Operation,
    /// Of the objects, so Scale for the scale subresource.
    pub kind: &'a Kind,
    pub old: Option<&'a Object>,
}

impl ApiServer {
    fn webhooks(&self, configurations: &str, request: &Request) -> Vec<Webhook> {
        // So that a broken webhook can always be removed.
        if matches!(request.resource.name.as_str(), MUTATING | VALIDATING) {
            return Vec::new();
        }
        self.list(configurations, "")
            .flat_map(|it| Webhook::all_in(it).unwrap_or_default())
            .collect()
    }

    pub(crate) fn mutate(
        &self,
        request: &mut Request,
        review: &Review,
        object: &mut Value,
    ) -> Outcome<()> {
        let webhooks = self.webhooks(MUTATING, request);
        // For each webhook that was called, whether the object has changed since.
        let mut is_behind = vec![None; webhooks.len()];
        let mut has_changed = false;
        for is_second_turn in [false, true] {
            // The server's own plugins are reinvoked too, so an added container gets a token.
            if is_second_turn && has_changed && review.operation == Operation::Create {
                let before = object.clone();
                kinds::admit(self, request, object)?;
                if *object != before {
                    is_behind.iter_mut().flatten().for_each(|is_behind| *is_behind = true);
                }
            }
            for (index, webhook) in webhooks.iter().enumerate() {
                if is_second_turn && !(webhook.reinvoked && is_behind[index] == Some(true)) {
                    continue;
                }
                let Some(question) = self.question(webhook, request, review, object)? else {
                    continue;
                };
                if let Some(patched) = consult(webhook, request, review, question)?
                    && patched != *object
                {
                    *object = patched;
                    has_changed = true;
                    is_behind.iter_mut().flatten().for_each(|is_behind| *is_behind = true);
                }
                is_behind[index] = Some(false);
            }
        }
        // A webhook may have removed it.
        if has_changed && request.resource.kind.namespaced {
            object.slot("metadata").set("namespace", request.call.namespace.as_str());
        }
        Ok(())
    }

    pub(crate) fn approve(
        &self,
        request: &mut Request,
        review: &Review,
        object: &Value,
    ) -> Outcome<()> {
        kinds::refuse_if_governed(self, request, review.operation)?;
        let mut questions = Vec::new();
        for webhook in self.webhooks(VALIDATING, request) {
            if let Some(question) = self.question(&webhook, request, review, object)? {
                questions.push((webhook, question));
            }
        }
        // The server calls them in parallel, so one denial does not stop the others from being
        // called.
        let mut refusal = None;
        for (webhook, question) in questions {
            match consult(&webhook, request, review, question) {
                Ok(_) => {}
                Err(Stop::Refused(status)) => refusal = refusal.or(Some(status)),
                Err(ask @ Stop::Ask(_)) => return Err(ask),
            }
        }
        refusal.map_or(Ok(()), |status| Err(status.into()))
    }

    /// What `webhook` is asked, or `None` if this request is not for it.
    fn question(
        &self,
        webhook: &Webhook,
        request: &Request,
        review: &Review,
        object: &Value,
    ) -> Outcome<Option<Question>> {
        let call = request.call;
        let old = review.old.map_or(&Value::Null, |old| old);
        let metadata = &(if object.is_null() { old } else { object })["metadata"];
        let namespace = self.get(&Key::new(NAMESPACES, "", &call.namespace));
        let labels = &namespace.map_or(metadata, |namespace| &namespace["metadata"])["labels"];

        let own = &request.resource;
        let mut asked = crate::review::Request::new(review.operation, &own.kind);
        asked.requested_as = Some(own.kind.clone());
        asked.subresource = call.subresource.clone();
        if call.verb != Verb::DeleteCollection {
            asked.name = metadata["name"].text().into();
        }
        asked.namespace = call.namespace.clone();
        asked.dry_run = request.is_dry_run;
        asked.options = request.options_for_review(old)?;
        asked.object = object.clone();
        asked.old_object = old.clone();

        let others = self
            .catalog
            .served()
            .filter(|it| webhook.equivalent && it.name == own.name && !Arc::ptr_eq(it, own));
        for resource in [own].into_iter().chain(others) {
            asked.kind = resource.kind.clone();
            if !webhook.selects(&asked, labels) {
                continue;
            }
            asked.object = in_version(resource, request, object)?;
            asked.old_object = in_version(resource, request, old)?;
            return match webhook.match_conditions(&asked) {
                Matched::Call => Ok(Some(Question { resource: resource.clone(), asked })),
                Matched::Skip => Ok(None),
                Matched::Refuse(why) => {
                    Err(Status::forbidden(&Key::new(&own.name, "", &asked.name), &why).into())
                }
                Matched::Unknown(expression) => {
                    Err(Status::unmodelled(&format!("the match condition {expression}")).into())
                }
            };
        }
        Ok(None)
    }
}

/// A review, in the first version of the resource that a webhook's rules match.
struct Question {
    resource: Arc<Resource>,
    asked: crate::review::Request,
}

/// Calls one webhook. Returns the object in the request's version, if the webhook patched it.
fn consult(
    webhook: &Webhook,
    request: &mut Request,
    review: &Review,
    Question { resource, mut asked }: Question,
) -> Outcome<Option<Value>> {
    let name = &webhook.name;
    if request.is_dry_run && !webhook.allows_dry_run {
        return Err(Status::bad_request(format!(
            "admission webhook {name:?} does not support dry run"
        ))
        .into());
    }
    let version = webhook.endpoint.versions[0];
    let (uid, answer) = request.attempt.exchange(name, &webhook.endpoint, asked.review(version))?;
    asked.uid = uid;
    let failure = |why: &str| Status::internal(&format!("failed calling webhook {name:?}: {why}"));
    let patched = match answer.map(|body| webhook.judge(&asked, version, &body)) {
        Ok(Ok(Decision::Allowed { patched, warnings })) => {
            request.warnings.extend(warnings);
            patched
        }
        Ok(Ok(Decision::Denied { code, message })) => {
            let reason = match code {
                403 => "Forbidden",
                422 => "Invalid",
                _ => "",
            };
            let message = format!("admission webhook {name:?} denied the request: {message}");
            return Err(Status::new(code.max(400), reason, message).into());
        }
        Ok(Err(ProtocolError::PatchChangesNamespace(_))) => {
            return Err(Status::wrong_namespace().into());
        }
        Ok(Err(breach)) if breach.is_about_the_patch() || !webhook.fails_open => {
            return Err(failure(&breach.to_string()).into());
        }
        Err(why) if !webhook.fails_open => return Err(failure(&why).into()),
        Ok(Err(_)) | Err(_) => None,
    };
    let Some(mut patched) = patched else { return Ok(None) };
    let is_scale = request.call.subresource == "scale";
    let kind = if is_scale { review.kind } else { &resource.kind };
    kind.prune(&mut patched).map_err(|error| failure(&error.to_string()))?;
    kind.default(&mut patched);
    Ok(Some(in_version(&request.resource, request, &patched)?))
}

fn in_version(resource: &Resource, request: &Request, object: &Value) -> Outcome<Value> {
    if object.is_null() || request.call.subresource == "scale" {
        return Ok(object.clone());
    }
    Ok(resource.present(&Object::new(request.key(), object.clone()), request.attempt)?.to_value())
}
