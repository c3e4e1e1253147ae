//! The DaemonSet controller.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::creation::pod_from;
use crate::workloads::placement::{REQUIRED, node_terms, selects_node, tolerates_taints};
use crate::workloads::read::{REVISION_HASH, has_ended, is_ready, labels, node_of, scaled};
use crate::workloads::resources::{NODES, PODS};
use crate::{ApiServer, Object};

/// A Node that should run a Pod, and the Pods that it has.
struct Post<'a> {
    node: &'a str,
    new: Option<&'a Object>,
    old: Option<&'a Object>,
    /// One that is being deleted.
    stopping: Option<&'a Object>,
}

/// The Node that a Pod is on, or is meant for.
fn target_of(pod: &Value) -> &str {
    let meant = node_terms(&pod["spec"]).first().map(|it| it["matchFields"][0]["values"][0].text());
    pod["spec"]["nodeName"].as_str().or(meant).unwrap_or(node_of(pod))
}

/// The Pod that each Node gets, as yet for none in particular.
fn daemon_pod(set: &Object, hash: &Value) -> Value {
    let mut pod = pod_from(&set["spec"]["template"], set);
    let generation = &set["metadata"]["annotations"]["deprecated.daemonset.template.generation"];
    pod["metadata"].slot("labels").set(REVISION_HASH, hash.clone());
    pod["metadata"].slot("labels").set("pod-template-generation", generation.clone());
    let lost = ["not-ready", "unreachable"].map(|taint| (taint, "NoExecute"));
    let strained =
        ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].into_iter();
    let offline = (pod["spec"]["hostNetwork"] == true).then_some("network-unavailable");
    let mut tolerations = pod["spec"]["tolerations"].items().to_vec();
    for (taint, effect) in
        lost.into_iter().chain(strained.chain(offline).map(|it| (it, "NoSchedule")))
    {
        let key = format!("node.kubernetes.io/{taint}");
        let added = json!({"key": key, "operator": "Exists", "effect": effect});
        let is_same = |it: &&mut Value| added.entries().all(|(field, value)| it[field] == *value);
        match tolerations.iter_mut().find(is_same) {
            Some(same) => *same = added,
            None => tolerations.push(added),
        }
    }
    pod["spec"].set_items("tolerations", tolerations);
    pod
}

fn for_node(pod: &Value, node: &str) -> Value {
    let field = json!({"key": "metadata.name", "operator": "In", "values": [node]});
    let mut pod = pod.clone();
    let affinity = pod["spec"].slot("affinity").slot("nodeAffinity");
    affinity.set(REQUIRED, json!({"nodeSelectorTerms": [{"matchFields": [field]}]}));
    pod
}

impl ApiServer {
    pub(super) fn sync_daemon_set(&mut self, set: &Object) {
        let revision = self.revision();
        let pods = self.claim(set, PODS);
        let Some(history) = self.history_of(set, REVISION_HASH) else { return };
        let hash = &labels(&history.latest)[REVISION_HASH];
        let template = daemon_pod(set, hash);
        let spec = &template["spec"];
        let nodes = Vec::from_iter(self.list(NODES, "").cloned());
        let suits = |node: &Object, effects: &[&str]| {
            ["", &node.key().name].contains(&node_of(&template))
                && selects_node(spec, node)
                && tolerates_taints(spec, node, effects)
        };
        let wanted = nodes.iter().filter(|node| suits(node, &["NoSchedule", "NoExecute"]));
        let posts = Vec::from_iter(wanted.map(|node| {
            let here = || pods.iter().filter(|pod| target_of(pod) == node.key().name);
            let living = |is_new: bool| {
                let mut living = here().filter(|pod| !pod.is_terminating() && !has_ended(pod));
                living.find(|pod| (labels(pod)[REVISION_HASH] == *hash) == is_new)
            };
            let stopping = here().find(|pod| pod.is_terminating() && !has_ended(pod));
            Post { node: &node.key().name, new: living(true), old: living(false), stopping }
        }));
        for pod in pods.iter().filter(|_| !set.is_terminating()) {
            let post = posts.iter().find(|post| post.node == target_of(pod));
            let may_stay =
                |node: &Object| node.key().name == node_of(pod) && suits(node, &["NoExecute"]);
            match post {
                Some(post) if [post.new, post.old].contains(&Some(pod)) => {}
                None if nodes.iter().any(may_stay) && !has_ended(pod) => {}
                _ => self.discard(pod),
            }
        }
        if !set.is_terminating() {
            self.fill_and_roll(set, &posts, &template);
        }
        self.prune_history(set, &history, |revision| {
            pods.iter().any(|pod| labels(pod)[REVISION_HASH] == labels(revision)[REVISION_HASH])
        });
        if self.revision() != revision {
            return self.workloads.wake(set.key().clone());
        }
        // Each Node counts with the oldest of its Pods.
        let firsts =
            Vec::from_iter(posts.iter().filter_map(|post| post.stopping.or(post.old).or(post.new)));
        let available = firsts.iter().filter(|pod| self.is_available(pod, set)).count();
        let is_misscheduled = |node: &&Object| {
            let name = &node.key().name;
            posts.iter().all(|post| post.node != name)
                && pods.iter().any(|pod| target_of(pod) == name && !has_ended(pod))
        };
        let status = json!({
            "observedGeneration": set["metadata"]["generation"],
            "desiredNumberScheduled": posts.len(),
            "currentNumberScheduled": firsts.len(),
            "updatedNumberScheduled": firsts.iter().filter(|it| labels(it)[REVISION_HASH] == *hash).count(),
            "numberMisscheduled": nodes.iter().filter(is_misscheduled).count(),
            "numberReady": firsts.iter().filter(|pod| is_ready(pod)).count(),
            "numberAvailable": available,
            "numberUnavailable": posts.len() - available,
        });
        self.put_status(set, status);
    }

    fn fill_and_roll(&mut self, set: &Object, posts: &[Post], template: &Value) {
        let strategy = &set["spec"]["updateStrategy"];
        let is_rolling = strategy["type"] == "RollingUpdate";
        let bound = |field| scaled(&strategy["rollingUpdate"][field], posts.len() as i64, true);
        let surge = if is_rolling { bound("maxSurge") } else { 0 };
        let is_up = |pod: Option<&Object>| pod.is_some_and(|pod| self.is_available(pod, set));
        let mut room = if surge > 0 {
            let is_surging = |it: &&Post| it.old.is_some() && it.new.is_some() && !is_up(it.new);
            surge - posts.iter().filter(is_surging).count() as i64
        } else {
            let is_down = |it: &&Post| it.old.is_none() && !is_up(it.new);
            bound("maxUnavailable").max(1) - posts.iter().filter(is_down).count() as i64
        };
        // An old Pod that is unavailable is replaced whatever the bounds, and so goes first.
        let mut posts = Vec::from_iter(posts.iter().map(|it| (it, is_up(it.old), is_up(it.new))));
        posts.sort_by_key(|(_, is_old_up, _)| *is_old_up);
        for (post, is_old_up, is_new_up) in posts {
            match (post.old, post.new) {
                (None, None) if post.stopping.is_none() || surge > 0 => {
                    self.create_pod(set, &for_node(template, post.node));
                }
                (Some(old), Some(_)) if surge == 0 || is_new_up || !is_old_up => self.discard(old),
                (Some(old), None) if is_rolling && (room > 0 || !is_old_up) => {
                    room -= 1;
                    if surge > 0 {
                        self.create_pod(set, &for_node(template, post.node));
                    } else {
                        self.discard(old);
                    }
                }
                _ => {}
            }
        }
    }
}
