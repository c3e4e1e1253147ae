//! The downward API: what a Pod can be told about itself.

use crashloop_manifest::json::Json;
use crashloop_manifest::quantity_in_units;
use serde_json::Value;

use crate::workload::Workload;

/// A program may listen on its address or dial it, so that stays on this machine.
const ADDRESS: &str = "127.0.0.1";
/// What the cluster's one Node has. A container with no limit is told this.
const ALLOCATABLE: [(&str, &str); 3] =
    [("cpu", "8"), ("memory", "32Gi"), ("ephemeral-storage", "100Gi")];

/// The value of the `fieldRef` or the `resourceFieldRef` in `source`.
pub(crate) fn value(workload: &Workload, source: &Value) -> Result<String, String> {
    if source.has("fieldRef") {
        field(&workload.pod, source["fieldRef"]["fieldPath"].text())
    } else if source.has("resourceFieldRef") {
        resource(workload, &source["resourceFieldRef"])
    } else {
        Err("it names no source that crashloop knows".to_owned())
    }
}

fn field(pod: &Value, path: &str) -> Result<String, String> {
    let subscripted = path.strip_suffix("']").and_then(|it| it.split_once("['"));
    let (field, key) = subscripted.map_or((path, None), |(field, key)| (field, Some(key)));
    let (part, name) = field.split_once('.').unwrap_or_default();
    let value = &pod[part][name];
    Ok(match (part, name, key) {
        ("metadata", "labels" | "annotations", Some(key)) => value[key].text().to_owned(),
        ("metadata", "labels" | "annotations", None) => {
            let lines = value.entries().map(|(key, value)| format!("{key}={value}"));
            lines.collect::<Vec<_>>().join("\n")
        }
        ("metadata", "name" | "namespace" | "uid", None)
        | ("spec", "nodeName" | "serviceAccountName", None) => value.text().to_owned(),
        ("status", "podIP" | "podIPs" | "hostIP" | "hostIPs", None) => ADDRESS.to_owned(),
        _ => return Err(format!("a fieldRef cannot name {path:?}")),
    })
}

fn resource(workload: &Workload, reference: &Value) -> Result<String, String> {
    let [container, path] = ["containerName", "resource"].map(|field| reference[field].text());
    let resources = &workload
        .container_named(container)
        .ok_or_else(|| format!("there is no container {container:?}"))?["resources"];
    let unknown = || format!("a resourceFieldRef cannot name {path:?}");
    let (list, name) = path.split_once('.').ok_or_else(unknown)?;
    let allocatable = ALLOCATABLE.iter().find(|(known, _)| *known == name).map(|it| it.1);
    if allocatable.is_none() && !name.starts_with("hugepages-") {
        return Err(unknown());
    }
    let [limit, request] = ["limits", "requests"].map(|list| quantity(&resources[list][name]));
    // The API server gives a Pod with only a limit that much as its request.
    let amount = match list {
        "limits" => limit.filter(|it| it != "0").or(allocatable.map(String::from)),
        "requests" => request.or(limit),
        _ => return Err(unknown()),
    };
    let amount = amount.unwrap_or_else(|| "0".to_owned());
    // Tools that print a Deployment write an absent divisor as 0.
    let divisor = quantity(&reference["divisor"]).filter(|it| it != "0");
    let divisor = divisor.as_deref().unwrap_or("1");
    let units = quantity_in_units(&amount, divisor);
    units.map(|it| it.to_string()).ok_or_else(|| format!("{amount} cannot be divided by {divisor}"))
}

fn quantity(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| value.as_number().map(ToString::to_string))
}
