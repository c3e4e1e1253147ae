//! What a real API server needs before its workloads can run.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::mirror::{Mirror, list, list_all, send};
use super::writes::Writer;
use crate::bootstrap::objects::{self, NAMESPACE_DEFAULTS};
use crate::resource::NAMESPACES;
use crate::serve::whole_cluster::create;
use crate::workloads::resources::{CLASSES, NODES, PODS_OF_WORKLOAD_MAX};
use crate::workloads::stand_in::{Objects, Write};
use crate::{Key, Remote};

/// The server's refusal of a workload that is too large has this text in it.
pub const TOO_MANY_PODS: &str = "asks for more than 20 Pods in one workload";
const _: () = assert!(PODS_OF_WORKLOAD_MAX == 20, "the text names the bound");
const START_TIME_MAX: Duration = Duration::from_secs(120);
const POLL_PERIOD: Duration = Duration::from_millis(50);
const BOUND: &str = "crashloop-pods-of-a-workload";

/// Adds the Nodes and the StorageClass that the model has.
pub(super) fn add_defaults(client: &mut Remote) -> Result<(), String> {
    let mirror = &mut list_all(client, &[NODES, CLASSES])?;
    let mut writer = Writer { client, mirror, now: 0 };
    for node in objects::nodes() {
        let key = Key::new(NODES, "", node["metadata"]["name"].as_str().unwrap_or_default());
        match writer.mirror.get(&key).cloned() {
            None => writer.create(&node)?,
            Some(old) => {
                let mut labels = node["metadata"]["labels"].clone();
                json_patch::merge(&mut labels, old["metadata"].get("labels").unwrap_or(&json!({})));
                writer.write(&Write::Patch(old, json!({"metadata": {"labels": labels}})))?;
            }
        }
    }
    let class = objects::storage_class();
    let has_class = writer.mirror.all(CLASSES).any(|it| {
        objects::is_default_class(it) || it["metadata"]["name"] == class["metadata"]["name"]
    });
    if has_class { Ok(()) } else { writer.create(&class) }
}

/// Gives each namespace the default objects that it has lost. False if none had lost any.
///
/// The real controllers for these are not run, since they would undo the replacement of one.
pub(super) fn restore_namespaces(
    client: &mut Remote,
    mirror: &Mirror,
    ca_pem: &str,
) -> Result<bool, String> {
    let mut has_restored = false;
    for (index, path) in NAMESPACE_DEFAULTS.iter().enumerate() {
        let (resource, name) = path.split_once('/').unwrap_or_default();
        let present = list(client, resource, &format!("?fieldSelector=metadata.name%3D{name}"))?;
        for namespace in mirror.all(NAMESPACES).filter(|it| !it.is_terminating()) {
            let namespace = &namespace.key().name;
            if !present.contains_key(&Key::new(resource, namespace, name)) {
                let object = &objects::of_namespace(namespace, ca_pem)[index];
                has_restored |= client.send(&create(object)).is_ok_and(|it| it.status() == 201);
            }
        }
    }
    Ok(has_restored)
}

/// Has the server refuse large workloads. A quota would not do: the StatefulSet controller takes
/// memory for each replica that is asked for.
pub(super) fn bound_workloads(client: &mut Remote) -> Result<(), String> {
    let resources = ["deployments", "replicasets", "statefulsets", "replicationcontrollers"];
    let resources = resources.iter().flat_map(|it| [it.to_string(), format!("{it}/scale")]);
    let rule = json!({
        "apiGroups": ["", "apps", "batch"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"],
        "resources": Vec::from_iter(resources.chain(["jobs".into()])),
    });
    let validations = ["replicas", "parallelism", "completions"].map(|field| {
        let expression =
            format!("!has(object.spec.{field}) || object.spec.{field} <= {PODS_OF_WORKLOAD_MAX}");
        json!({"expression": expression, "message": format!("it {TOO_MANY_PODS}")})
    });
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations});
    let binding = json!({"policyName": BOUND, "validationActions": ["Deny"]});
    for (plural, spec) in [("policies", policy), ("policybindings", binding)] {
        let path = format!("/apis/admissionregistration.k8s.io/v1/validatingadmission{plural}");
        send(client, "POST", &path, &json!({"metadata": {"name": BOUND}, "spec": spec}))?;
    }
    let labels = json!({"app": BOUND});
    let template = json!({
        "metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]},
    });
    let spec = json!({"replicas": i32::MAX, "selector": labels, "template": template});
    let probe = json!({"metadata": {"name": BOUND}, "spec": spec});
    let path = "/api/v1/namespaces/kube-system/replicationcontrollers?dryRun=All";
    wait_until("its admission policy never took effect", || {
        Ok(send(client, "POST", path, &probe).is_err_and(|why| why.contains(TOO_MANY_PODS)))
    })
}

/// Waits for the garbage collector, which is the last controller to start, unless `exit` says that
/// the controller manager has ended.
pub(super) fn wait_for_controllers(
    client: &mut Remote,
    mut exit: impl FnMut() -> Option<String>,
) -> Result<(), String> {
    let path = "/api/v1/namespaces/kube-system/configmaps";
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"});
    let garbage = json!({"metadata": {"name": "crashloop-garbage", "ownerReferences": [owner]}});
    send(client, "POST", path, &garbage)?;
    wait_until("did not start to collect garbage", || match exit() {
        Some(exit) => Err(exit),
        None => {
            Ok(send(client, "GET", &format!("{path}/crashloop-garbage"), &Value::Null).is_err())
        }
    })
}

fn wait_until(
    failure: &str,
    mut holds: impl FnMut() -> Result<bool, String>,
) -> Result<(), String> {
    let began = Instant::now();
    while !holds()? {
        if began.elapsed() > START_TIME_MAX {
            return Err(failure.into());
        }
        thread::sleep(POLL_PERIOD);
    }
    Ok(())
}
