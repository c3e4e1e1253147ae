//! Merges an applied configuration into an object, and removes the fields that it no longer sets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;

use super::compare::{claimed, field_step, is_hollow, with_structs};
use super::set::FieldSet;
use crate::layout::Layout;

pub(super) fn merge(layout: Layout, live: &mut Value, applied: &Value) {
    let has_parts = layout.is_granular(live) && !is_hollow(live);
    match (live, applied) {
        (_, Value::Null) if has_parts => {}
        (Value::Object(live), Value::Object(applied)) if has_parts => {
            for (name, value) in applied {
                merge(layout.field(name), live.entry(name).or_insert(Value::Null), value);
            }
        }
        (Value::Array(live), Value::Array(applied)) if has_parts => {
            *live = merge_items(layout, std::mem::take(live), applied);
        }
        (live, applied) => *live = applied.clone(),
    }
}

/// The applied items keep their order, and the others stay near their old neighbours.
fn merge_items(layout: Layout, live: Vec<Value>, applied: &[Value]) -> Vec<Value> {
    let mut applied: VecDeque<_> =
        applied.iter().map(|item| (layout.step_to(item), item)).collect();
    let named: BTreeSet<_> = applied.iter().map(|(step, _)| step.clone()).collect();
    let mut live: VecDeque<_> =
        live.into_iter().map(|item| (layout.step_to(&item), item)).collect();
    let mut shared: BTreeMap<_, _> =
        live.iter().filter(|(step, _)| named.contains(step)).cloned().collect();

    let mut merged = Vec::new();
    loop {
        if let Some((_, item)) = live.pop_front_if(|(step, _)| !named.contains(step)) {
            merged.push(item);
            continue;
        }
        let next_shared =
            applied.iter().map(|(step, _)| step).find(|step| shared.contains_key(*step));
        if live.pop_front_if(|(step, _)| Some(&*step) != next_shared).is_some() {
            continue;
        }
        let Some((step, item)) = applied.pop_front() else { return merged };
        let mut slot = shared.remove(&step).unwrap_or_default();
        merge(layout.item(), &mut slot, item);
        merged.push(slot);
    }
}

/// Removes what was in the manager's `last` configuration and is now `owned` by nobody.
pub(super) fn release(layout: Layout, merged: &mut Value, last: FieldSet, owned: FieldSet) {
    let places = |value: &Value| with_structs(layout, claimed(layout, value));
    let left_without = |set: &FieldSet| {
        let mut rest = merged.clone();
        remove(layout, &mut rest, set);
        places(&rest)
    };
    let last = with_structs(layout, last);
    let all = places(merged);
    let mut unowned = all.clone();
    unowned.subtract(&left_without(&last));
    unowned.subtract(&with_structs(layout, owned));
    let mut lost = all;
    lost.subtract(&left_without(&unowned));
    remove(layout, merged, &lost.intersection(&last));
}

/// A map or a list that loses its last part becomes null, as on the real server.
pub(super) fn remove(layout: Layout, value: &mut Value, set: &FieldSet) {
    let keeps = |layout, part: &mut Value, step: String| {
        let Some(under) = set.child(&step) else { return true };
        if !under.is_member {
            remove(layout, part, under);
        }
        !under.is_member
    };
    match value {
        Value::Object(map) => {
            map.retain(|name, part| keeps(layout.field(name), part, field_step(name)))
        }
        Value::Array(items) => items.retain_mut(|item| {
            let step = layout.step_to(item);
            keeps(layout.item(), item, step)
        }),
        _ => return,
    }
    if is_hollow(value) {
        *value = Value::Null;
    }
}
