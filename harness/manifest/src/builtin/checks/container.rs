//! Rules within one container.

use super::fields::{forbid, unique};
use crate::field_error::Errors;
use crate::json::Json;
use crate::path::Trail;
use crate::quantity::Quantity;
use crate::validate::Place;

pub(super) fn container(Place { value, at, .. }: Place, errors: &mut Errors) {
    unique(value, "ports", "name", at, errors);
    unique(value, "resizePolicy", "resourceName", at, errors);
    unique(value, "volumeDevices", "name", at, errors);
    for probe in ["livenessProbe", "startupProbe"] {
        if let Some(threshold) = value[probe].get("successThreshold").filter(|it| **it != 1) {
            errors.invalid(&at.key(probe).key("successThreshold"), threshold, "must be 1");
        }
    }
    let readiness =
        Place { value: &value["readinessProbe"], old: None, at: &at.key("readinessProbe") };
    forbid(
        readiness,
        "terminationGracePeriodSeconds",
        "must not be set for readinessProbes",
        errors,
    );
    super::each(value, "volumeMounts", at, |mount, at| {
        if mount["mountPropagation"] == "Bidirectional"
            && value["securityContext"]["privileged"] != true
        {
            let reason =
                "Bidirectional mount propagation is available only to privileged containers";
            errors.forbidden(&at.key("mountPropagation"), reason);
        }
    });
    super::each(value, "volumeDevices", at, |device, at| {
        let mut mounts = value["volumeMounts"].items().iter();
        if mounts.any(|it| it["name"] == device["name"] || it["mountPath"] == device["devicePath"])
        {
            errors.invalid(
                &at.key("name"),
                &device["name"],
                "must not already exist in volumeMounts",
            );
        }
    });
}

pub(super) fn variable_source(Place { value, at, .. }: Place, errors: &mut Errors) {
    let path = &value["fieldRef"]["fieldPath"];
    if matches!(path.text(), "metadata.labels" | "metadata.annotations") {
        errors.invalid(
            &at.key("fieldRef").key("fieldPath"),
            path,
            "must name one label or annotation",
        );
    }
}

pub(super) fn resources(Place { value, at, .. }: Place, errors: &mut Errors) {
    let limits_at = at.key("limits");
    let requests_at = at.key("requests");
    let is_native = |name: &str| !name.contains('/') || name.contains("kubernetes.io/");
    for (name, request) in value["requests"].entries() {
        let nanos = |text| Quantity::parse(text).map(|quantity| quantity.nanos);
        let wanted = nanos(request.text());
        let limit = nanos(value["limits"][name].text());
        let at = Trail::Entry(&requests_at, name);
        if (!is_native(name) || name.starts_with("hugepages-")) && wanted != limit {
            errors.invalid(&at, request, format_args!("must be equal to {name} limit"));
        } else if limit.is_some() && wanted > limit {
            errors.invalid(
                &at,
                request,
                format_args!("must be less than or equal to {name} limit"),
            );
        }
    }
    for (name, limit) in value["limits"].entries() {
        if name.starts_with("hugepages-") {
            errors.doubt(&limits_at.key(name), limit);
        } else if !is_native(name) && Quantity::parse(limit.text()).is_some_and(|it| !it.is_whole())
        {
            errors.invalid(&Trail::Entry(&limits_at, name), limit, "must be an integer");
        }
    }
}

pub(super) fn security(Place { value, at, .. }: Place, errors: &mut Errors) {
    let is_admin = value["capabilities"]["add"].items().iter().any(|it| it == "CAP_SYS_ADMIN");
    if value["allowPrivilegeEscalation"] == false && (value["privileged"] == true || is_admin) {
        let detail = "cannot set `allowPrivilegeEscalation` to false and `privileged` to true";
        errors.invalid(&at.key("allowPrivilegeEscalation"), &false.into(), detail);
    }
}

pub(super) fn profile(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    if value["type"] != "Localhost" {
        forbid(place, "localhostProfile", "can only be set when type is Localhost", errors);
    } else if !value.has("localhostProfile") {
        errors.required(&at.key("localhostProfile"), "must be set when type is Localhost");
    }
}

pub(super) fn mount(place @ Place { value, .. }: Place, errors: &mut Errors) {
    let propagates = value.has("mountPropagation") && value["mountPropagation"] != "None";
    if value["recursiveReadOnly"] != "Disabled" && (value["readOnly"] != true || propagates) {
        let reason = "may only be specified when readOnly is true and mountPropagation is None";
        forbid(place, "recursiveReadOnly", reason, errors);
    }
}
