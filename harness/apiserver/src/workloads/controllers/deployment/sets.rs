//! A Deployment with its ReplicaSets, and the arithmetic of its rollouts.

use crashloop_manifest::json::{Json, equal_without};
use serde_json::Value;

use crate::Object;
use crate::workloads::read::{TEMPLATE_HASH, count, labels, scaled};

pub(super) const REVISION: &str = "deployment.kubernetes.io/revision";
pub(super) const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";
pub(super) const MOST: &str = "deployment.kubernetes.io/max-replicas";

pub(super) struct Sets {
    pub deployment: Object,
    /// The one with the Deployment's template.
    pub new: Option<Object>,
    /// The earliest revision first.
    pub old: Vec<Object>,
}

/// The size that each of some ReplicaSets should get.
pub(super) type Sizes<'a> = Vec<(&'a Object, i64)>;

pub(super) fn size(object: &Value) -> i64 {
    count(&object["spec"]["replicas"])
}

pub(super) fn annotated(set: &Value, key: &str) -> Option<i64> {
    set["metadata"]["annotations"][key].text().parse().ok()
}

fn available(set: &Value) -> i64 {
    count(&set["status"]["availableReplicas"])
}

impl Sets {
    pub fn new(deployment: &Object, mut old: Vec<Object>) -> Self {
        old.sort_by_key(|set| annotated(set, REVISION));
        let wanted = &deployment["spec"]["template"];
        let is_new = |set: &Object| {
            let template = &set["spec"]["template"];
            template["spec"] == wanted["spec"]
                && equal_without(&template["metadata"], &wanted["metadata"], &["labels"])
                && equal_without(labels(template), labels(wanted), &[TEMPLATE_HASH])
        };
        let new = old.iter().position(is_new).map(|index| old.remove(index));
        Self { deployment: deployment.clone(), new, old }
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Object> {
        self.old.iter().chain(&self.new)
    }

    pub fn active(&self) -> impl Iterator<Item = &Object> {
        self.all().filter(|set| size(set) > 0)
    }

    /// The sum of a field of their statuses.
    pub fn total(&self, field: &str) -> i64 {
        self.all().map(|set| count(&set["status"][field])).sum()
    }

    pub fn total_size(&self) -> i64 {
        self.all().map(|set| size(set)).sum()
    }

    pub fn wanted(&self) -> i64 {
        size(&self.deployment)
    }

    pub fn is_rolling(&self) -> bool {
        self.deployment["spec"]["strategy"]["type"] != "Recreate"
    }

    fn bound(&self, field: &str, rounds_up: bool) -> i64 {
        let bound = &self.deployment["spec"]["strategy"]["rollingUpdate"][field];
        scaled(bound, self.wanted(), rounds_up).min(i32::MAX.into())
    }

    /// How many Pods there may be.
    pub fn most(&self) -> i64 {
        self.wanted() + self.bound("maxSurge", true)
    }

    /// How many Pods must stay available.
    pub fn least(&self) -> i64 {
        let is_stuck = self.is_rolling() && self.most() == self.wanted();
        (self.wanted() - self.bound("maxUnavailable", false).max(is_stuck.into())).max(0)
    }

    /// The size that the new ReplicaSet may grow to now.
    pub fn next_size_of_new(&self) -> i64 {
        let now = self.new.as_ref().map_or(0, |set| size(set));
        let room = if self.is_rolling() { self.most() - self.total_size() } else { self.wanted() };
        (now + room.max(0)).min(self.wanted())
    }

    /// How far a rolling update may shrink the old ReplicaSets now. Unhealthy Pods go first.
    pub fn next_sizes_of_old(&self) -> Sizes<'_> {
        let starting = self.new.as_ref().map_or(0, |set| size(set) - available(set));
        let mut spare = self.total_size() - self.least() - starting;
        if spare <= 0 {
            return Vec::new();
        }
        let mut sizes = Vec::from_iter(self.old.iter().map(|set| (set, size(set))));
        for (set, size) in &mut sizes {
            let unhealthy = (*size - available(set)).clamp(0, spare);
            *size -= unhealthy;
            spare -= unhealthy;
        }
        let mut surplus = (self.total("availableReplicas") - self.least()).max(0);
        for (_, size) in &mut sizes {
            let dropped = surplus.min(*size);
            *size -= dropped;
            surplus -= dropped;
        }
        sizes
    }

    /// The sizes after `replicas` has changed. In the middle of a rollout each keeps its share.
    pub fn sizes_after_scaling(&self) -> Sizes<'_> {
        let mut active = Vec::from_iter(self.active());
        if active.len() <= 1 {
            let only = active.pop().or(self.all().next_back());
            return Vec::from_iter(only.map(|set| (set, self.wanted())));
        }
        let is_saturated = self.new.as_ref().is_some_and(|set| {
            [size(set), available(set), annotated(set, DESIRED).unwrap_or(-1)] == [self.wanted(); 3]
        });
        if is_saturated {
            return self.old.iter().map(|set| (set, 0)).collect();
        }
        let allowed = if self.wanted() > 0 { self.most() } else { 0 };
        let mut left = allowed - self.total_size();
        if left > 0 {
            active.reverse();
        }
        active.sort_by_key(|set| -size(set));
        let mut sizes = Vec::new();
        for set in active {
            let before = annotated(set, MOST).unwrap_or(self.total("replicas")).max(1);
            let share = (size(set) as f64 * allowed as f64 / before as f64).round() as i64;
            let change = match left {
                0 => 0,
                1.. => (share - size(set)).min(left),
                _ => (share - size(set)).max(left),
            };
            left -= change;
            sizes.push((set, size(set) + change));
        }
        sizes[0].1 += left;
        sizes
    }
}
