//! An end state, in a form that can be compared with that of another run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ObjectName;
use crate::fields::{self, Aliases, Field};
use crate::stable_hash::StableHash;
use crate::write_log::WriteLog;
use crashloop_apiserver::Key;
use crashloop_manifest::json::Json;

/// The objects that the user or the controller wrote, and that remain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// By a name that is the same in every run.
    pub(super) objects: BTreeMap<String, Remaining>,
    /// The fields that were still changing in the second half of the last wait.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) moving: BTreeSet<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Remaining {
    pub kind: String,
    pub fields: BTreeMap<String, String>,
    /// The controller created it, and gave it no owner.
    pub is_ownerless: bool,
    /// The controller wrote to it, or to an object that it owns.
    pub is_handled: bool,
    /// The controller created it after the last step, of its own accord.
    #[serde(default)]
    pub is_newcomer: bool,
}

impl Snapshot {
    pub(super) fn new(objects: &[(Key, Value)], write_log: &WriteLog, ignored: &[String]) -> Self {
        let written = objects.iter().filter(|(key, _)| write_log.entries.contains_key(key));
        let written = without_garbage(written.collect(), write_log);
        let aliases = aliases(&written);
        let remaining = written.into_iter().map(|(key, object)| {
            let entry = &write_log.entries[key];
            // Otherwise the status is that of the control plane, which goes at its own pace.
            let has_own_status = entry.is_users || entry.has_status_written;
            let mut fields = BTreeMap::new();
            fields::walk(object, ignored, &aliases, &mut |path, value| {
                let is_secret = key.resource == "secrets" && !path.starts_with("metadata.");
                if has_own_status || !path.starts_with("status.") {
                    fields.insert(path.into(), if is_secret { mask(value) } else { value.into() });
                }
            });
            let remaining = Remaining {
                kind: object["kind"].text().to_owned(),
                fields,
                is_ownerless: write_log.is_child(key) && owners(object).next().is_none(),
                is_handled: write_log.handled.contains(uid(object)),
                is_newcomer: write_log.moving.newcomers.contains(uid(object)),
            };
            (stable_name(object, &aliases), remaining)
        });
        Self { objects: remaining.collect(), moving: write_log.moving.found.clone() }
    }

    /// The first object or field in which two end states differ.
    pub fn first_difference(&self, other: &Self) -> Option<String> {
        [(self, other), (other, self)].into_iter().find_map(|(one, other)| {
            one.objects.iter().find_map(|(name, object)| {
                let Some(twin) = other.objects.get(name) else { return Some(name.clone()) };
                let mut fields = object.fields.iter();
                let (path, _) = fields.find(|(path, it)| twin.fields.get(*path) != Some(it))?;
                Some(format!("{path} of {name}"))
            })
        })
    }

    /// Each field of each object, with its value.
    pub fn fields(&self) -> impl Iterator<Item = (String, &str)> {
        self.objects.iter().flat_map(|(name, object)| {
            object.fields.iter().map(move |(path, value)| (format!("{path} of {name}"), &**value))
        })
    }

    /// Whether the controller handled the object, if that remains.
    pub(super) fn has_handled(&self, name: &ObjectName) -> Option<bool> {
        self.objects.get(&name.to_string()).map(|object| object.is_handled)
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

fn aliases(objects: &[&(Key, Value)]) -> Aliases {
    let mut aliases = Aliases::new();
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
