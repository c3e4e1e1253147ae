//! A finding as a file: versioned, and sealed so that an edit is noticed.

use crate::json_file::{self, Fault, FileError};
use crate::{Finding, WriteError, store};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

const FORMAT: u64 = 1;
const NOUN: &str = "finding";

#[derive(Serialize)]
struct File<'a> {
    format: u64,
    #[serde(flatten)]
    finding: &'a Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    checksum: Option<String>,
}

impl Finding {
    /// Reads a finding. How the file is encoded or laid out does not matter; what it says does.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::parse(&json_file::read(path.as_ref())?, path.as_ref())
    }

    /// Reads a finding from the bytes of its file. Errors name `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, FileError> {
        let lacks = |field| Fault::Lacks { noun: NOUN, field }.at(path);
        let mut content = json_file::parse(bytes, path, NOUN, FORMAT)?;
        content.get("case").ok_or_else(|| lacks("case"))?;
        let stated = content.as_object_mut().and_then(|fields| fields.remove("checksum"));
        if stated.ok_or_else(|| lacks("checksum"))? != checksum(&mut content) {
            return Err(Fault::Edited.at(path));
        }
        json_file::typed(content, path, NOUN)
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        let file = File { format: FORMAT, finding: self, checksum: Some(self.checksum()) };
        serde_json::to_string_pretty(&file).expect("a finding has only string keys") + "\n"
    }

    /// The name of its file.
    pub fn file_name(&self) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        self.id.chars().map(plain).collect::<String>() + ".json"
    }

    /// Writes it atomically into `folder`, and returns the path.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<PathBuf, WriteError> {
        let path = folder.as_ref().join(self.file_name());
        store::write_keeping_earlier(&path, self.to_json().as_bytes())?;
        Ok(path)
    }

    pub(crate) fn seal(&mut self) {
        self.id.clear();
        self.id = format!("{}-{}", self.check, &self.checksum()[..8]);
    }

    fn checksum(&self) -> String {
        let file = File { format: FORMAT, finding: self, checksum: None };
        checksum(&mut serde_json::to_value(file).expect("a finding has only string keys"))
    }
}

fn checksum(content: &mut Value) -> String {
    content.sort_all_objects();
    Sha256::digest(content.to_string()).iter().map(|byte| format!("{byte:02x}")).collect()
}
