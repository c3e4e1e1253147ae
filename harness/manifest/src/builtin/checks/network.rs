//! Rules for Services and Ingresses. Addresses and ports that the server allocates are not modelled.

use super::fields::{each, forbid, unique};
use crate::builtin::defaults::is_external;
use crate::field_error::Errors;
use crate::json::Json;
use crate::validate::Place;

pub(super) fn service(place @ Place { value, old, at }: Place, errors: &mut Errors) {
    let service_type = value["type"].text();
    let address = &value["clusterIP"];
    if service_type == "ExternalName" {
        if !value.has("externalName") {
            errors.required(&at.key("externalName"), "");
        }
        if old.is_none() {
            for key in ["clusterIP", "ipFamilyPolicy"] {
                forbid(place, key, "may not be set for ExternalName services", errors);
            }
        }
    } else if address != "None" && !value.has("ports") {
        errors.required(&at.key("ports"), "");
    }
    if address == "None" && matches!(service_type, "LoadBalancer" | "NodePort") {
        errors.invalid(&at.key("clusterIP"), address, "may not be set to 'None' for this type");
    } else if address.is_string() && address != "None" {
        errors.doubt(&at.key("clusterIP"), address);
    }
    if address.is_string()
        && old.is_some_and(|old| old.has("clusterIP") && old["clusterIP"] != *address)
    {
        errors.invalid(&at.key("clusterIPs").index(0), address, "may not change once set");
    }
    if value["ipFamilyPolicy"] == "RequireDualStack" {
        errors.doubt(&at.key("ipFamilyPolicy"), &value["ipFamilyPolicy"]);
    }
    unique(value, "ports", "name", at, errors);
    each(value, "ports", at, |port, at| {
        if value["ports"].items().len() > 1 && !port.has("name") {
            errors.required(&at.key("name"), "");
        }
    });
    // On an update the server clears the fields that the new type does not need.
    if old.is_some_and(|old| old["type"] != value["type"]) {
        return;
    }
    if service_type != "LoadBalancer" {
        for key in
            ["loadBalancerSourceRanges", "allocateLoadBalancerNodePorts", "loadBalancerClass"]
        {
            forbid(place, key, "may only be used when `type` is 'LoadBalancer'", errors);
        }
    }
    if !is_external(value) {
        forbid(
            place,
            "externalTrafficPolicy",
            "may only be set for externally-accessible services",
            errors,
        );
    }
    if service_type == "ClusterIP" {
        each(value, "ports", at, |value, at| {
            let reason = "may not be used when `type` is 'ClusterIP'";
            forbid(Place { value, old: None, at }, "nodePort", reason, errors);
        });
    }
}

pub(super) fn ingress(Place { value, old, at }: Place, errors: &mut Errors) {
    let spec = &value["spec"];
    let at = at.key("spec");
    if !spec.has("rules") && !spec.has("defaultBackend") {
        errors.required(&at, "either `defaultBackend` or `rules` must be specified");
    }
    let class = value["metadata"]["annotations"].get("kubernetes.io/ingress.class");
    if old.is_none() && class.is_some_and(|class| *class != spec["ingressClassName"]) {
        let reason =
            "must match the kubernetes.io/ingress.class annotation when both are specified";
        forbid(Place { value: spec, old, at: &at }, "ingressClassName", reason, errors);
    }
}

pub(super) fn ingress_path(Place { value, at, .. }: Place, errors: &mut Errors) {
    if !matches!(value["pathType"].text(), "Exact" | "Prefix") {
        return;
    }
    let path = value["path"].text();
    if path.is_empty() {
        errors.required(&at.key("path"), "must be an absolute path");
    } else if ["//", "/./", "%2f", "%2F"].iter().any(|it| path.contains(it)) || path.ends_with("/.")
    {
        errors.invalid(&at.key("path"), &value["path"], "must not contain '//', '/./' or '%2f'");
    }
}

pub(super) fn peer(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    if value.has("podSelector") || value.has("namespaceSelector") {
        forbid(place, "ipBlock", "may not specify both ipBlock and another peer", errors);
    } else if !value.has("ipBlock") {
        errors.required(at, "must specify a peer");
    }
}
