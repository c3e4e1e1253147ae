//! The requests that a hook gets.

use crate::input::{Declaration, Endpoint, Role};
use crate::object::Object;
use crashloop_manifest::Kind;
use serde_json::{Value, json};

/// Objects, and the kinds that get an entry even if there is none of them.
type Group<'a> = (Vec<&'a Kind>, Vec<&'a Value>);

pub(crate) fn customize_request(declaration: &Declaration, parent: &Value) -> Value {
    json!({ "controller": declaration.value, "parent": parent })
}

pub(crate) fn sync_request(
    declaration: &Declaration,
    endpoint: &Endpoint,
    parent: &Value,
    children: Vec<&Value>,
    related: Group,
) -> Value {
    let kinds = declaration.children.iter().map(|rule| &rule.kind).collect();
    let (parent_word, children_word) = declaration.words();
    let mut request = json!({ "finalizing": endpoint.role == Role::Finalize });
    request["controller"] = declaration.value.clone();
    request[parent_word] = parent.clone();
    request[children_word] = by_kind_and_name(endpoint, parent, (kinds, children));
    request["related"] = by_kind_and_name(endpoint, parent, related);
    request
}

/// v1 names objects from where the parent stands, and leaves out those that it cannot so name.
fn by_kind_and_name(endpoint: &Endpoint, parent: &Value, (kinds, objects): Group) -> Value {
    let mut map = json!({});
    for kind in kinds {
        map.map_at(&format!("{}.{}", kind.kind, kind.api_version()));
    }
    let is_relative = !endpoint.is_v2 && !parent.namespace().is_empty();
    for object in objects {
        let name = match object.namespace() {
            namespace if is_relative && namespace != parent.namespace() => continue,
            namespace if is_relative || namespace.is_empty() => object.name().to_owned(),
            namespace => format!("{namespace}/{}", object.name()),
        };
        map.map_at(&format!("{}.{}", object.kind(), object.api_version()))[name] = object.clone();
    }
    map
}
