//! Places inside a JSON document.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Json;

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Segment {
    /// An item of a list.
    Index(usize),
    /// A key of an object.
    Key(String),
}

/// A place in a document, written `spec.containers[0].image` or `metadata.labels["a.b/c"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(Vec<Segment>);

impl Path {
    /// The steps from the root. There are none for the document itself.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The value at this place, if `document` has one.
    pub fn get<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(document, |value, segment| match segment {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.get(index),
        })
    }

    /// Like [`Path::get`], to change the value.
    pub fn get_mut<'a>(&self, document: &'a mut Value) -> Option<&'a mut Value> {
        descend(&self.0, document)
    }

    /// This path, and then `key`.
    pub fn key(&self, key: &str) -> Self {
        self.then(Segment::Key(key.into()))
    }

    /// This path, and then the item at `index`.
    pub fn index(&self, index: usize) -> Self {
        self.then(Segment::Index(index))
    }

    /// Whether this is `other`, or a place inside it.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, rest)| Self(rest.to_vec()))
    }

    pub(crate) fn last_key(&self) -> Option<&str> {
        match self.0.last() {
            Some(Segment::Key(key)) => Some(key),
            _ => None,
        }
    }

    /// The items or entries of `value`, which stands at this place.
    pub(crate) fn children<'a>(&self, value: &'a Value) -> Vec<(Self, &'a Value)> {
        let items = value.items().iter().enumerate().map(|(index, item)| (self.index(index), item));
        items.chain(value.entries().map(|(key, value)| (self.key(key), value))).collect()
    }

    pub(crate) fn push(&mut self, segment: Segment) {
        self.0.push(segment);
    }

    fn then(&self, segment: Segment) -> Self {
        self.0.iter().cloned().chain([segment]).collect()
    }
}

pub(crate) fn descend<'a>(segments: &[Segment], value: &'a mut Value) -> Option<&'a mut Value> {
    segments.iter().try_fold(value, |value, segment| match segment {
        Segment::Key(key) => value.get_mut(key),
        Segment::Index(index) => value.get_mut(index),
    })
}

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl From<&str> for Path {
    /// Reads what `Display` writes. A leading dot is allowed, as in a CRD's JSON paths.
    fn from(mut text: &str) -> Self {
        let mut path = Self::default();
        while !text.is_empty() {
            let (segment, rest) = bracketed(text).unwrap_or_else(|| {
                let text = text.strip_prefix('.').unwrap_or(text);
                let end = text.char_indices().skip(1).find(|(_, c)| matches!(c, '.' | '['));
                let (key, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
                (Segment::Key(key.into()), rest)
            });
            path.push(segment);
            text = rest;
        }
        path
    }
}

fn bracketed(text: &str) -> Option<(Segment, &str)> {
    let inside = text.strip_prefix('[')?;
    if let Some(quoted) = inside.strip_prefix('\'') {
        return quoted.split_once("']").map(|(key, rest)| (Segment::Key(key.into()), rest));
    }
    let mut values = serde_json::Deserializer::from_str(inside).into_iter();
    let segment = values.next()?.ok()?;
    Some((segment, inside[values.byte_offset()..].strip_prefix(']')?))
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if !key.is_empty() && key.chars().all(bare) => {
                    write!(f, "{}{key}", if position == 0 { "" } else { "." })?;
                }
                Segment::Key(key) => write!(f, "[{}]", Value::from(key.as_str()))?,
            }
        }
        Ok(())
    }
}

/// A path that lives on the stack of a walk, and costs nothing until an error needs it.
#[derive(Clone, Copy)]
pub(crate) enum Trail<'a> {
    Root,
    Key(&'a Trail<'a>, &'a str),
    /// A key of a built-in map, which the server writes in brackets.
    Entry(&'a Trail<'a>, &'a str),
    Index(&'a Trail<'a>, usize),
}

impl<'a> Trail<'a> {
    pub fn key(&'a self, key: &'a str) -> Self {
        Self::Key(self, key)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Self::Index(self, index)
    }

    pub fn path(&self) -> Path {
        let (parent, segment) = match *self {
            Self::Root => return Path::default(),
            Self::Key(parent, key) | Self::Entry(parent, key) => (parent, Segment::Key(key.into())),
            Self::Index(parent, index) => (parent, Segment::Index(index)),
        };
        let mut path = parent.path();
        path.push(segment);
        path
    }
}

/// As the API server writes a field.
impl fmt::Display for Trail<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Key(Self::Root, key) => f.write_str(key),
            Self::Key(parent, key) => write!(f, "{parent}.{key}"),
            Self::Entry(parent, key) => write!(f, "{parent}[{key}]"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
