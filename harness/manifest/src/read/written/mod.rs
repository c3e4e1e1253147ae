//! Documents that never pass through kubectl, such as MQTT payloads: they are sent as written.

mod edit;
mod json;
mod value;
mod yaml;

use std::path::Path;

use super::tree::Node;
use super::{Parsed, Problem, ReadError, Rules, parse_bytes, read_each};
pub use json::json_members;
pub use value::Written;

/// One document of a file, as written.
#[derive(Clone, Debug)]
pub struct WrittenDocument {
    /// Its content, which is never null.
    pub value: Written,
    file: String,
    line: usize,
}

impl WrittenDocument {
    /// Reads the same files as [`read_path`](crate::read_path).
    pub fn read_path(path: &Path) -> Result<Vec<Self>, ReadError> {
        read_each(path, Self::read_bytes)
    }

    /// Reads the same encodings as [`read_bytes`](crate::read_bytes).
    pub fn read_bytes(name: &str, bytes: &[u8]) -> Result<Vec<Self>, ReadError> {
        let parsed = parse_bytes::<Written>(name, bytes)?.into_iter();
        let filled = parsed.filter(|it| !it.value.is_null());
        Ok(filled.map(|it| Self { value: it.value, file: name.into(), line: it.line }).collect())
    }

    /// Its items, if it is a list or has `kind: List`.
    pub fn items(&self) -> Option<&[Written]> {
        let is_wrapped = self.value.get("kind").and_then(Written::text) == Some("List");
        match if is_wrapped { self.value.get("items")? } else { &self.value } {
            Written::List(items) => Some(items),
            _ => None,
        }
    }

    /// `file:line` of a map in it, for messages. Any other `part` gets the document's line.
    pub fn place_of(&self, part: &Written) -> String {
        match part {
            Written::Map { line: Some(line), .. } => format!("{}:{line}", self.file),
            _ => format!("{}:{}", self.file, self.line),
        }
    }
}

impl Rules for Written {
    fn json(text: &str) -> Result<Vec<Parsed<Self>>, (usize, Problem)> {
        json::parse(text)
    }

    fn scalar(text: &str, plain: bool, tag: Option<&str>) -> Result<Self, String> {
        yaml::scalar(text, plain, tag)
    }

    fn key(self) -> Result<String, &'static str> {
        match self {
            Self::Scalar { text, .. } => Ok(text),
            _ => Err("a key is !!binary, which JSON cannot hold"),
        }
    }

    fn expand(node: Node<Self>) -> Self {
        yaml::expand(node)
    }
}
