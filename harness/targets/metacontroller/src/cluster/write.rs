//! A write that changed something.

use crate::object::{Object, difference};
use crashloop_manifest::Path;
use serde_json::Value;
use std::fmt;

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub verb: Verb,
    pub is_parent: bool,
    pub kind: String,
    pub name: String,
    pub identity: String,
    /// The first field that differed.
    pub field: Option<Path>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Create,
    Update,
    /// A delete of a child that differs from the hook's wish, which the next sync creates anew.
    Replace,
    Delete,
}

impl Write {
    pub fn of(verb: Verb, object: &Value) -> Self {
        let (kind, name) = (object.kind().to_owned(), object.name().to_owned());
        Self { verb, is_parent: false, kind, name, identity: object.identity(), field: None }
    }

    pub fn between(verb: Verb, old: &Value, new: &Value) -> Self {
        let mut new = new.clone();
        for key in ["resourceVersion", "generation"] {
            new["metadata"].copy_key(&old["metadata"], key);
        }
        Self { field: difference(old, &new), ..Self::of(verb, old) }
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
