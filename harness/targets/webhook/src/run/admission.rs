//! One request's way through the webhooks, in the API server's order.
//!
//! A webhook gets only what those before it let through. So does a stored object: it has been
//! through the mutating webhooks, whose defaults a validating one may rely on.

use super::chain::{Chain, NOT_SENT};
use super::stored::{stamp, stored, terminate, updated, written};
use crate::review::{Payload, Response, Review};
use crate::step::{Admission, RequestOption, Side};
use crate::subresource::{self, brings_the_object};
use crashloop_apiserver::deletion_grace_seconds;
use crashloop_apiserver::review::{Matched, Operation, Request, Webhook};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Kind, Mutant, Stage};
use serde_json::{Value, json};
use std::sync::Arc;

/// Why a request goes through the webhooks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    /// It is the step's own, so its responses are examined.
    Tested,
    /// It only shows what would be stored.
    Preparatory,
}

impl Chain<'_> {
    pub fn admit(&mut self, step: &Admission) {
        let kind = self.manifests.kind_of(&step.object.mutant.sample);
        let sent_before = self.sender.log().requests();
        if let Some(request) = self.request(step, &kind) {
            let prepared = self.sender.log().requests();
            self.pass(step, request, Pass::Tested);
            let log = self.sender.log();
            if log.requests() > prepared {
                let Admission { operation, subresource, .. } = step;
                let slash = if subresource.is_empty() { "" } else { "/" };
                log.tag(format!("{operation} {}{slash}{subresource}", kind.plural));
                log.changed(step.object.mutant.fields());
            }
        }
        if self.sender.log().requests() == sent_before {
            self.sender.log().tag(NOT_SENT);
        }
    }

    /// `object` as the webhooks leave it when it is created, unless one denies it.
    pub(super) fn created(&mut self, kind: &Kind, object: Value) -> Option<Value> {
        let (step, request) = plain_create(kind, object)?;
        self.pass(&step, request, Pass::Preparatory)
    }

    fn request(&mut self, step: &Admission, kind: &Kind) -> Option<Request> {
        let [mut edited, mut sample] = self.objects(kind, &step.object)?;
        let mut request = Request::new(step.operation, kind);
        request.namespace = sample["metadata"]["namespace"].text().to_owned();
        if step.operation == Operation::Create && step.subresource.is_empty() {
            step.unname(&mut edited);
            request.object = written(kind, "", None, edited)?;
            request.name = request.object["metadata"]["name"].text().to_owned();
        } else {
            request.name = edited["metadata"]["name"].text().to_owned();
            *sample.pointer_mut("/metadata/name")? = edited["metadata"].get("name")?.clone();
            (request.object, request.old_object) = self.new_and_old(step, kind, edited, sample)?;
        }
        if step.operation == Operation::Delete && step.has(&RequestOption::Collection) {
            request.name.clear();
        }
        if step.operation == Operation::Delete && kind.is("v1", "Pod") {
            let seconds = deletion_grace_seconds(&request.old_object);
            request.options.insert("gracePeriodSeconds".into(), seconds.into());
        }
        if step.has(&RequestOption::ServiceAccount) {
            let groups =
                ["system:serviceaccounts", "system:serviceaccounts:ci", "system:authenticated"];
            request.user =
                json!({ "username": "system:serviceaccount:ci:deployer", "groups": groups });
        }
        request.subresource = step.subresource.clone();
        request.dry_run = step.has(&RequestOption::DryRun) && step.operation != Operation::Connect;
        Some(request)
    }

    fn new_and_old(
        &mut self,
        step: &Admission,
        kind: &Kind,
        edited: Value,
        sample: Value,
    ) -> Option<(Value, Value)> {
        let is_terminating = step.has(&RequestOption::Terminating);
        let is_update = step.operation == Operation::Update && brings_the_object(&step.subresource);
        let has_edited_old = !is_update || step.side != Side::New;
        let mut old = self.store(kind, if has_edited_old { edited } else { sample.clone() })?;
        let mut new = match step.side {
            _ if !is_update => Value::Null,
            Side::New => {
                let mut new = old.clone();
                step.object.mutant.edits.iter().for_each(|edit| edit.apply(&mut new));
                self.fill(&mut new);
                new
            }
            Side::Old => self.store(kind, sample)?,
            Side::Both => old.clone(),
        };
        if is_terminating {
            terminate(&mut old, true);
            if new.is_object() {
                terminate(&mut new, false);
            }
        }
        if is_update {
            new = written(kind, &step.subresource, Some(&old), new)?;
        }
        if brings_the_object(&step.subresource) {
            Some((new, old))
        } else {
            Some(subresource::objects(kind, &step.subresource, old))
        }
    }

    /// `object` as it would be stored. If the webhooks deny it, it was stored before they existed.
    fn store(&mut self, kind: &Kind, object: Value) -> Option<Value> {
        let (step, mut request) = plain_create(kind, object)?;
        let unmutated = request.object.clone();
        let is_mutated = self.mutate(&step, &mut request, Pass::Preparatory)?;
        stored(kind, if is_mutated { request.object } else { unmutated }, 0)
    }

    /// The object at the end, if every webhook allows it.
    fn pass(&mut self, step: &Admission, mut request: Request, pass: Pass) -> Option<Value> {
        if !self.mutate(step, &mut request, pass)? {
            return None;
        }
        let Request { kind, subresource, object, old_object, .. } = &mut request;
        match (step.operation, subresource.as_str()) {
            (Operation::Create, "") => {
                *object = kind.admit(object.take(), Stage::Created).ok()?;
                stamp(object, 0);
                request.name = object["metadata"]["name"].text().to_owned();
            }
            (Operation::Update, "" | "status") => {
                *object = updated(kind, subresource, object.take(), old_object)?;
            }
            _ => {}
        }
        // The server evaluates every match condition before it calls any validating webhook.
        let mut called = Vec::new();
        for hook in self.manifests.hooks.iter().filter(|hook| !hook.mutating) {
            called.extend(self.asked_of(hook, &request)?.map(|asked| (hook, asked)));
        }
        called.retain(|(hook, _)| hook.allows_dry_run || !request.dry_run);
        let mut is_allowed = true;
        for (hook, asked) in called {
            let (_, response) = self.send_to(hook, step, asked, pass);
            is_allowed &= matches!(response, Some(Response::Allowed { .. }));
            if response.is_none() && !self.sender.server().is_healthy() {
                return None;
            }
        }
        is_allowed.then_some(request.object)
    }

    /// The request as `hook` gets it, if it does. `None` if the API server refuses it instead.
    pub(super) fn asked_of(
        &mut self,
        hook: &Webhook,
        request: &Request,
    ) -> Option<Option<Request>> {
        let (manifests, kind) = (self.manifests, &request.kind);
        let form = (request.operation, &*request.subresource);
        let Some(version) = manifests.version_for(hook, kind, form) else { return Some(None) };
        if version.version == kind.version {
            return Some(self.is_for(hook, request)?.then(|| request.clone()));
        }
        // Selectors come before the conversion, and match conditions after it.
        let mut relabelled = request.clone();
        relabelled.kind = version.clone();
        if !manifests.selects_request(hook, &relabelled) || self.is_absent(&hook.endpoint.path) {
            return Some(None);
        }
        if !self.can_convert(kind) {
            if self.is_conversion_left_out(kind) {
                let path = &hook.endpoint.path;
                self.notes
                    .note(format!("{path} gets only its own version, since nothing converts"));
                return Some(None);
            }
            // Later webhooks may rely on what a mutating one does, so a case cannot go on without it.
            let is_needed = hook.mutating && self.sender.server().profile.is_calibrated;
            return (!is_needed).then_some(None);
        }
        let converted = self.converted(request, version)?;
        Some(self.is_for(hook, &converted)?.then_some(converted))
    }

    /// Whether `hook` gets `request`. `None` if an error in its match conditions refuses it.
    fn is_for(&mut self, hook: &Webhook, request: &Request) -> Option<bool> {
        let path = &hook.endpoint.path;
        match self.manifests.matched(hook, request) {
            Matched::Call => Some(!self.is_absent(path)),
            Matched::Skip => Some(false),
            Matched::Refuse(_) => {
                self.notes.note(format!(
                    "the API server refuses some requests before {path} gets them: a match \
                     condition fails with an error, and the failurePolicy is Fail"
                ));
                None
            }
            Matched::Unknown(expression) => {
                self.notes.note(format!(
                    "{path} gets no request for which this match condition decides, since \
                     crashloop cannot evaluate it: {expression}"
                ));
                Some(false)
            }
        }
    }

    pub(super) fn send_to(
        &mut self,
        hook: &Arc<Webhook>,
        step: &Admission,
        mut request: Request,
        pass: Pass,
    ) -> (Arc<Review>, Option<Response>) {
        let is_tested_dry_run = pass == Pass::Tested && request.dry_run;
        step.plant(&mut request.object);
        let payload = Payload::Admission(Arc::clone(hook), request);
        let review = Arc::new(Review::new(payload, &step.options));
        let response = if is_tested_dry_run {
            self.sender.send_dry_run(step, &review)
        } else {
            self.sender.send(&review)
        };
        (review, response)
    }
}

fn plain_create(kind: &Kind, object: Value) -> Option<(Admission, Request)> {
    let mut request = Request::new(Operation::Create, kind);
    request.object = written(kind, "", None, object)?;
    request.name = request.object["metadata"]["name"].text().to_owned();
    request.namespace = request.object["metadata"]["namespace"].text().to_owned();
    Some((Admission::new((Operation::Create, ""), Mutant::unchanged(Value::Null)), request))
}
