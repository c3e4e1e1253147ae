//! Which fields an object has, and in which fields two objects differ.

use std::collections::BTreeMap;

use serde_json::Value;

use super::set::FieldSet;
use crate::layout::Layout;
use crashloop_manifest::json::Json;

#[derive(Debug, Default)]
pub(super) struct Difference {
    /// Added or modified.
    pub changed: FieldSet,
    pub removed: FieldSet,
}

impl Difference {
    pub fn between(layout: Layout, old: Option<&Value>, new: Option<&Value>) -> Self {
        if old == new {
            return Self::default();
        }
        let mut whole = Self {
            changed: FieldSet::member(old.is_none()),
            removed: FieldSet::member(new.is_none()),
        };
        let has_parts = |value: &&Value| layout.is_granular(value) && !is_hollow(value);
        let old_parts = old.filter(has_parts);
        let new_parts = new.filter(has_parts);
        let is_leaf = |value: Option<&Value>| {
            value.is_some_and(|it| !it.is_null() && !layout.is_granular(it))
        };
        if is_leaf(old) || is_leaf(new) || (old_parts.is_none() && new_parts.is_none()) {
            whole.changed.is_member = new.is_some();
        }
        let old = old_parts.unwrap_or(&Value::Null);
        let new = new_parts.unwrap_or(&Value::Null);
        for (name, value) in new.entries() {
            whole.add(
                || field_step(name),
                Self::between(layout.field(name), old.get(name), Some(value)),
            );
        }
        for (name, value) in old.entries().filter(|(name, _)| new.get(name).is_none()) {
            whole.add(|| field_step(name), Self::between(layout.field(name), Some(value), None));
        }
        let mut items = BTreeMap::<_, (_, _)>::new();
        for item in old.items() {
            items.entry(layout.step_to(item)).or_default().0 = Some(item);
        }
        for item in new.items() {
            items.entry(layout.step_to(item)).or_default().1 = Some(item);
        }
        for (step, (old, new)) in items {
            whole.add(|| step.clone(), Self::between(layout.item(), old, new));
        }
        whole
    }

    fn add(&mut self, step: impl Fn() -> String, part: Self) {
        self.changed.add(&step, part.changed);
        self.removed.add(&step, part.removed);
    }
}

pub(super) fn field_step(name: &str) -> String {
    ["f:", name].concat()
}

pub(super) fn is_hollow(value: &Value) -> bool {
    value.items().is_empty() && value.entries().next().is_none()
}

/// The fields that applying `value` claims.
pub(super) fn claimed(layout: Layout, value: &Value) -> FieldSet {
    let mut set = FieldSet::member(!layout.is_granular(value));
    if set.is_member {
        return set;
    }
    for (name, field) in value.entries() {
        let mut part = claimed(layout.field(name), field);
        part.is_member |= (field.is_object() && is_hollow(field)) || !layout.declares(name);
        set.add(|| field_step(name), part);
    }
    for item in value.items() {
        let mut part = claimed(layout.item(), item);
        part.is_member = true;
        set.add(|| layout.step_to(item), part);
    }
    set
}

/// Adds each struct that has a member inside it.
pub(super) fn with_structs(layout: Layout, mut set: FieldSet) -> FieldSet {
    for (step, child) in set.children_mut() {
        let name = step.strip_prefix("f:");
        child.is_member |= name.is_some_and(|name| layout.declares(name));
        *child = with_structs(
            name.map_or(layout.item(), |name| layout.field(name)),
            std::mem::take(child),
        );
    }
    set
}
