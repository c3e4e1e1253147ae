//! One request's way through the webhooks, in the API server's order.
//!
//! A webhook gets only what those before it let through. So does a stored object: it has been
//! through the mutating webhooks, whose defaults a validating one may rely on.

use super::Rig;
use super::stored::{stamp, stored, terminate, updated, written};
use crate::call::{Answer, Call, Question};
use crate::step::{Admission, Object, Quirk, Side};
use crate::subresource::{self, brings_the_object};
use crashloop_apiserver::deletion_grace_seconds;
use crashloop_apiserver::review::{Matched, Operation, Request, Webhook};
use crashloop_manifest::{Kind, Mutant, Stage};
use serde_json::{Value, json};
use std::sync::Arc;

impl Rig<'_> {
    pub(super) fn admit(&mut self, step: &Admission) {
        let kind = self.manifests.kind_of(&step.object.mutant.sample);
        let calls_before = self.answered.len();
        if let Some(request) = self.request(step, &kind) {
            let calls_before = self.answered.len();
            self.pass(step, request);
            if self.answered.len() > calls_before || self.log.has_crash() {
                let slash = if step.subresource.is_empty() { "" } else { "/" };
                let Admission { operation, subresource, .. } = step;
                self.log.tag(format!("{operation} {}{slash}{subresource}", kind.plural));
                self.log.changed(step.object.mutant.fields());
            }
        }
        if self.answered.len() == calls_before && !self.log.has_failure() {
            self.log.tag("not sent: it would reach no webhook");
        }
    }

    /// `object` as the webhooks leave it when it is created, unless one denies it.
    pub(super) fn created(&mut self, kind: &Kind, object: Value) -> Option<Value> {
        let (step, request) = self.plain_create(kind, object)?;
        self.pass_with(&step, request, false)
    }

    /// The object and the sample, unless cutting them down has made a valid object invalid.
    pub(super) fn objects(&self, kind: &Kind, object: &Object) -> Option<[Value; 2]> {
        let is_valid = |value: Value| kind.admit(value, Stage::Stored).is_ok();
        let mut objects = [object.edited(), object.unedited()];
        objects.iter_mut().for_each(|value| self.upstreams.fill(value));
        let is_spoilt =
            !object.cut.is_empty() && !is_valid(object.edited()) && is_valid(object.mutant.value());
        (!is_spoilt).then_some(objects)
    }

    fn request(&mut self, step: &Admission, kind: &Kind) -> Option<Request> {
        let [mut edited, mut sample] = self.objects(kind, &step.object)?;
        let mut request = Request::new(step.operation, kind);
        request.namespace = text(&sample["metadata"]["namespace"]);
        if step.operation == Operation::Create && step.subresource.is_empty() {
            step.unname(&mut edited);
            request.object = written(kind, "", None, edited)?;
            request.name = text(&request.object["metadata"]["name"]);
        } else {
            request.name = text(&edited["metadata"]["name"]);
            *sample.pointer_mut("/metadata/name")? = edited["metadata"].get("name")?.clone();
            (request.object, request.old_object) = self.new_and_old(step, kind, edited, sample)?;
        }
        if step.operation == Operation::Delete && step.has(&Quirk::Collection) {
            request.name.clear();
        }
        if step.operation == Operation::Delete && kind.is("v1", "Pod") {
            let seconds = deletion_grace_seconds(&request.old_object);
            request.options.insert("gracePeriodSeconds".into(), seconds.into());
        }
        if step.has(&Quirk::ServiceAccount) {
            let groups =
                ["system:serviceaccounts", "system:serviceaccounts:ci", "system:authenticated"];
            request.user =
                json!({ "username": "system:serviceaccount:ci:deployer", "groups": groups });
        }
        request.subresource = step.subresource.clone();
        request.dry_run = step.has(&Quirk::DryRun) && step.operation != Operation::Connect;
        Some(request)
    }

    fn new_and_old(
        &mut self,
        step: &Admission,
        kind: &Kind,
        edited: Value,
        sample: Value,
    ) -> Option<(Value, Value)> {
        let is_terminating = step.has(&Quirk::Terminating);
        let is_update = step.operation == Operation::Update && brings_the_object(&step.subresource);
        let has_edited_old = !is_update || step.side != Side::New;
        let mut old = self.store(kind, if has_edited_old { edited } else { sample.clone() })?;
        let mut new = match step.side {
            _ if !is_update => Value::Null,
            Side::New => {
                let mut new = old.clone();
                step.object.mutant.edits.iter().for_each(|edit| edit.apply(&mut new));
                self.upstreams.fill(&mut new);
                new
            }
            Side::Old => self.store(kind, sample)?,
            Side::Both => old.clone(),
        };
        if is_terminating {
            terminate(&mut old, true);
            new.is_object().then(|| terminate(&mut new, false));
        }
        if is_update {
            new = written(kind, &step.subresource, Some(&old), new)?;
        }
        Some(match brings_the_object(&step.subresource) {
            true => (new, old),
            false => subresource::objects(kind, &step.subresource, old),
        })
    }

    /// One that the webhooks would deny today may have been stored before they were installed.
    fn store(&mut self, kind: &Kind, object: Value) -> Option<Value> {
        let (step, mut request) = self.plain_create(kind, object)?;
        let unmutated = request.object.clone();
        let is_mutated = self.mutate(&step, &mut request, false)?;
        stored(kind, if is_mutated { request.object } else { unmutated }, 0)
    }

    fn plain_create(&self, kind: &Kind, object: Value) -> Option<(Admission, Request)> {
        let mut request = Request::new(Operation::Create, kind);
        request.object = written(kind, "", None, object)?;
        request.name = text(&request.object["metadata"]["name"]);
        request.namespace = text(&request.object["metadata"]["namespace"]);
        Some((Admission::new((Operation::Create, ""), Mutant::unchanged(Value::Null)), request))
    }

    fn pass(&mut self, step: &Admission, request: Request) {
        let is_judged = self.life.rehearsal.is_none() && self.mock_fault.is_none();
        self.pass_with(step, request, is_judged);
    }

    /// The object at the end, if every webhook allows it.
    fn pass_with(
        &mut self,
        step: &Admission,
        mut request: Request,
        is_judged: bool,
    ) -> Option<Value> {
        self.mutate(step, &mut request, is_judged)?.then_some(())?;
        let Request { kind, subresource, object, old_object, .. } = &mut request;
        match (step.operation, subresource.as_str()) {
            (Operation::Create, "") => {
                *object = kind.admit(object.take(), Stage::Created).ok()?;
                stamp(object, 0);
                request.name = text(&object["metadata"]["name"]);
            }
            (Operation::Update, "" | "status") => {
                *object = updated(kind, subresource, object.take(), old_object)?;
            }
            _ => {}
        }
        // The server evaluates every match condition before it calls any validating webhook.
        let mut called = Vec::new();
        for hook in self.manifests.hooks.iter().filter(|hook| !hook.mutating) {
            if self.is_for(hook, &request)? {
                called.push(hook);
            }
        }
        let mut is_allowed = true;
        for hook in called {
            if hook.allows_dry_run || !request.dry_run {
                let answer = self.consult(hook, step, &request, is_judged).1;
                is_allowed &= matches!(answer, Some(Answer::Allowed { .. }));
                if answer.is_none() && !(self.life.is_sound && self.program.is_running()) {
                    return None;
                }
            }
        }
        is_allowed.then_some(request.object)
    }

    /// Whether the mutating webhooks all allow it. `None` if a call failed.
    fn mutate(&mut self, step: &Admission, request: &mut Request, is_judged: bool) -> Option<bool> {
        let manifests = self.manifests;
        for hook in manifests.hooks.iter().filter(|hook| hook.mutating) {
            match self.is_for(hook, request) {
                Some(true) => {}
                Some(false) => continue,
                None => return Some(false),
            }
            if request.dry_run && !hook.allows_dry_run {
                return Some(false);
            }
            let (call, answer) = self.consult(hook, step, request, is_judged);
            let Some(answer) = answer else {
                self.absent.contains(call.path()).then_some(())?;
                continue;
            };
            let result = match &answer {
                Answer::Allowed { patched: Some(patched), .. } => Some(decoded(request, patched)),
                _ => None,
            };
            if is_judged {
                self.judge_mutation(step, &call, &answer, result.as_ref());
            }
            match (answer, result) {
                (Answer::Refused { .. }, _) => return Some(false),
                (_, Some(result)) => request.object = result,
                _ => {}
            }
        }
        Some(true)
    }

    /// Whether `hook` is called. `None` if an error in its match conditions refuses the request.
    fn is_for(&self, hook: &Webhook, request: &Request) -> Option<bool> {
        let path = &hook.endpoint.path;
        let (is_called, note) = match self.manifests.matched(hook, request) {
            Matched::Call => return Some(!self.absent.contains(path)),
            Matched::Skip => return Some(false),
            Matched::Refuse(_) => (
                None,
                format!(
                    "the API server refuses some requests before {path} gets them: a match condition fails with an error, and the failurePolicy is Fail"
                ),
            ),
            Matched::Unknown(expression) => (
                Some(false),
                format!(
                    "{path} is not called where this match condition decides, which crashloop cannot evaluate: {expression}"
                ),
            ),
        };
        self.coverage.lock().notes.insert(note);
        is_called
    }

    fn consult(
        &mut self,
        hook: &Arc<Webhook>,
        step: &Admission,
        request: &Request,
        is_judged: bool,
    ) -> (Arc<Call>, Option<Answer>) {
        let mut request = request.clone();
        step.plant(&mut request.object);
        let is_watched = is_judged && request.dry_run;
        let call =
            Arc::new(Call::new(Question::Admission(Arc::clone(hook), request), &step.quirks));
        let answer = match is_watched {
            true => self.ask_watching_writes(&call, step.object.mutant.edits.is_empty()),
            false => self.ask(&call),
        };
        (call, answer)
    }
}

/// A patched object as the server reads it.
pub(super) fn decoded(request: &Request, patched: &Value) -> Value {
    let mut object = patched.clone();
    if request.object["kind"] == request.kind.kind && request.kind.prune(&mut object).is_ok() {
        request.kind.default(&mut object);
        // The server fills it in again if the patch removed it.
        if let Some(namespace) = request.object["metadata"].get("namespace") {
            object["metadata"]["namespace"] = namespace.clone();
        }
    }
    object
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
