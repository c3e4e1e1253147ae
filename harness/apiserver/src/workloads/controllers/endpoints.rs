//! The EndpointSlices and the Endpoints of each Service that has a selector.

use std::collections::BTreeMap;

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::workloads::read::{
    ZONE, has_ended, has_labels, is_ready, labels, node_of, reference_to,
};
use crate::workloads::resources::{ENDPOINTS, NODES, PODS, SLICES};
use crate::{ApiServer, Key, Object, names};

pub(super) const SERVICE_NAME: &str = "kubernetes.io/service-name";
const SLICE_MANAGER: [&str; 2] =
    ["endpointslice.kubernetes.io/managed-by", "endpointslice-controller.k8s.io"];
const ENDPOINTS_MANAGER: [&str; 2] = ["endpoints.kubernetes.io/managed-by", "endpoint-controller"];

/// Pods that serve the same ports. A named target port may differ from Pod to Pod.
#[derive(Default)]
struct Group {
    ports: Vec<Value>,
    pods: Vec<Object>,
}

fn ports_of(service: &Value, pod: &Value) -> Vec<Value> {
    let containers =
        pod["spec"]["containers"].items().iter().chain(pod["spec"]["initContainers"].items());
    let offered = Vec::from_iter(containers.flat_map(|it| it["ports"].items()));
    let ports = service["spec"]["ports"].items().iter().filter_map(|port| {
        let target = &port["targetPort"];
        let is_named = |it: &&&Value| it["name"] == *target && it["protocol"] == port["protocol"];
        let number = if target.is_string() {
            &offered.iter().find(is_named)?["containerPort"]
        } else {
            target
        };
        let mut found =
            json!({"name": port["name"].text(), "port": number, "protocol": port["protocol"]});
        found.copy_field("appProtocol", port);
        Some(found)
    });
    ports.collect()
}

/// What both kinds say of a Pod.
fn endpoint_of(service: &Object, pod: &Object) -> Value {
    let Key { namespace, name, .. } = pod.key();
    let target = json!({"kind": "Pod", "namespace": namespace, "name": name, "uid": pod.uid()});
    let mut endpoint = json!({"targetRef": target});
    endpoint.copy_field("nodeName", &pod["spec"]);
    if pod["spec"]["subdomain"] == service.key().name {
        endpoint.copy_field("hostname", &pod["spec"]);
    }
    endpoint
}

fn takes_traffic(service: &Value, pod: &Object) -> bool {
    service["spec"]["publishNotReadyAddresses"] == true || (is_ready(pod) && !pod.is_terminating())
}

fn metadata_for(service: &Object, name: &str, [label, manager]: [&str; 2]) -> Value {
    let mut labels = labels(service).clone();
    labels.set(label, manager);
    labels.set(
        "service.kubernetes.io/headless",
        (service["spec"]["clusterIP"] == "None").then_some(""),
    );
    json!({"name": name, "namespace": service.key().namespace, "labels": labels})
}

fn endpoints(service: &Object, groups: &[Group]) -> Value {
    let publishes_all = service["spec"]["publishNotReadyAddresses"] == true;
    let subsets = groups.iter().filter_map(|group| {
        let mut subset = Value::Null;
        for (field, is_taking) in [("addresses", true), ("notReadyAddresses", false)] {
            let listed = group.pods.iter().filter(|pod| publishes_all || !pod.is_terminating());
            let addresses =
                listed.filter(|pod| takes_traffic(service, pod) == is_taking).map(|pod| {
                    let mut address = endpoint_of(service, pod);
                    address.set("ip", pod["status"]["podIP"].clone());
                    address
                });
            subset.set_items(field, addresses.collect());
        }
        let is_served = !group.ports.is_empty() || !service["spec"].has("ports");
        (!subset.is_null() && is_served).then(|| {
            subset.set_items("ports", group.ports.clone());
            subset
        })
    });
    let metadata = metadata_for(service, &service.key().name, ENDPOINTS_MANAGER);
    let mut endpoints = json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata});
    endpoints.set_items("subsets", subsets.collect());
    endpoints
}

