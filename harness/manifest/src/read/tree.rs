//! A YAML document whose aliases are still shared, so that it can be weighed before it is expanded.

use std::rc::Rc;

use serde_json::{Map, Value};

#[derive(Clone)]
pub(super) enum Node {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<(Key, Node)>),
    Shared(Rc<Node>),
}

#[derive(Clone, PartialEq)]
pub(super) enum Key {
    Name(String),
    Merge,
}

impl Node {
    pub fn unshared(&self) -> &Self {
        match self {
            Self::Shared(node) => node.unshared(),
            node => node,
        }
    }

    /// Whether `<<` may take this as its value.
    pub fn can_merge(&self) -> bool {
        match self.unshared() {
            Self::List(items) => items.iter().all(|item| matches!(item.unshared(), Self::Map(_))),
            node => matches!(node, Self::Map(_)),
        }
    }

    pub fn expand(self) -> Value {
        match self {
            Self::Scalar(value) => value,
            Self::List(items) => items.into_iter().map(Self::expand).collect(),
            Self::Shared(node) => Rc::unwrap_or_clone(node).expand(),
            Self::Map(entries) => {
                let mut map = Map::new();
                for (key, node) in entries {
                    match key {
                        Key::Name(name) => drop(map.insert(name, node.expand())),
                        Key::Merge => merge(&mut map, node.expand()),
                    }
                }
                Value::Object(map)
            }
        }
    }
}

/// For kubectl a merge replaces the keys written above it, although YAML says that they win.
fn merge(map: &mut Map<String, Value>, source: Value) {
    match source {
        Value::Object(entries) => map.extend(entries),
        Value::Array(sources) => sources.into_iter().rev().for_each(|source| merge(map, source)),
        _ => {}
    }
}
