//! One change to a document.

use std::fmt;

use crashloop_core::text::abridge;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::path::{Path, Segment, descend};
use crate::secrets::{masked, serialize_masked};

/// A longer value is cut short in words, though not in a finding's file.
const SHOWN_CHARS_MAX: usize = 80;

/// One change to a document. `Display` says it in words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Edit {
    /// Takes out a key, or an item of a list.
    Remove {
        /// What to take out.
        path: Path,
    },
    /// Adds or replaces a value. An index past the end of a list appends.
    Set {
        /// Where to put it.
        path: Path,
        /// What to put there.
        #[serde(serialize_with = "serialize_masked")]
        value: Value,
    },
}

impl Edit {
    /// The place that it changes.
    pub fn path(&self) -> &Path {
        match self {
            Self::Remove { path } | Self::Set { path, .. } => path,
        }
    }

    /// Changes `document`, unless the place's parent is not there.
    pub fn apply(&self, document: &mut Value) {
        let Some((last, parents)) = self.path().segments().split_last() else {
            if let Self::Set { value, .. } = self {
                document.clone_from(value);
            }
            return;
        };
        match (self, descend(parents, document), last) {
            (Self::Remove { .. }, Some(Value::Object(map)), Segment::Key(key)) => {
                map.remove(key);
            }
            (Self::Remove { .. }, Some(Value::Array(items)), &Segment::Index(index))
                if index < items.len() =>
            {
                items.remove(index);
            }
            (Self::Set { value, .. }, Some(Value::Object(map)), Segment::Key(key)) => {
                map.insert(key.clone(), value.clone());
            }
            (Self::Set { value, .. }, Some(Value::Array(items)), &Segment::Index(index)) => {
                match items.get_mut(index) {
                    Some(item) => item.clone_from(value),
                    None => items.push(value.clone()),
                }
            }
            _ => {}
        }
    }

    /// The same edit with smaller values, smallest first.
    pub fn simpler(&self) -> Vec<Self> {
        let Self::Set { path, value } = self else { return Vec::new() };
        smaller(value).into_iter().map(|value| Self::Set { path: path.clone(), value }).collect()
    }
}

fn smaller(value: &Value) -> Vec<Value> {
    match value {
        Value::Null | Value::Bool(_) => Vec::new(),
        Value::Number(number) => {
            let size = number.as_f64().unwrap_or_default().abs();
            [0, 1].into_iter().filter(|small| f64::from(*small) < size).map(Value::from).collect()
        }
        Value::String(text) => {
            let shorter = ["", "a"].into_iter().filter(|short| short.len() < text.len());
            shorter.map(Value::from).collect()
        }
        Value::Array(_) | Value::Object(_) => {
            let children = Path::default().children(value);
            let removals = children.iter().map(|(path, _)| Edit::Remove { path: path.clone() });
            let inner = children.iter().flat_map(|(path, child)| {
                smaller(child).into_iter().map(|value| Edit::Set { path: path.clone(), value })
            });
            let edited = removals.chain(inner).map(|edit| edit.applied_to(value));
            let empty = if value.is_array() { Value::Array(Vec::new()) } else { Map::new().into() };
            (children.len() > 1).then_some(empty).into_iter().chain(edited).collect()
        }
    }
}

impl Edit {
    pub(crate) fn applied_to(&self, document: &Value) -> Value {
        let mut document = document.clone();
        self.apply(&mut document);
        document
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, value) = match self {
            Self::Remove { path } => return write!(f, "without {path}"),
            Self::Set { path, value } => (path, value),
        };
        let shown = match value.as_str().map(|text| text.chars().count()) {
            Some(length) if length > SHOWN_CHARS_MAX / 2 => {
                format!(
                    "{} ({length} characters)",
                    abridge(&value.to_string(), SHOWN_CHARS_MAX / 2)
                )
            }
            _ => abridge(&masked(value).to_string(), SHOWN_CHARS_MAX),
        };
        match path.segments() {
            [] => write!(f, "replaced by {shown}"),
            _ => write!(f, "with {path} = {shown}"),
        }
    }
}
