//! Makes a [`Snapshot`] of the objects of a run.

use std::collections::{BTreeMap, BTreeSet};

use crashloop_apiserver::Key;
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::Value;

use crate::fields::{self, Aliases};
use crate::health::Unhealthy;
use crate::refusals::Refusals;
use crate::snapshot::Remaining;
use crate::stable_hash::StableHash;
use crate::told::Told;
use crate::write_log::WriteLog;
use crate::{ObjectName, Settings, Snapshot};

/// Owner references can form a circle.
const OWNERS_MAX: usize = 8;

pub(super) struct Capture<'a> {
    pub write_log: &'a WriteLog,
    pub refusals: &'a Refusals,
    pub settings: &'a Settings,
    pub has_workloads: bool,
}

impl Capture<'_> {
    pub fn snapshot(&self, objects: &[(Key, Value)], pods: &[Value]) -> Snapshot {
        let write_log = self.write_log;
        let written = objects.iter().filter(|(key, object)| self.is_compared(key, object));
        let written = without_garbage(written.collect(), write_log);
        let aliases = aliases(&written, pods);
        let by_uid: BTreeMap<&str, _> = written.iter().map(|it| (uid(&it.1), *it)).collect();
        let mut remaining = BTreeMap::new();
        for (key, object) in &written {
            let mut it = self.remaining(key, object, &aliases);
            if it.is_child {
                it.owner = self.root(object, &by_uid).map(|root| stable_name(root, &aliases));
            }
            remaining.insert(stable_name(object, &aliases), it);
        }
        attribute(&mut remaining);
        let (moving, turnover) = (write_log.moving.found.clone(), write_log.turnover.clone());
        Snapshot { objects: remaining, moving, turnover }
    }

    /// A controller may label a workload's Pods or claims. Which ones it picks depends on timing.
    fn is_compared(&self, key: &Key, object: &Value) -> bool {
        let is_workloads = matches!(key.resource.as_str(), "pods" | "persistentvolumeclaims")
            || owners(object).next().is_some();
        let entry = self.write_log.entries.get(key);
        entry.is_some_and(|it| it.is_created || it.is_users || !self.has_workloads || !is_workloads)
    }

    fn remaining(&self, key: &Key, object: &Value, aliases: &Aliases) -> Remaining {
        let (write_log, name) = (self.write_log, ObjectName::of(object));
        let entry = &write_log.entries[key];
        let kind = self.settings.kinds.iter().find(|it| it.is(&name.api_version, &name.kind));
        // Otherwise the status is that of the control plane, which goes at its own pace.
        let keeps_status =
            entry.has_status_written || entry.is_users && (kind.is_some() || !self.has_workloads);
        let mut fields = BTreeMap::new();
        fields::walk(object, &self.settings.ignored, aliases, &mut |path, value| {
            let is_secret = key.resource == "secrets" && !path.starts_with("metadata.");
            if keeps_status || !path.starts_with("status.") {
                fields.insert(path.into(), if is_secret { mask(value) } else { value.into() });
            }
        });
        // The scheduler spreads Pods in the order in which they come.
        if key.resource == "pods" && self.has_workloads {
            fields.remove("spec.nodeName");
        }
        let is_handled = write_log.handled.contains(uid(object));
        let is_terminating = object["metadata"].has("deletionTimestamp");
        let has_own_status = entry.is_users
            && kind.is_some()
            && !object["status"].is_zero()
            && (entry.has_status_written || is_handled && kind.is_some_and(|it| !it.has_status));
        let warnings = write_log.warnings.get(&[name.kind.clone(), name.namespace, name.name]);
        let judged_kind = kind.filter(|_| has_own_status && !is_terminating);
        Remaining {
            kind: name.kind,
            fields,
            is_ownerless: write_log.is_child(key) && owners(object).next().is_none(),
            is_handled,
            is_newcomer: write_log.moving.newcomers.contains(uid(object)),
            is_users: entry.is_users,
            is_child: write_log.is_child(key),
            is_terminating,
            owner: None,
            unhealthy: Unhealthy::of(object),
            has_own_status,
            told: Told::of(
                if entry.is_users && keeps_status { object } else { &Value::Null },
                warnings,
            ),
            is_generation_observed: judged_kind
                .and_then(|it| self.is_generation_observed(it, object)),
            has_refused_write: self.refusals.concern(key, object),
        }
    }

    fn is_generation_observed(&self, kind: &Kind, object: &Value) -> Option<bool> {
        let mut fields = kind.schema().field("status")?.properties();
        // Without the subresource, each write of the status makes a new generation.
        let is_judged = kind.has_status
            && fields.any(|(name, _)| name == "observedGeneration")
            && !self.settings.ignored.iter().any(|it| it == "status.observedGeneration");
        is_judged
            .then(|| object["status"]["observedGeneration"] == object["metadata"]["generation"])
    }

    /// The user's object that owns `object`, directly or through other children.
    fn root<'a>(
        &self,
        mut object: &'a Value,
        by_uid: &BTreeMap<&str, &'a (Key, Value)>,
    ) -> Option<&'a Value> {
        for _ in 0..OWNERS_MAX {
            let (key, owner) = owners(object).find_map(|owner| by_uid.get(owner))?;
            if self.write_log.entries[key].is_users {
                return Some(owner);
            }
            object = owner;
        }
        None
    }
}

