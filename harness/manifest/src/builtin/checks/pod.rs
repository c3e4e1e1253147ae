//! Rules across a Pod's containers and volumes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::fields::{each, forbid, unique};
use crate::builtin::formats::amount;
use crate::field_error::{Cause, Errors};
use crate::json::Json;
use crate::path::Trail;
use crate::validate::Place;

pub(super) const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

pub(super) fn pod(Place { value, old, at }: Place, errors: &mut Errors) {
    let spec = &value["spec"];
    let at = at.key("spec");
    for list in CONTAINER_LISTS {
        each(spec, list, &at, |container, at| {
            let image = &container["image"];
            if image.text().trim() != image.text() {
                errors.invalid(
                    &at.key("image"),
                    image,
                    "must not have leading or trailing whitespace",
                );
            }
        });
    }
    if spec.has("schedulingGates") && spec.has("nodeName") {
        errors.forbidden(
            &at.key("nodeName"),
            "cannot be set until all schedulingGates have been cleared",
        );
    }
    // Images and a few other fields may change, some of them through subresources.
    let fixed = |spec: &Value| {
        let mut containers = spec["containers"].items().to_vec();
        for container in &mut containers {
            container.remove("image");
            container.remove("resources");
        }
        (containers, spec["volumes"].clone(), spec["restartPolicy"].clone())
    };
    if old.is_some_and(|old| fixed(&old["spec"]) != fixed(spec)) {
        errors.forbidden(
            &at,
            "pod updates may not change fields other than `spec.containers[*].image`",
        );
    }
}

/// Of a template's metadata, the server checks only the labels and annotations.
pub(super) fn template(Place { value, at, .. }: Place, errors: &mut Errors) {
    for (key, _) in value["metadata"].entries() {
        if key != "labels" && key != "annotations" {
            errors.ignore(&at.key("metadata").key(key));
        }
    }
}

pub(super) fn spec(Place { value: spec, at, .. }: Place, errors: &mut Errors) {
    // The server takes a negative period for one second.
    errors.ignore(&at.key("terminationGracePeriodSeconds"));
    let mut names = BTreeSet::new();
    let mut host_ports = BTreeSet::new();
    for list in CONTAINER_LISTS {
        each(spec, list, at, |container, at| {
            if !names.insert(container["name"].to_string()) {
                errors.duplicate(&at.key("name"), &container["name"]);
            }
            let place = Place { value: container, old: None, at };
            references(spec, place, errors);
            role(spec, list == "initContainers", place, errors);
            each(container, "ports", at, |port, at| {
                let Some(host_port) = port.get("hostPort") else { return };
                if spec["hostNetwork"] == true && *host_port != port["containerPort"] {
                    let detail = "must match `containerPort` when `hostNetwork` is true";
                    match list {
                        "containers" => errors.invalid(&at.key("hostPort"), host_port, detail),
                        _ => errors.doubt(&at.key("hostPort"), host_port),
                    }
                }
                let owner = if list == "containers" { &Value::Null } else { &container["name"] };
                if !host_ports
                    .insert(format!("{owner}{host_port}{}{}", port["protocol"], port["hostIP"]))
                {
                    errors.duplicate(&at.key("hostPort"), host_port);
                }
            });
        });
    }
    if spec["dnsPolicy"] == "None" && !spec["dnsConfig"].has("nameservers") {
        let detail = "must provide at least one DNS nameserver when `dnsPolicy` is None";
        errors.required(&at.key("dnsConfig").key("nameservers"), detail);
    }
    if spec["hostPID"] == true && spec["shareProcessNamespace"] == true {
        errors.forbidden(&at.key("shareProcessNamespace"), "cannot be enabled with hostPID");
    }
    unique(&spec["securityContext"], "sysctls", "name", &at.key("securityContext"), errors);
    let shares_host = spec["hostNetwork"] == true || spec["hostIPC"] == true;
    if shares_host && spec["securityContext"].has("sysctls") {
        errors
            .doubt(&at.key("securityContext").key("sysctls"), &spec["securityContext"]["sysctls"]);
    }
    if spec["os"]["name"] == "windows" {
        errors.doubt(&at.key("os"), &spec["os"]);
    }
}

