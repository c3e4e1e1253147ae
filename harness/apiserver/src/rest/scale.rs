//! The scale subresource.

use std::sync::LazyLock;

use crate::review::Operation;
use bytes::Bytes;
use crashloop_manifest::{Kind, Path, Scale, Segment};
use http::Response;
use serde_json::{Value, json};

use super::Request;
use super::update::{check_uid, check_version};
use crate::fields::Manager;
use crate::patch::Patch;
use crate::status::Cause;
use crate::webhooks::{Outcome, Review};
use crate::{ApiServer, Object, Status, Verb};
use crashloop_manifest::LabelSelector;
use crashloop_manifest::json::Json;

static SCALE: LazyLock<Kind> =
    LazyLock::new(|| Kind::builtin("autoscaling/v1", "Scale").expect("Scale is built in"));

impl ApiServer {
    pub(super) fn get_scale(&self, request: &Request) -> Outcome<Response<Bytes>> {
        let (parent, paths) = self.scaled(request)?;
        if paths.spec_replicas.get(&parent).is_none() {
            let why =
                format!("the spec replicas field \".{}\" does not exist", paths.spec_replicas);
            return Err(Status::internal(&why).into());
        }
        Ok(request.reply(200, &scale_of(request, &paths, &parent)))
    }

    pub(super) fn update_scale(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let resource = request.resource.clone();
        let is_patch = request.call.verb == Verb::Patch;
        let patch =
            is_patch.then(|| Patch::of_call(request.call, resource.is_custom)).transpose()?;
        let sent = (!is_patch).then(|| request.object(&SCALE)).transpose()?;
        let (parent, paths) = self.scaled(request)?;
        let old = scale_of(request, &paths, &parent);
        let mut new = match (patch, sent) {
            (_, Some(sent)) => sent,
            (Some(Patch::Apply) | None, None) => request.configuration(&SCALE)?,
            (Some(patch), None) => request.patched(patch, &SCALE, &old)?,
        };
        let review = Review { operation: Operation::Update, kind: &SCALE, old: Some(&old) };
        self.mutate(request, &review, &mut new)?;
        let replicas = new["spec"]["replicas"].as_i64().unwrap_or(0);
        // For a custom resource it is the object's own validation, later, that refuses this.
        if replicas < 0 && !resource.is_custom {
            let why = "must be greater than or equal to 0";
            let cause = Cause::invalid("spec.replicas", &replicas.into(), why);
            return Err(Status::invalid("Scale.autoscaling", &request.call.name, &[cause]).into());
        }
        check_uid(&request.call.key(), &new, parent.uid())?;
        check_version(request, &parent, &new, false)?;

        let mut scaled = parent.to_value();
        if patch == Some(Patch::Apply) {
            let mut wanted =
                json!({"apiVersion": resource.api_version, "kind": resource.kind.kind});
            *slot_at(&mut wanted, &paths.spec_replicas) = replicas.into();
            scaled = Manager::of(request).apply(Some(&parent), wanted)?;
        } else {
            *slot_at(&mut scaled, &paths.spec_replicas) = replicas.into();
            let before = old["spec"]["replicas"].as_i64().unwrap_or(0);
            let path = Vec::from_iter(keys(&paths.spec_replicas));
            Manager::of(request).record_scaling(&mut scaled, &path, before, replicas);
        }
        let scaled = self.prepare_update(request, &parent, scaled)?;
        self.approve(request, &review, &new)?;
        let saved = self.save(request, request.key(), scaled)?;
        Ok(request.reply(200, &scale_of(request, &paths, &saved)))
    }

    fn scaled(&self, request: &Request) -> Outcome<(Object, Scale)> {
        let found = self.current(request)?.zip(request.resource.kind.scale.clone());
        Ok(found.ok_or_else(|| Status::not_found(&request.call.key()))?)
    }
}

fn scale_of(request: &Request, paths: &Scale, parent: &Object) -> Object {
    let count = |path: &Path| path.get(parent).and_then(Value::as_i64).unwrap_or(0);
    let mut scale = json!({
        "apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {},
        "status": {"replicas": count(&paths.status_replicas)},
    });
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        scale.slot("metadata").copy_field(field, &parent["metadata"]);
    }
    scale
        .slot("spec")
        .set("replicas", Some(count(&paths.spec_replicas)).filter(|count| *count != 0));
    let selector = &parent["spec"]["selector"];
    let text = match &paths.label_selector {
        path if request.resource.is_custom => {
            path.as_ref().and_then(|path| path.get(parent)).map(|text| text.text().to_owned())
        }
        _ if request.resource.name == "replicationcontrollers" => {
            LabelSelector::parse(&json!({"matchLabels": selector})).map(|it| it.to_string())
        }
        _ => LabelSelector::parse(selector).map(|it| it.to_string()),
    };
    scale.slot("status").set("selector", text.filter(|text| !text.is_empty()));
    Object::new(parent.key().clone(), scale)
}

fn slot_at<'a>(object: &'a mut Value, path: &Path) -> &'a mut Value {
    keys(path).fold(object, Json::slot)
}

fn keys(path: &Path) -> impl Iterator<Item = &str> {
    path.segments().iter().filter_map(|segment| match segment {
        Segment::Key(key) => Some(key.as_str()),
        Segment::Index(_) => None,
    })
}
