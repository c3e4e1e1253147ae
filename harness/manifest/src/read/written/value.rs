//! A value that keeps its spelling.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

/// YAML or JSON that keeps the order of its keys and the spelling of its scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    /// A string, a number, a boolean or null.
    Scalar {
        /// Without any quotes or escapes.
        text: String,
        /// As it is spelt inside JSON.
        json: String,
    },
    /// The bytes of a `!!binary` value.
    Binary(Vec<u8>),
    /// A list.
    List(Vec<Written>),
    /// A map.
    Map {
        /// Where it starts, if it was read from a text.
        line: Option<usize>,
        /// In order, with any repeats.
        entries: Vec<(String, Written)>,
    },
}

impl Written {
    /// The entries of a map. Anything else has none.
    pub fn entries(&self) -> &[(String, Self)] {
        match self {
            Self::Map { entries, .. } => entries,
            _ => &[],
        }
    }

    /// The value of a map's last entry with this key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A key that a map has more than once.
    pub fn repeated_key(&self) -> Option<&str> {
        let mut seen = std::collections::BTreeSet::new();
        self.entries().iter().map(|(key, _)| key.as_str()).find(|key| !seen.insert(*key))
    }

    /// The text of any scalar but null.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    /// Whether it is `null`, `~`, or nothing at all.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Scalar { json, .. } if json == "null")
    }

    /// Whether nothing was written after its key.
    pub fn is_blank(&self) -> bool {
        self.is_null() && matches!(self, Self::Scalar { text, .. } if text.is_empty())
    }

    /// Compact JSON. That cannot hold bytes, so they are a string in base64.
    pub fn to_json(&self) -> String {
        match self {
            Self::Scalar { json, .. } => json.clone(),
            Self::Binary(bytes) => quoted(&BASE64_STANDARD.encode(bytes)),
            Self::List(items) => {
                format!("[{}]", items.iter().map(Self::to_json).collect::<Vec<_>>().join(","))
            }
            Self::Map { entries, .. } => {
                let member =
                    |(key, value): &(String, Self)| format!("{}:{}", quoted(key), value.to_json());
                format!("{{{}}}", entries.iter().map(member).collect::<Vec<_>>().join(","))
            }
        }
    }

    /// What it means, for choosing mutations. The order of keys and the spelling are lost.
    pub fn to_value(&self) -> Value {
        match self {
            // A number can be too large even for a float.
            Self::Scalar { text, json } => {
                serde_json::from_str(json).unwrap_or_else(|_| text.as_str().into())
            }
            Self::Binary(bytes) => BASE64_STANDARD.encode(bytes).into(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Map { entries, .. } => {
                entries.iter().map(|(key, value)| (key.clone(), value.to_value())).collect()
            }
        }
    }
}

impl From<&Value> for Written {
    fn from(value: &Value) -> Self {
        match value {
            Value::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Value::Object(map) => {
                let entries = map.iter().map(|(key, value)| (key.clone(), value.into()));
                Self::Map { line: None, entries: entries.collect() }
            }
            Value::String(text) => Self::Scalar { text: text.clone(), json: quoted(text) },
            other => Self::Scalar { text: other.to_string(), json: other.to_string() },
        }
    }
}

pub(super) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