impl ApiServer {
    pub(super) fn sync_endpoints(&mut self, service: &Object) {
        let (key, spec) = (service.key(), &service["spec"]);
        if !spec.has("selector") || spec["type"] == "ExternalName" {
            return;
        }
        let mut groups = BTreeMap::<String, Group>::new();
        for pod in self.list(PODS, &key.namespace) {
            if has_labels(labels(pod), &spec["selector"])
                && pod["status"].has("podIP")
                && !has_ended(pod)
            {
                let ports = ports_of(service, pod);
                let group = groups.entry(json!(ports).to_string()).or_default();
                group.ports = ports;
                group.pods.push(pod.clone());
            }
        }
        let mut groups = Vec::from_iter(groups.into_values());
        self.publish(Key::new(ENDPOINTS, &key.namespace, &key.name), endpoints(service, &groups));
        if service.is_terminating() {
            return;
        }
        // A Service with no endpoints still has one slice.
        if groups.is_empty() {
            groups.push(Group::default());
        }
        let mut kept = Vec::new();
        for (group, seed) in groups.iter().zip(names::digest(&[&key.namespace, &key.name]) >> 1..) {
            let name = names::generated(&format!("{}-", key.name), seed);
            let slice = self.slice(service, &name, group);
            self.publish(Key::new(SLICES, &key.namespace, &name), slice);
            kept.push(name);
        }
        let surplus = self.list(SLICES, &key.namespace).filter(|slice| {
            labels(slice)[SERVICE_NAME] == key.name
                && labels(slice)[SLICE_MANAGER[0]] == SLICE_MANAGER[1]
                && !kept.contains(&slice.key().name)
        });
        Vec::from_iter(surplus.cloned()).iter().for_each(|slice| self.discard(slice));
    }

    /// The slices of a Service that has gone are left to the garbage collector.
    pub(super) fn remove_endpoints(&mut self, service: &Key) {
        let key = Key::new(ENDPOINTS, &service.namespace, &service.name);
        if let Some(endpoints) = self.get(&key).cloned() {
            self.discard(&endpoints);
        }
    }

    fn slice(&self, service: &Object, name: &str, group: &Group) -> Value {
        let endpoints = group.pods.iter().map(|pod| {
            let mut endpoint = endpoint_of(service, pod);
            endpoint.set("addresses", [pod["status"]["podIP"].clone()]);
            let conditions = json!({
                "ready": takes_traffic(service, pod), "serving": is_ready(pod),
                "terminating": pod.is_terminating(),
            });
            endpoint.set("conditions", conditions);
            let node = self.get(&Key::new(NODES, "", node_of(pod)));
            endpoint.set("zone", node.map(|node| labels(node)[ZONE].clone()));
            endpoint
        });
        let mut metadata = metadata_for(service, name, SLICE_MANAGER);
        metadata["labels"].set(SERVICE_NAME, service.key().name.as_str());
        metadata.set("generateName", format!("{}-", service.key().name));
        metadata.set("ownerReferences", [reference_to(service)]);
        let mut slice = json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata,
            "addressType": "IPv4",
        });
        slice.set_items("endpoints", endpoints.collect());
        slice.set_items("ports", group.ports.clone());
        slice
    }

    fn publish(&mut self, key: Key, mut wanted: Value) {
        let Some(old) = self.get(&key).cloned() else {
            self.make(wanted);
            return;
        };
        self.resource_of(&wanted).ok().and_then(|it| it.kind.prune(&mut wanted).ok());
        self.edit(&old, |object| {
            for field in ["subsets", "endpoints", "ports"] {
                object.copy_field(field, &wanted);
            }
            object["metadata"].copy_field("labels", &wanted["metadata"]);
            if key.resource == SLICES {
                object["metadata"].copy_field("ownerReferences", &wanted["metadata"]);
            }
        });
    }
}
