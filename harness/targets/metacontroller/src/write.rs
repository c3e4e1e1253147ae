//! A write that changed something.

use crate::object::{LAST_APPLIED, identity_of, name_of};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Comparison, Path, diff};
use serde_json::Value;
use std::fmt;

/// These change with any other field.
const BOOKKEEPING: [&str; 3] = ["resourceVersion", "generation", "managedFields"];

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub verb: Verb,
    pub is_parent: bool,
    pub kind: String,
    pub name: String,
    pub identity: String,
    /// The first field that differed.
    pub field: Option<Path>,
    /// For a [`Verb::Replace`], what the hook wants in that field.
    pub desired: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Create,
    Update,
    /// A delete of a child that differs from the desired one. The next sync creates anew.
    Replace,
    Delete,
}

impl Write {
    pub fn of(verb: Verb, object: &Value) -> Self {
        Self {
            verb,
            is_parent: false,
            kind: object["kind"].text().to_owned(),
            name: name_of(object).to_owned(),
            identity: identity_of(object),
            field: None,
            desired: Value::Null,
        }
    }

    pub fn between(verb: Verb, old: &Value, new: &Value) -> Self {
        let metadata = Path::default().key("metadata");
        let bookkeeping = BOOKKEEPING.map(|key| metadata.key(key));
        let last_applied = metadata.key("annotations").key(LAST_APPLIED);
        let mut differences = diff(old, new, Comparison::Exact);
        differences.retain(|it| !bookkeeping.iter().any(|path| it.path.starts_with(path)));
        // The annotation only repeats another difference, if there is one.
        let first = differences.into_iter().min_by_key(|it| it.path == last_applied);
        let mut write = Self::of(verb, old);
        if let Some(first) = first {
            if verb == Verb::Replace {
                write.desired = first.after.cloned().unwrap_or_default();
            }
            write.field = Some(first.path);
        }
        write
    }

    pub fn of_parent(old: &Value, new: &Value) -> Self {
        Self { is_parent: true, ..Self::between(Verb::Update, old, new) }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, name, .. } = self;
        let field = self.field.clone().unwrap_or_default();
        match self.verb {
            Verb::Create => write!(f, "create {kind} {name}"),
            Verb::Update => write!(f, "update {field} of {kind} {name}"),
            Verb::Replace => write!(f, "delete {kind} {name} to recreate it: {field} differs"),
            Verb::Delete => write!(f, "delete {kind} {name}"),
        }
    }
}
