//! A document, and where it came from.

use serde_json::Value;

/// One document of a file, or one item of a `List` or of an array of objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// Its content, which is never null, but need not be a Kubernetes object.
    pub value: Value,
    /// The file that held it.
    pub file: String,
    /// The line on which it starts, from 1.
    pub line: usize,
}

impl Document {
    /// Its `apiVersion`.
    pub fn api_version(&self) -> Option<&str> {
        self.value["apiVersion"].as_str()
    }

    /// Its `kind`.
    pub fn kind(&self) -> Option<&str> {
        self.value["kind"].as_str()
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> Option<&str> {
        self.value["metadata"]["name"].as_str()
    }

    /// `file:line`, for messages.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}
