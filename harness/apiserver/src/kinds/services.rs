//! The addresses and ports that a Service is given. It is a single-stack IPv4 cluster.

use serde_json::{Value, json};

use crate::ApiServer;
use crashloop_manifest::json::Json;

pub(super) fn allocate(server: &ApiServer, serial: u64, service: &mut Value, old: Option<&Value>) {
    let before = old.map_or(&Value::Null, |old| &old["spec"]);
    let spec = service.slot("spec");
    let has_node_ports = |spec: &Value| {
        spec["type"] == "NodePort"
            || (spec["type"] == "LoadBalancer" && spec["allocateLoadBalancerNodePorts"] != false)
    };
    let wants_ports = has_node_ports(spec);
    let had_ports = has_node_ports(before);
    for (index, port) in spec.items_mut("ports").iter_mut().enumerate() {
        let same = before["ports"].items().iter().find(|old| old["name"] == port["name"]);
        let kept = same.and_then(|old| old["nodePort"].as_u64());
        if wants_ports {
            port.default_to(
                "nodePort",
                kept.unwrap_or(30_000 + (serial * 8 + index as u64) % 2768),
            );
        } else if had_ports && port["nodePort"].as_u64() == kept {
            port.remove("nodePort");
        }
    }

    let is_external = |spec: &Value| {
        matches!(spec["type"].text(), "NodePort" | "LoadBalancer")
            || (spec["type"] == "ClusterIP" && !spec["externalIPs"].is_null())
    };
    let is_balanced = |spec: &Value| spec["type"] == "LoadBalancer";
    // What the old type needed goes with it, unless the same write changes it.
    for (field, is_needed) in [
        ("externalTrafficPolicy", is_external as fn(&Value) -> bool),
        ("allocateLoadBalancerNodePorts", is_balanced),
        ("loadBalancerClass", is_balanced),
    ] {
        if is_needed(before) && !is_needed(spec) && spec[field] == before[field] {
            spec.remove(field);
        }
    }

    let allocated = ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"];
    if spec["type"] == "ExternalName" {
        for field in allocated {
            if spec[field] == before[field] {
                spec.remove(field);
            }
        }
        return;
    }
    if spec["clusterIP"].is_null() {
        let is_free = |address: &String| {
            // The range wraps only after this many writes, so until then no address is taken.
            serial < ADDRESSES
                || server.list("services", "").all(|other| other["spec"]["clusterIP"] != *address)
        };
        let fresh = || (serial..serial + ADDRESSES).map(address).find(is_free);
        spec.set("clusterIP", before["clusterIP"].as_str().map(String::from).or_else(fresh));
    }
    let is_bare = spec["clusterIP"] == "None" && spec["selector"].is_null();
    let (families, policy) = if is_bare {
        (json!(["IPv4", "IPv6"]), "RequireDualStack")
    } else {
        (json!(["IPv4"]), "SingleStack")
    };
    spec.default_to("clusterIPs", json!([spec["clusterIP"]]));
    spec.default_to("ipFamilies", before.get("ipFamilies").cloned().unwrap_or(families));
    spec.default_to("ipFamilyPolicy", before["ipFamilyPolicy"].as_str().unwrap_or(policy));
}

const ADDRESSES: u64 = 250 * 256;

fn address(serial: u64) -> String {
    format!("10.0.{}.{}", serial % ADDRESSES / 250, 2 + serial % 250)
}
