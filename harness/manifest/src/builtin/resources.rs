//! Reads `resources.txt`: the names and subresources of built-in kinds.

use std::sync::{Arc, LazyLock};

use super::{formats, schemas, types};
use crate::kind::{Kind, Scale};
use crate::schema::{JsonType, Schema};

impl Kind {
    /// A kind that the API server knows without a CRD.
    pub fn builtin(api_version: &str, kind: &str) -> Option<Self> {
        kinds().iter().find(|known| known.is(api_version, kind)).cloned()
    }

    /// Every built-in kind that a client can store.
    pub fn builtins() -> Vec<Self> {
        kinds().iter().filter(|kind| kind.served).cloned().collect()
    }
}

pub(crate) fn kinds() -> &'static [Kind] {
    static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
        let groups = types::blocks(include_str!("resources.txt"));
        let kinds = groups.flat_map(|(heading, lines)| {
            let (api_version, package) = heading.split_once(' ').unwrap_or((heading, heading));
            lines.into_iter().map(move |line| kind(api_version, package, line))
        });
        kinds.collect()
    });
    &KINDS
}

fn kind(api_version: &str, package: &str, line: &str) -> Kind {
    let (name, words) = line.split_once(' ').unwrap_or((line, ""));
    let mut kind = Kind { is_builtin: true, ..Kind::schemaless(api_version, name) };
    if let Some(go_type) = types::find(&format!("{package}.{name}")) {
        let mut schema = schemas::of_struct(go_type.name);
        for key in ["apiVersion", "kind"] {
            Arc::make_mut(&mut schema.properties).insert(key.into(), Schema::of(JsonType::String));
        }
        kind.schema = Arc::new(schema);
    }
    for word in words.split_whitespace() {
        match word.split_once('=').unwrap_or((word, "")) {
            ("cluster", _) => kind.namespaced = false,
            ("status", _) => kind.has_status = true,
            ("unserved", _) => (kind.served, kind.storage) = (false, false),
            ("any-finalizer", _) => kind.takes_any_finalizer = true,
            ("needs-sample", _) => kind.needs_sample = true,
            ("unstored", _) => kind.storage = false,
            ("scale", _) => {
                kind.scale = Some(Scale {
                    spec_replicas: "spec.replicas".into(),
                    status_replicas: "status.replicas".into(),
                    label_selector: Some("spec.selector".into()),
                });
            }
            ("plural", plural) => kind.plural = plural.into(),
            ("short", names) => kind.short_names = names.split(',').map(Into::into).collect(),
            ("category", category) => kind.categories.push(category.into()),
            ("name", format) => kind.name_format = formats::find(format),
            _ => panic!("resources.txt: {word} means nothing"),
        }
    }
    kind
}
