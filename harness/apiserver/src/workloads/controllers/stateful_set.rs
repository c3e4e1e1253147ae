//! The StatefulSet controller.

use std::collections::BTreeMap;
use std::ops::Range;

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::claims::mount_claims;
use super::creation::pod_from;
use super::revisions::template_in;
use crate::workloads::read::{POD_NAME, REVISION_HASH, count, has_ended, is_ready, labels};
use crate::workloads::resources::{PODS, PODS_OF_WORKLOAD_MAX};
use crate::{ApiServer, Object};

struct Members<'a> {
    set: &'a Object,
    /// By ordinal.
    pods: BTreeMap<i64, Object>,
    /// The ordinals that should exist.
    wanted: Range<i64>,
    /// The revision that the latest complete rollout ended with.
    current: &'a Object,
    update: &'a Object,
}

fn ordinal_of(set: &Object, pod: &Object) -> Option<i64> {
    let digits = pod.key().name.strip_prefix(&set.key().name)?.strip_prefix('-')?;
    digits.parse::<u32>().ok().map(i64::from)
}

fn is_at(pod: &Value, revision: &Object) -> bool {
    labels(pod)[REVISION_HASH] == revision.key().name
}

impl Members<'_> {
    fn is_ordered(&self) -> bool {
        self.set["spec"]["podManagementPolicy"] != "Parallel"
    }

    fn is_rolling(&self) -> bool {
        self.set["spec"]["updateStrategy"]["type"] == "RollingUpdate"
    }

    /// The lowest ordinal that a rolling update reaches.
    fn partition(&self) -> i64 {
        self.wanted.start + count(&self.set["spec"]["updateStrategy"]["rollingUpdate"]["partition"])
    }

    fn new_pod(&self, ordinal: i64, name: &str) -> Value {
        let spec = &self.set["spec"];
        let first_updated = if spec["updateStrategy"].has("rollingUpdate") {
            self.partition()
        } else {
            self.wanted.start + count(&self.set["status"]["currentReplicas"])
        };
        let revision =
            if self.is_rolling() && ordinal < first_updated { self.current } else { self.update };
        let mut pod = pod_from(&template_in(revision), self.set);
        pod["metadata"].set("name", name);
        let labels = pod["metadata"].slot("labels");
        labels.set(POD_NAME, name);
        labels.set("apps.kubernetes.io/pod-index", ordinal.to_string());
        labels.set(REVISION_HASH, revision.key().name.as_str());
        pod["spec"].set("hostname", name);
        pod["spec"].set("subdomain", spec["serviceName"].clone());
        mount_claims(self.set, name, &mut pod["spec"]);
        pod
    }
}

impl ApiServer {
    pub(super) fn sync_stateful_set(&mut self, set: &Object) {
        let revision = self.revision();
        let pods = self.claim_if(set, PODS, |pod| ordinal_of(set, pod).is_some());
        let Some(history) = self.history_of(set, "controller.kubernetes.io/hash") else { return };
        let is_current = |it: &&Object| set["status"]["currentRevision"] == it.key().name;
        let start = count(&set["spec"]["ordinals"]["start"]);
        let members = Members {
            set,
            pods: pods.into_iter().filter_map(|pod| Some((ordinal_of(set, &pod)?, pod))).collect(),
            wanted: start..start + count(&set["spec"]["replicas"]),
            current: history.older.iter().find(is_current).unwrap_or(&history.latest),
            update: &history.latest,
        };
        if !set.is_terminating() {
            for (ordinal, pod) in &members.pods {
                self.apply_retention(set, pod, !members.wanted.contains(ordinal));
            }
            if self.fill_ordinals(&members) && self.remove_condemned(&members) {
                self.replace_outdated(&members);
            }
        }
        self.prune_history(set, &history, |revision| {
            revision == members.current || members.pods.values().any(|pod| is_at(pod, revision))
        });
        if self.revision() != revision {
            return self.workloads.wake(set.key().clone());
        }
        self.put_status(set, self.status_of_members(&members));
    }

    fn is_serving(&self, pod: &Object, set: &Object) -> bool {
        !pod.is_terminating() && self.is_available(pod, set)
    }

    /// Creates the Pods that are missing. False if the next step has to wait.
    fn fill_ordinals(&mut self, members: &Members) -> bool {
        let set = members.set;
        let mut may_go_on = true;
        for ordinal in members.wanted.clone().take(PODS_OF_WORKLOAD_MAX + 1) {
            let name = format!("{}-{ordinal}", set.key().name);
            let pod = members.pods.get(&ordinal);
            match pod {
                None => {
                    may_go_on &= self.has_room_for_pod(set)
                        && self.create_claims(set, &name)
                        && self.create_pod(set, &members.new_pod(ordinal, &name));
                }
                Some(pod) if has_ended(pod) => self.discard(pod),
                Some(pod) if pod["status"]["phase"] == "Pending" => {
                    self.create_claims(set, &name);
                }
                Some(_) => {}
            }
            if members.is_ordered() && !pod.is_some_and(|pod| self.is_serving(pod, set)) {
                return false;
            }
        }
        may_go_on
    }

    /// Deletes the Pods beyond the wanted ordinals, the highest first. False if the next step has to wait.
    fn remove_condemned(&mut self, members: &Members) -> bool {
        let is_unhealthy = |pod: &&Object| !self.is_serving(pod, members.set);
        let first_unhealthy = members.pods.values().find(is_unhealthy);
        for (_, pod) in members.pods.iter().rev().filter(|(it, _)| !members.wanted.contains(it)) {
            let may_go = self.is_serving(pod, members.set) || Some(pod) == first_unhealthy;
            if may_go || !members.is_ordered() {
                self.discard(pod);
            }
            if members.is_ordered() {
                return false;
            }
        }
        true
    }

    /// Deletes the highest Pod of an older revision, once all above it are available.
    fn replace_outdated(&mut self, members: &Members) {
        for ordinal in (members.partition()..members.wanted.end).rev() {
            match members.pods.get(&ordinal).filter(|_| members.is_rolling()) {
                Some(pod) if !is_at(pod, members.update) => return self.discard(pod),
                Some(pod) if self.is_serving(pod, members.set) => {}
                _ => return,
            }
        }
    }

    fn status_of_members(&self, members: &Members) -> Value {
        let set = members.set;
        let counted = |holds: &dyn Fn(&Object) -> bool| {
            members.pods.values().filter(|pod| holds(pod)).count() as i64
        };
        let at = |revision| counted(&|pod| !pod.is_terminating() && is_at(pod, revision));
        let ready = counted(&|pod| is_ready(pod));
        let wanted = count(&set["spec"]["replicas"]);
        let is_complete = members.is_rolling() && at(members.update).min(ready) >= wanted;
        let current = if is_complete { members.update } else { members.current };
        let mut status = json!({
            "observedGeneration": set["metadata"]["generation"],
            "replicas": members.pods.len(),
            "readyReplicas": ready,
            "availableReplicas": counted(&|pod| self.is_available(pod, set)),
            "currentReplicas": at(current),
            "updatedReplicas": at(members.update),
            "currentRevision": current.key().name,
            "updateRevision": members.update.key().name,
            "collisionCount": 0,
        });
        status.copy_field("conditions", &set["status"]);
        status
    }
}
