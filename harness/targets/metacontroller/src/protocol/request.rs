//! The requests that a hook gets.
//!
//! The API model keeps each object encoded, so a request is joined from those bytes. Copying the
//! objects and encoding them again would take a large part of a search's time.

use crate::input::{Declaration, Endpoint, Role};
use crate::object::{name_of, namespace_of};
use crashloop_apiserver::Object;
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::Value;
use std::collections::BTreeMap;

/// The children of a request, or its related objects.
#[derive(Default)]
pub(crate) struct Group<'a> {
    /// These get an entry even if there is no object of theirs.
    pub kinds: Vec<&'a Kind>,
    pub objects: Vec<&'a Object>,
}

pub(crate) fn customize_request(declaration: &Declaration, parent: &Object) -> Vec<u8> {
    join([("controller", declaration.json.as_bytes()), ("parent", &parent.to_bytes())])
}

pub(crate) fn sync_request(
    declaration: &Declaration,
    endpoint: &Endpoint,
    parent: &Object,
    children: Vec<&Object>,
    related: &Group,
) -> Vec<u8> {
    let kinds = declaration.children.iter().map(|rule| &rule.kind).collect();
    let children = Group { kinds, objects: children };
    let (parent_field, children_field) = declaration.field_names();
    let finalizing = endpoint.role == Role::Finalize;
    join([
        ("controller", declaration.json.as_bytes()),
        (parent_field, &parent.to_bytes()),
        (children_field, &by_kind_and_name(endpoint, parent, &children)),
        ("related", &by_kind_and_name(endpoint, parent, related)),
        ("finalizing", finalizing.to_string().as_bytes()),
    ])
}

/// Version 1 names objects relative to the parent's namespace, and leaves out those outside it.
fn by_kind_and_name(endpoint: &Endpoint, parent: &Value, group: &Group) -> Vec<u8> {
    let mut kinds: BTreeMap<String, BTreeMap<String, _>> = BTreeMap::new();
    for kind in &group.kinds {
        kinds.entry(format!("{}.{}", kind.kind, kind.api_version())).or_default();
    }
    let home = namespace_of(parent);
    let is_relative = !endpoint.is_v2 && !home.is_empty();
    for object in &group.objects {
        let name = match namespace_of(object) {
            namespace if is_relative && namespace != home => continue,
            namespace if is_relative || namespace.is_empty() => name_of(object).to_owned(),
            namespace => format!("{namespace}/{}", name_of(object)),
        };
        let kind = format!("{}.{}", object["kind"].text(), object["apiVersion"].text());
        kinds.entry(kind).or_default().insert(name, object.to_bytes());
    }
    join(kinds.into_iter().map(|(kind, objects)| (kind, join(objects))))
}

/// A JSON object whose values are encoded already.
fn join(entries: impl IntoIterator<Item = (impl Into<Value>, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut json = vec![b'{'];
    for (key, value) in entries {
        if json.len() > 1 {
            json.push(b',');
        }
        json.extend_from_slice(key.into().to_string().as_bytes());
        json.push(b':');
        json.extend_from_slice(value.as_ref());
    }
    json.push(b'}');
    json
}
