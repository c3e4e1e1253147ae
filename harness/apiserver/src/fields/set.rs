//! Sets of fields in an object, and their `FieldsV1` encoding.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crashloop_manifest::json::Json;

/// A trie. Its steps are `f:NAME` for a field, `k:JSON` for the item of a list that has those
/// keys, and `v:JSON` for the item of a set. No node in it is empty.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct FieldSet {
    pub is_member: bool,
    children: BTreeMap<String, FieldSet>,
}

impl FieldSet {
    pub fn member(is_member: bool) -> Self {
        Self { is_member, children: BTreeMap::new() }
    }

    pub fn decode(encoded: &Value) -> Self {
        let mut set = Self::default();
        for (step, child) in encoded.entries() {
            if step == "." {
                set.is_member = true;
            } else {
                let mut child = Self::decode(child);
                child.is_member |= child.children.is_empty();
                set.children.insert(step.clone(), child);
            }
        }
        set
    }

    pub fn encode(self) -> Value {
        let mut map = Map::new();
        if self.is_member && !self.children.is_empty() {
            map.insert(".".into(), Map::new().into());
        }
        map.extend(self.children.into_iter().map(|(step, child)| (step, child.encode())));
        map.into()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub fn child(&self, step: &str) -> Option<&Self> {
        self.children.get(step)
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = (&String, &mut Self)> {
        self.children.iter_mut()
    }

    /// The step is spelt out only if there is something under it.
    pub fn add(&mut self, step: impl FnOnce() -> String, child: Self) {
        if !child.is_empty() {
            self.children.insert(step(), child);
        }
    }

    pub fn unite(&mut self, other: Self) {
        self.is_member |= other.is_member;
        if self.children.is_empty() {
            self.children = other.children;
            return;
        }
        for (step, child) in other.children {
            self.children.entry(step).or_default().unite(child);
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        self.is_member &= !other.is_member;
        for (step, theirs) in &other.children {
            self.edit(step, |ours| ours.subtract(theirs));
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let mut both = Self::member(self.is_member && other.is_member);
        for (step, ours) in &self.children {
            if let Some(theirs) = other.child(step) {
                both.add(|| step.clone(), ours.intersection(theirs));
            }
        }
        both
    }

    /// Changes what is under a step, if anything is.
    pub fn edit(&mut self, step: &str, edit: impl FnOnce(&mut Self)) {
        if let Some(child) = self.children.get_mut(step) {
            edit(child);
            if child.is_empty() {
                self.children.remove(step);
            }
        }
    }

    pub fn remove(&mut self, step: &str) {
        self.children.remove(step);
    }

    /// Its members as a conflict names them, such as `.spec.containers[name="a"].image`.
    pub fn paths(&self) -> Vec<String> {
        let mut paths = Vec::from_iter(self.is_member.then(String::new));
        for (step, child) in &self.children {
            let spelt = match step.split_once(':') {
                Some(("k", keys)) => {
                    let keys: Value = keys.parse().unwrap_or_default();
                    let keys: Vec<_> =
                        keys.entries().map(|(key, value)| format!("{key}={value}")).collect();
                    format!("[{}]", keys.join(","))
                }
                Some(("v", value)) => format!("[={value}]"),
                Some((_, name)) => format!(".{name}"),
                None => step.clone(),
            };
            paths.extend(child.paths().into_iter().map(|rest| format!("{spelt}{rest}")));
        }
        paths
    }
}
