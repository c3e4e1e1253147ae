//! What the server does for one built-in kind and not for the others.

mod daemon_sets;
mod definitions;
mod events;
mod frozen;
mod metadata;
mod pods;
mod policies;
mod services;

use std::cmp::Reverse;

use crashloop_manifest::Kind;
use serde_json::{Value, json};

pub(crate) use self::daemon_sets::hide_template_count;
pub(crate) use self::definitions::{CLEANUP, mark_definition_terminating};
pub(crate) use self::events::convert_event;
pub(crate) use self::policies::refuse_if_governed;
use crate::background::{ATTRIBUTES_PROTECTION, CLAIM_PROTECTION, VOLUME_PROTECTION};
use crate::resource::{DEFINITIONS, NAMESPACES};
use crate::rest::Request;
use crate::status::Cause;
use crate::{ApiServer, Object, Status, names};
use crashloop_manifest::json::Json;
use metadata::add_once;
pub(crate) use metadata::metadata_kept_by_status;

/// The admission plugins that are on by default, on a new object.
pub(crate) fn admit(
    server: &ApiServer,
    request: &Request,
    object: &mut Value,
) -> Result<(), Status> {
    match request.resource.name.as_str() {
        "pods" => pods::admit(server, request, object)?,
        "persistentvolumeclaims" => {
            add_once(object.slot("metadata"), "finalizers", CLAIM_PROTECTION);
            let classes = server.list("storageclasses.storage.k8s.io", "");
            choose_default_class(
                object,
                "storage",
                "volume.beta.kubernetes.io/storage-class",
                classes,
            );
        }
        "persistentvolumes" => add_once(object.slot("metadata"), "finalizers", VOLUME_PROTECTION),
        "volumeattributesclasses.storage.k8s.io" => {
            add_once(object.slot("metadata"), "finalizers", ATTRIBUTES_PROTECTION)
        }
        "nodes" => {
            let taint = json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"});
            add_once(object.slot("spec"), "taints", taint);
        }
        "ingresses.networking.k8s.io" => {
            let classes = server.list("ingressclasses.networking.k8s.io", "");
            choose_default_class(object, "ingress", "kubernetes.io/ingress.class", classes);
        }
        _ => {}
    }
    Ok(())
}

/// The same plugins on an update.
pub(crate) fn readmit(request: &Request, new: &mut Value, old: &Value) {
    if request.resource.name == "pods" && request.call.subresource.is_empty() {
        pods::readmit(new, old);
    }
}

/// What an object gains on its way through the server's internal types.
pub(crate) fn decoded(kind: &Kind, object: &mut Value) {
    if (&*kind.group, &*kind.plural) == ("apps", "daemonsets") {
        daemon_sets::decoded(object);
    }
}

/// The plugins DefaultStorageClass and DefaultIngressClass. Of several defaults, the newest wins.
fn choose_default_class<'a>(
    object: &mut Value,
    topic: &str,
    legacy_annotation: &str,
    classes: impl Iterator<Item = &'a Object>,
) {
    let mark = format!("{topic}class.kubernetes.io/is-default-class");
    let defaults = classes.filter(|class| class["metadata"]["annotations"][&mark] == "true");
    let newest =
        defaults.min_by_key(|class| Reverse(class["metadata"]["creationTimestamp"].text()));
    if let Some(class) = newest
        && object["metadata"]["annotations"][legacy_annotation].is_null()
    {
        object.slot("spec").default_to(&format!("{topic}ClassName"), class.key().name.as_str());
    }
}

/// Fills in what the server decides, just before validation. `old` is `None` on a create.
pub(crate) fn prepare(server: &ApiServer, request: &Request, new: &mut Value, old: Option<&Value>) {
    match (request.resource.name.as_str(), old) {
        ("pods", None) => pods::prepare(new),
        ("pods", Some(old)) if new["status"]["qosClass"].is_null() => {
            new.slot("status").copy_field("qosClass", &old["status"])
        }
        ("limitranges", None) => {
            new.slot("metadata").default_to("name", names::uid(!request.attempt.serial));
        }
        ("jobs.batch", None) => select_pods_of_job(new),
        ("services", _) => services::allocate(server, request.attempt.serial, new, old),
        ("daemonsets.apps", _) => daemon_sets::prepare(new, old),
        ("persistentvolumeclaims", None) => new.set("status", json!({"phase": "Pending"})),
        ("persistentvolumes", None) => {
            let now = request.attempt.timestamp();
            new.set("status", json!({"phase": "Pending", "lastPhaseTransitionTime": now}));
        }
        ("serviceaccounts", _) => {
            for secret in new.items_mut("secrets") {
                secret.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| key == "name"));
            }
        }
        (DEFINITIONS, _) => definitions::prepare(new),
        (NAMESPACES, None) => {
            new.set("status", json!({"phase": "Active"}));
            add_once(new.slot("spec"), "finalizers", "kubernetes");
            let name = new["metadata"]["name"].clone();
            new.slot("metadata").slot("labels").set("kubernetes.io/metadata.name", name);
        }
        (NAMESPACES, Some(old)) if request.call.subresource != "finalize" => {
            new.copy_field("spec", old)
        }
        _ => {}
    }
    let owners = new["metadata"]["ownerReferences"].items();
    if owners.len() > 1 {
        let firsts =
            owners.iter().enumerate().filter(|(index, owner)| !owners[..*index].contains(owner));
        let firsts = firsts.map(|(_, owner)| owner.clone()).collect();
        new.slot("metadata").set_items("ownerReferences", firsts);
    }
}

pub(crate) fn validate(request: &Request, new: &Value, old: Option<&Value>) -> Result<(), Status> {
    let resource = &request.resource;
    let mut causes: Vec<_> =
        resource.kind.validate(new, old).into_iter().map(Cause::from).collect();
    if resource.name == DEFINITIONS {
        causes.extend(definitions::validate(new, old));
    }
    if let Some(old) = old {
        causes.extend(match resource.name.as_str() {
            _ if !causes.is_empty() => None,
            "pods" => frozen::pod(&new["spec"], &old["spec"]),
            "persistentvolumeclaims" => frozen::claim(new, old),
            _ => None,
        });
        let new = &new["metadata"];
        let old = &old["metadata"];
        let frozen = ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"].into_iter();
        let changed = frozen.filter(|field| new[field] != old[field]);
        causes.extend(
            changed.map(|field| Cause::immutable(format!("metadata.{field}"), &new[field])),
        );
    }
    if causes.is_empty() { Ok(()) } else { Err(request.invalid(new, &causes)) }
}

fn select_pods_of_job(job: &mut Value) {
    if job["spec"]["manualSelector"] == true {
        return;
    }
    let name = job["metadata"]["name"].clone();
    let uid = job["metadata"]["uid"].clone();
    let labels = job.slot("spec").slot("template").slot("metadata").slot("labels");
    for prefix in ["", "batch.kubernetes.io/"] {
        labels.default_to(&format!("{prefix}job-name"), name.clone());
        labels.default_to(&format!("{prefix}controller-uid"), uid.clone());
    }
    let labels = labels.clone();
    job.slot("spec")
        .slot("selector")
        .slot("matchLabels")
        .default_to("batch.kubernetes.io/controller-uid", uid);
    job.slot("metadata").default_to("labels", labels);
}
