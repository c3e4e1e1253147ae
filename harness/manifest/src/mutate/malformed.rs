//! Manifests that no API server has looked at, as they arrive inside a message or a file.

use std::fmt;
use std::sync::Arc;

use crashloop_core::{Choices, Step};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::variants::other_types;
use super::{Edit, Mutant};
use crate::path::Path;

/// A sample that has been damaged. `Display` says how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Malformed {
    /// JSON of the wrong shape.
    Edited(Mutant),
    /// JSON that ends early.
    Truncated {
        /// The whole document.
        whole: Mutant,
        /// How many of its bytes arrive.
        length: usize,
    },
    /// No bytes at all.
    Empty,
    /// Text that is not JSON.
    NotJson,
    /// Bytes that are not text.
    NotText,
}

/// Each single way to damage `sample`: as a whole, then place by place from the root.
pub fn malformed(sample: &Value) -> Vec<Malformed> {
    let sample = Arc::new(sample.clone());
    let edited = |edit| Malformed::Edited(Mutant { sample: sample.clone(), edits: vec![edit] });
    let mut edits = edits(&sample).into_iter().map(edited);
    let size = sample.to_string().len();
    let mut lengths = vec![1, size / 2, size - 1];
    lengths.retain(|length| (1..size).contains(length));
    lengths.dedup();
    let truncated = lengths
        .into_iter()
        .map(|length| Malformed::Truncated { whole: Mutant::unchanged(sample.clone()), length });
    let unreadable = [Malformed::Empty, Malformed::NotJson, Malformed::NotText];
    edits.next().into_iter().chain(unreadable).chain(truncated).chain(edits).collect()
}

/// Nulls and missing identities first, then wrong types.
fn edits(sample: &Value) -> Vec<Edit> {
    let mut places = vec![(Path::default(), sample)];
    let mut next = 0;
    while let Some((path, value)) = places.get(next) {
        places.extend(path.children(value));
        next += 1;
    }
    let mut missing = Vec::new();
    let mut mistyped = Vec::new();
    for (path, value) in places {
        let set = |path: &Path, value| Edit::Set { path: path.clone(), value };
        if !value.is_null() {
            missing.push(set(&path, Value::Null));
        }
        missing.extend(value.as_array().map(|items| set(&path.index(items.len()), Value::Null)));
        mistyped.extend(other_types(value).into_iter().map(|other| set(&path, other)));
        if matches!(path.last_key(), Some("apiVersion" | "kind" | "metadata" | "name")) {
            missing.push(Edit::Remove { path });
        }
    }
    [missing, mistyped].concat()
}

impl Malformed {
    /// A few kinds of damage at once.
    pub fn random(sample: &Value, choices: &mut Choices) -> Self {
        let all = edits(sample);
        let edits = (0..=choices.below(3)).filter_map(|_| choices.pick(&all).cloned()).collect();
        let whole = Mutant { sample: Arc::new(sample.clone()), edits };
        if choices.one_in(8) {
            return Self::Truncated {
                length: choices.below(whole.value().to_string().len()),
                whole,
            };
        }
        Self::Edited(whole)
    }

    /// What arrives.
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Edited(mutant) => mutant.value().to_string().into(),
            Self::Truncated { whole, length } => {
                whole.value().to_string().bytes().take(*length).collect()
            }
            Self::Empty => Vec::new(),
            Self::NotJson => b"not JSON".into(),
            Self::NotText => b"\xff\xfe\x00".into(),
        }
    }

    /// What arrives, if it is still a whole JSON document.
    pub fn value(&self) -> Option<Value> {
        match self {
            Self::Edited(mutant) => Some(mutant.value()),
            _ => None,
        }
    }
}

impl Step for Malformed {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Edited(mutant) => mutant.simpler().into_iter().map(Self::Edited).collect(),
            Self::Truncated { whole, length } => {
                let shortest = (*length > 1 || !whole.edits.is_empty()).then(|| Self::Truncated {
                    whole: Mutant::unchanged(whole.sample.clone()),
                    length: 1,
                });
                [Self::Empty, Self::Edited(whole.clone())].into_iter().chain(shortest).collect()
            }
            Self::NotJson | Self::NotText => vec![Self::Empty],
            Self::Empty => Vec::new(),
        }
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Edited(mutant) => mutant.fmt(f),
            Self::Truncated { whole, length } => {
                whole.edits.iter().try_for_each(|edit| write!(f, "{edit}, "))?;
                write!(f, "cut off after {}", crashloop_core::text::count(*length as u64, "byte"))
            }
            Self::Empty => f.write_str("empty"),
            Self::NotJson => f.write_str("replaced by text that is not JSON"),
            Self::NotText => f.write_str("replaced by bytes that are not text"),
        }
    }
}
