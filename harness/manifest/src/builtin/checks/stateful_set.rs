//! Rules for a StatefulSet, whose Pods get more than their template says.

use serde_json::Value;

use super::fields::each;
use super::pod::CONTAINER_LISTS;
use super::workload;
use crate::field_error::Errors;
use crate::json::Json;
use crate::names;
use crate::path::Trail;
use crate::validate::Place;

pub(super) fn spec(place @ Place { value, at, .. }: Place, errors: &mut Errors) {
    workload::spec(place, errors);
    errors.ignore(&at.key("revisionHistoryLimit"));
    each(value, "volumeClaimTemplates", at, |claim, at| {
        // Of a claim template's metadata only the name is checked, as the name of a volume.
        let at = at.key("metadata");
        errors.ignore(&at);
        let name = &claim["metadata"]["name"];
        if !names::is_label(name.text()) {
            errors.invalid(&at.key("name"), name, "must be a valid RFC 1123 label");
        }
    });

    let template_at = at.key("template");
    let pod = &value["template"]["spec"];
    let pod_at = template_at.key("spec");
    // The StatefulSet controller overwrites these two.
    errors.ignore(&pod_at.key("hostname"));
    errors.ignore(&pod_at.key("subdomain"));
    allow_claims_as_volumes(value["volumeClaimTemplates"].items(), pod, &pod_at, errors);
}

/// Each claim template is a volume of the Pod, and replaces any volume of the same name.
fn allow_claims_as_volumes(claims: &[Value], pod: &Value, at: &Trail, errors: &mut Errors) {
    let is_claim = |item: &Value| claims.iter().any(|it| it["metadata"]["name"] == item["name"]);
    each(pod, "volumes", at, |volume, at| {
        if is_claim(volume) {
            errors.ignore(at);
        }
    });
    for containers in CONTAINER_LISTS {
        each(pod, containers, at, |container, at| {
            for list in ["volumeMounts", "volumeDevices"] {
                each(container, list, at, |mount, at| {
                    if is_claim(mount) {
                        errors.resolve(&at.key("name"));
                    }
                });
            }
        });
    }
}
