//! Policies are stored and never enforced, so a write that one of them would judge is not modelled.

use crate::review::{LabelSelector, Operation, Rule};
use serde::Deserialize;
use serde_json::Value;

use crate::background::CONTROLLER_MANAGER;
use crate::resource::NAMESPACES;
use crate::rest::Request;
use crate::{ApiServer, Key, Object, Status};
use crashloop_manifest::json::Json;

const POLICIES: &str = "validatingadmissionpolicies.admissionregistration.k8s.io";
const BINDINGS: &str = "validatingadmissionpolicybindings.admissionregistration.k8s.io";
const CLAIMS: &str = "persistentvolumeclaims";

pub(crate) fn refuse_if_governed(
    server: &ApiServer,
    request: &Request,
    operation: Operation,
) -> Result<(), Status> {
    // The Pods and claims of workloads are let in, or no run in such a namespace could be judged.
    if server.workloads.is_on && request.call.query("fieldManager") == Some(CONTROLLER_MANAGER) {
        return Ok(());
    }
    let policy = admission_policy(server, request, operation).or_else(|| {
        (operation == Operation::Create).then(|| namespace_policy(server, request)).flatten()
    });
    policy.map_or(Ok(()), |policy| {
        Err(Status::unmodelled(&format!("the effect of {policy} on {}", request.resource.name)))
    })
}

fn namespace_labels<'a>(server: &'a ApiServer, request: &Request) -> Option<&'a Value> {
    let namespace = server.get(&Key::new(NAMESPACES, "", &request.call.namespace))?;
    Some(&namespace["metadata"]["labels"])
}

fn admission_policy(server: &ApiServer, request: &Request, operation: Operation) -> Option<String> {
    let kind = &request.resource.kind;
    let subresource = &request.call.subresource;
    if matches!(request.resource.name.as_str(), POLICIES | BINDINGS) {
        return None;
    }
    let selects = |scope: &Value| {
        let rules = scope["resourceRules"].items();
        let covers = |rule| {
            Rule::deserialize(rule).is_ok_and(|rule| rule.covers(operation, kind, subresource))
        };
        let namespaces = LabelSelector::parse(&scope["namespaceSelector"]).unwrap_or_default();
        (rules.is_empty() || rules.iter().any(covers))
            && namespace_labels(server, request).is_none_or(|labels| namespaces.matches(labels))
    };
    server.list(BINDINGS, "").find_map(|binding| {
        let binding = &binding["spec"];
        let policy = server.get(&Key::new(POLICIES, "", binding["policyName"].text()))?;
        let applies = binding["validationActions"].has_item("Deny")
            && selects(&binding["matchResources"])
            && selects(&policy["spec"]["matchConstraints"]);
        applies.then(|| named(policy))
    })
}

fn namespace_policy(server: &ApiServer, request: &Request) -> Option<String> {
    let resource = request.resource.name.as_str();
    let namespace = &request.call.namespace;
    let level = namespace_labels(server, request)?["pod-security.kubernetes.io/enforce"].text();
    if resource == "pods" && matches!(level, "baseline" | "restricted") {
        return Some(format!("the Pod Security level {level}"));
    }
    let bounds = |limit: &Value| match limit["type"].text() {
        "PersistentVolumeClaim" => resource == CLAIMS,
        _ => resource == "pods",
    };
    let mut ranges = server.list("limitranges", namespace);
    let mut quotas = server.list("resourcequotas", namespace);
    let range = ranges.find(|range| range["spec"]["limits"].items().iter().any(bounds));
    let counts = |quota: &&Object| {
        quota["spec"]["hard"].entries().any(|(name, _)| counted_resource(name) == resource)
    };
    range.or_else(|| quotas.find(counts)).map(named)
}

/// The resource whose objects use up the quota called `name`.
fn counted_resource(name: &str) -> &str {
    match name {
        "configmaps" | "secrets" | "replicationcontrollers" | "resourcequotas" => name,
        _ if name.starts_with("count/") => &name["count/".len()..],
        _ if name.starts_with("services") => "services",
        _ if name.ends_with(CLAIMS) || name.ends_with("requests.storage") => CLAIMS,
        _ => "pods",
    }
}

fn named(policy: &Object) -> String {
    format!("the {} {}", policy["kind"].text(), policy.key().name)
}
