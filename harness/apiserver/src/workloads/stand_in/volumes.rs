//! The volume binder, and a provisioner that serves every storage class at once.

use crashloop_manifest::json::Json;
use crashloop_manifest::quantity_in_units;
use serde_json::{Value, json};

use super::stage::{Stage, World, Write};
use crate::bootstrap::objects::PROVISIONER;
use crate::workloads::fault::WorkloadFault;
use crate::workloads::read::{labels, selector};
use crate::workloads::resources::{CLAIMS, CLASSES, VOLUMES};
use crate::{Key, Object, names};

const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

pub(super) fn next_of_claim(world: &World, claim: &Object) -> Stage {
    match claim["status"]["phase"].text() {
        _ if claim.is_terminating() => Stage::default(),
        "Bound" => Stage::of(expand(world, claim)),
        "Lost" => Stage::default(),
        _ if world.strikes(WorkloadFault::ClaimPending, claim) => {
            Stage { writes: Vec::new(), fault: Some(WorkloadFault::ClaimPending) }
        }
        _ => Stage::of(bind(world, claim)),
    }
}

pub(super) fn next_of_volume(world: &World, volume: &Object) -> Vec<Write> {
    let reference = &volume["spec"]["claimRef"];
    let key = Key::new(CLAIMS, reference["namespace"].text(), reference["name"].text());
    let phase = match world.objects.get(&key) {
        _ if reference["uid"].is_zero() => "Available",
        Some(claim) if reference["uid"] == claim.uid() => return Vec::new(),
        _ => "Released",
    };
    let mut writes = Vec::new();
    if volume["status"]["phase"] != phase {
        writes.push(Write::Status(volume.clone(), volume_status(world, phase)));
    }
    let is_deleted = volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete";
    if phase == "Released" && is_deleted && !volume.is_terminating() {
        writes.push(Write::Delete(volume.clone()));
    }
    writes
}

fn volume_status(world: &World, phase: &str) -> Value {
    json!({"phase": phase, "lastPhaseTransitionTime": world.now})
}

fn requested(claim: &Value) -> &Value {
    &claim["spec"]["resources"]["requests"]["storage"]
}

fn is_enough(capacity: &Value, claim: &Value) -> bool {
    quantity_in_units(requested(claim).text(), capacity["storage"].text()).is_none_or(|it| it <= 1)
}

fn bind(world: &World, claim: &Object) -> Vec<Write> {
    let Key { namespace, name, .. } = claim.key();
    let reference = json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": namespace, "name": name,
        "uid": claim.uid(),
    });
    let volume_named = |name: &str| world.objects.get(&Key::new(VOLUMES, "", name));
    let wanted = claim["spec"]["volumeName"].as_str();
    let existing = match wanted {
        Some(name) => volume_named(name),
        None => world.objects.all(VOLUMES).find(|it| is_free_for(it, claim) && suits(it, claim)),
    };
    let (volume, mut writes) = match existing {
        Some(volume) if !is_free_for(volume, claim) => return Vec::new(),
        Some(volume) => {
            let patch = Write::Patch(volume.clone(), json!({"spec": {"claimRef": reference}}));
            let status = Write::Status(volume.clone(), volume_status(world, "Bound"));
            (volume.to_value(), vec![patch, status])
        }
        None => {
            let seeds = names::digest(&[namespace, name]) >> 1..;
            let mut fresh = seeds.map(|seed| format!("pvc-{}", names::uid(seed)));
            let name = wanted.map(String::from).or(fresh.find(|it| volume_named(it).is_none()));
            let volume = provision(world, claim, &name.unwrap_or_default(), reference);
            (volume.clone(), vec![Write::Create(volume)])
        }
    };
    let mut annotations = json!({"pv.kubernetes.io/bind-completed": "yes"});
    annotations.set("pv.kubernetes.io/bound-by-controller", wanted.is_none().then_some("yes"));
    let patch = json!({
        "metadata": {"annotations": annotations},
        "spec": {"volumeName": volume["metadata"]["name"]},
    });
    let spec = &volume["spec"];
    let status =
        json!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": spec["capacity"]});
    writes.extend([Write::Patch(claim.clone(), patch), Write::Status(claim.clone(), status)]);
    writes
}

fn is_free_for(volume: &Object, claim: &Object) -> bool {
    let reference = &volume["spec"]["claimRef"];
    let is_reserved = reference["name"] == claim.key().name
        && reference["namespace"] == claim.key().namespace
        && ["", claim.uid()].contains(&reference["uid"].text());
    !volume.is_terminating() && (reference.is_null() || is_reserved)
}

fn suits(volume: &Object, claim: &Object) -> bool {
    let (has, wants) = (&volume["spec"], &claim["spec"]);
    let is_chosen = has["storageClassName"].text() == wants["storageClassName"].text()
        && selector(&wants["selector"]).is_none_or(|it| it.matches(labels(volume)));
    (is_chosen || has.has("claimRef"))
        && has["volumeMode"] == wants["volumeMode"]
        && wants["accessModes"].items().iter().all(|it| has["accessModes"].has_item(it.text()))
        && is_enough(&has["capacity"], claim)
}

fn provision(world: &World, claim: &Object, name: &str, reference: Value) -> Value {
    let wants = &claim["spec"];
    let class = world.objects.get(&Key::new(CLASSES, "", wants["storageClassName"].text()));
    let of_class = |field: &str, usual| class.and_then(|it| it[field].as_str()).unwrap_or(usual);
    let mut spec = json!({
        "capacity": {"storage": requested(claim)},
        "claimRef": reference,
        "csi": {"driver": PROVISIONER, "volumeHandle": name},
        "persistentVolumeReclaimPolicy": of_class("reclaimPolicy", "Delete"),
    });
    for field in ["accessModes", "storageClassName", "volumeMode"] {
        spec.copy_field(field, wants);
    }
    let annotations = json!({PROVISIONED_BY: of_class("provisioner", PROVISIONER)});
    json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name, "annotations": annotations},
        "spec": spec,
        "status": volume_status(world, "Bound"),
    })
}

/// Grows the volume of a claim that asks for more than it has.
fn expand(world: &World, claim: &Object) -> Vec<Write> {
    if is_enough(&claim["status"]["capacity"], claim) {
        return Vec::new();
    }
    let capacity = json!({"storage": requested(claim)});
    let volume = world.objects.get(&Key::new(VOLUMES, "", claim["spec"]["volumeName"].text()));
    let grown = volume.map(|it| Write::Patch(it.clone(), json!({"spec": {"capacity": capacity}})));
    let mut status = claim["status"].clone();
    status.set("capacity", capacity);
    grown.into_iter().chain([Write::Status(claim.clone(), status)]).collect()
}