/// Gives each child with no owner reference the user's object that it names. Then each of those
/// takes on what is known of its children.
fn attribute(objects: &mut BTreeMap<String, Remaining>) {
    let users = objects.iter().filter(|(_, it)| it.is_users && it.is_handled);
    let users = Vec::from_iter(users.map(|(key, it)| (key.clone(), it.name())));
    let mut inherited = Vec::new();
    for child in objects.values_mut().filter(|it| it.is_child) {
        if child.is_ownerless {
            let namespace = child.name().namespace;
            let named = users.iter().filter(|(_, user)| child.names(&user.name));
            let best = named.max_by_key(|(_, user)| (user.name.len(), user.namespace == namespace));
            child.owner = best.map(|(key, _)| key.clone());
        }
        if child.has_refused_write || !child.told.failures.is_empty() {
            inherited.push((
                child.owner.clone(),
                child.has_refused_write,
                child.told.failures.clone(),
            ));
        }
    }
    for (owner, has_refused_write, failures) in inherited {
        if let Some(owner) = owner.and_then(|owner| objects.get_mut(&owner)) {
            owner.has_refused_write |= has_refused_write;
            owner.told.failures.extend(failures);
        }
    }
}

fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].text()
}

fn owners(object: &Value) -> impl Iterator<Item = &str> {
    object["metadata"]["ownerReferences"].items().iter().map(|owner| owner["uid"].text())
}

/// Leaves out what a garbage collector would delete, since a bare API server has none.
fn without_garbage<'a>(
    mut objects: Vec<&'a (Key, Value)>,
    write_log: &WriteLog,
) -> Vec<&'a (Key, Value)> {
    loop {
        let live: BTreeSet<&str> = objects.iter().map(|(_, object)| uid(object)).collect();
        let is_dead = |owner: &str| write_log.uids.contains(owner) && !live.contains(owner);
        let before = objects.len();
        objects.retain(|(_, it)| owners(it).next().is_none() || !owners(it).all(is_dead));
        if objects.len() == before {
            return objects;
        }
    }
}

/// `pods` are those that a status may name, though the controller did not create them.
fn aliases(objects: &[&(Key, Value)], pods: &[Value]) -> Aliases {
    let mut aliases = Aliases::new();
    for metadata in pods.iter().map(|pod| &pod["metadata"]) {
        let (name, prefix) = (metadata["name"].text(), metadata["generateName"].text());
        // A StatefulSet's Pods have a prefix too, but their names are fixed.
        if !prefix.is_empty() && metadata["ownerReferences"][0]["kind"] != "StatefulSet" {
            aliases.insert(name.to_owned(), format!("{prefix}*"));
        }
    }
    let mut generated = Vec::new();
    for (key, object) in objects {
        let prefix = object["metadata"]["generateName"].text();
        if !prefix.is_empty() && key.name.starts_with(prefix) {
            aliases.insert(key.name.clone(), format!("{prefix}*"));
            generated.push((key, object, prefix));
        }
    }
    let mut ranked = aliases.clone();
    add_uids(objects, &mut aliases);
    // Objects with one prefix are numbered by their content, since their names tell nothing.
    generated.sort_by_cached_key(|(key, object, prefix)| {
        let mut content = Vec::new();
        fields::walk(object, &[], &aliases, &mut |path, value| {
            content.push([path, value].concat())
        });
        (&key.resource, &key.namespace, *prefix, content)
    });
    for group in generated.chunk_by(|(a, _, a_prefix), (b, _, b_prefix)| {
        (&a.resource, &a.namespace, a_prefix) == (&b.resource, &b.namespace, b_prefix)
    }) {
        for ((key, _, prefix), rank) in group.iter().zip(1..) {
            ranked.insert(key.name.clone(), format!("{prefix}*{rank}"));
        }
    }
    add_uids(objects, &mut ranked);
    ranked
}

fn add_uids(objects: &[&(Key, Value)], aliases: &mut Aliases) {
    for (_, object) in objects {
        let name = stable_name(object, aliases);
        if let Some(address) = object["spec"]["clusterIP"].as_str().filter(|it| it.contains('.')) {
            aliases.insert(address.to_owned(), format!("<address of {name}>"));
        }
        aliases.insert(uid(object).to_owned(), format!("<uid of {name}>"));
    }
}

fn stable_name(object: &Value, aliases: &Aliases) -> String {
    let mut name = ObjectName::of(object);
    name.name = fields::stable(&name.name, aliases).into_owned();
    name.to_string()
}

/// Enough to tell two secrets apart, and too little to recover one.
fn mask(secret: &str) -> String {
    format!("<masked {:04x}>", StableHash::default().text(secret).finish() as u16)
}
