//! The addresses of Pods and load balancers. A program may dial them, so they stay on this machine.

use std::collections::BTreeSet;

use crashloop_manifest::json::Json;
use serde_json::json;

use super::stage::{World, Write};
use crate::workloads::read::{has_ended, stable_name};
use crate::workloads::resources::{INGRESSES, PODS};
use crate::{Object, names};

/// The first free address from a point that the Pod's name decides.
pub(super) fn of_pod(world: &World, pod: &Object) -> String {
    let living = world.objects.all(PODS).filter(|it| !has_ended(it));
    let taken: BTreeSet<&str> = living.map(|it| it["status"]["podIP"].text()).collect();
    let network = if world.memory.has_private_addresses { 10 } else { 127 };
    let first = names::digest(&[&pod.key().namespace, stable_name(pod)]) >> 8;
    let address =
        |n: u64| format!("{network}.{}.{}.{}", 1 + n / 64_000 % 200, n / 250 % 256, 2 + n % 250);
    (first..).map(address).find(|it| !taken.contains(it.as_str())).unwrap_or_default()
}

/// Gives a load balancer its address, once: a program that takes it away again is not fought.
pub(super) fn next_of_balancer(world: &World, object: &Object) -> Option<Write> {
    let (key, spec) = (object.key(), &object["spec"]);
    let is_ingress = key.resource == INGRESSES;
    let is_wanted =
        is_ingress || (spec["type"] == "LoadBalancer" && !spec.has("loadBalancerClass"));
    let was_given = world.memory.balanced.contains(object.uid());
    let has_address = object["status"]["loadBalancer"].has("ingress");
    let balancer = if is_wanted && !was_given && !has_address && !object.is_terminating() {
        let n = names::digest(&[&key.resource, &key.namespace, &key.name]);
        let mut ingress = json!({"ip": format!("127.250.{}.{}", n / 250 % 256, 2 + n % 250)});
        ingress.set("ipMode", (!is_ingress).then_some("VIP"));
        json!({"ingress": [ingress]})
    } else if was_given && !is_wanted {
        json!({})
    } else {
        return None;
    };
    let mut status = object["status"].clone();
    status.set("loadBalancer", balancer);
    Some(Write::Status(object.clone(), status))
}