fn references(spec: &Value, Place { value: container, at, .. }: Place, errors: &mut Errors) {
    let named = |list: &str, name: &Value| spec[list].items().iter().find(|it| it["name"] == *name);
    let mut expect = |found: bool, item: &Value, at: &Trail| {
        if !found {
            errors.add(Cause::NotFound, &at.key("name"), Some(&item["name"]), "");
        }
    };
    each(container, "volumeMounts", at, |mount, at| {
        expect(named("volumes", &mount["name"]).is_some(), mount, at);
    });
    each(container, "volumeDevices", at, |device, at| {
        let is_claim =
            |volume: &Value| volume.has("persistentVolumeClaim") || volume.has("ephemeral");
        expect(named("volumes", &device["name"]).is_some_and(is_claim), device, at);
    });
    each(&container["resources"], "claims", &at.key("resources"), |claim, at| {
        expect(named("resourceClaims", &claim["name"]).is_some(), claim, at);
    });
}

fn role(spec: &Value, is_init: bool, place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    let runs_once = is_init && value["restartPolicy"] != "Always";
    if runs_once {
        for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            forbid(
                place,
                key,
                "may not be set for init containers without restartPolicy=Always",
                errors,
            );
        }
    }
    each(value, "resizePolicy", at, |policy, at| {
        if policy["restartPolicy"] != "NotRequired" && spec["restartPolicy"] == "Never" {
            errors.invalid(
                at,
                &policy["restartPolicy"],
                "must be 'NotRequired' when it never restarts",
            );
        }
    });
    for hook in ["postStart", "preStop"] {
        let seconds = &value["lifecycle"][hook]["sleep"]["seconds"];
        if seconds.as_i64() > spec["terminationGracePeriodSeconds"].as_i64() {
            let detail = "must be less than terminationGracePeriodSeconds";
            errors.invalid(&at.key("lifecycle").key(hook).key("sleep"), seconds, detail);
        }
    }
}

pub(super) fn toleration(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    if value["operator"] == "Exists" {
        forbid(place, "value", "value must be empty when `operator` is 'Exists'", errors);
    } else if !value.has("key") {
        errors.required(&at.key("key"), "operator must be Exists when `key` is empty");
    }
    if value["effect"] != "NoExecute" {
        forbid(place, "tolerationSeconds", "effect must be 'NoExecute' when it is set", errors);
    }
}

pub(super) fn spread(place @ Place { value, .. }: Place, errors: &mut Errors) {
    if value["whenUnsatisfiable"] != "DoNotSchedule" {
        forbid(
            place,
            "minDomains",
            "can only be used with whenUnsatisfiable=DoNotSchedule",
            errors,
        );
    }
}

pub(super) fn downward_file(Place { value, at, .. }: Place, errors: &mut Errors) {
    if let Some(path) =
        value["fieldRef"].get("fieldPath").filter(|it| !it.text().starts_with("metadata."))
    {
        errors.invalid(&at.key("fieldRef").key("fieldPath"), path, "must be a field of metadata");
    }
    if value.get("resourceFieldRef").is_some_and(|source| !source.has("containerName")) {
        errors.required(&at.key("resourceFieldRef").key("containerName"), "");
    }
}

pub(super) fn projection(Place { value, at, .. }: Place, errors: &mut Errors) {
    let mut paths = BTreeSet::new();
    each(value, "sources", at, |source, at| {
        for file in source.entries().flat_map(|(_, arm)| arm["items"].items()) {
            if !paths.insert(file["path"].to_string()) {
                errors.invalid(at, &file["path"], "conflicting duplicate paths");
            }
        }
    });
}

pub(super) fn claim(Place { value, at, .. }: Place, errors: &mut Errors) {
    if amount(value["resources"]["requests"]["storage"].text()) <= Some(0) {
        errors.required(
            &at.key("resources").key("requests").key("storage"),
            "must be greater than zero",
        );
    }
    let modes = value["accessModes"].items();
    if modes.iter().any(|mode| mode == "ReadWriteOncePod") && modes.iter().any(|it| *it != modes[0])
    {
        errors.forbidden(
            &at.key("accessModes"),
            "may not use ReadWriteOncePod with other access modes",
        );
    }
}

pub(super) fn claim_template(Place { value, at, .. }: Place, errors: &mut Errors) {
    for (key, _) in value["metadata"].entries() {
        if key != "labels" && key != "annotations" {
            errors.forbidden(&at.key("metadata").key(key), "cannot be set");
        }
    }
}
