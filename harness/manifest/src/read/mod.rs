//! Reads files, folders and standard input into documents, as kubectl does.

mod error;
mod json;
mod scalar;
mod text;
mod tree;
mod yaml;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

pub use error::{Problem, ReadError};
pub(crate) use scalar::stays_a_string;

const FILE_BYTES_MAX: usize = 64 << 20;
const NESTING_MAX: usize = 256;
const ALIAS_BYTES_MAX: usize = 64 << 20;

/// One document of a file, or one item of a `List`.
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

/// A document as a parser leaves it.
struct Parsed {
    value: Value,
    line: usize,
    /// Where each object in a list directly under the root starts: the items, if this is a `List`.
    item_lines: Vec<usize>,
}

/// Reads a file, standard input (`-`), or every `.yaml`, `.yml` and `.json` file under a folder.
pub fn read_path(path: impl AsRef<Path>) -> Result<Vec<Document>, ReadError> {
    let path = path.as_ref();
    if path == Path::new("-") {
        return read_from("standard input", io::stdin().lock());
    }
    let name = path.display().to_string();
    let failed = |error| ReadError::whole(&name, Problem::Io(error));
    let metadata = fs::metadata(path).map_err(failed)?;
    if !metadata.is_dir() {
        if metadata.len() > FILE_BYTES_MAX as u64 {
            return Err(ReadError::whole(&name, Problem::TooLarge));
        }
        return read_from(&name, File::open(path).map_err(failed)?);
    }
    let mut entries: Vec<_> = fs::read_dir(path).and_then(Iterator::collect).map_err(failed)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut documents = Vec::new();
    for entry in entries {
        // Hidden entries are editors' and archivers' litter. Links to folders could form a loop.
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let path = entry.path();
        let wanted = entry.file_type().map_err(failed)?.is_dir()
            || (has_manifest_extension(&path) && !path.is_dir());
        if wanted && !hidden {
            documents.extend(read_path(path)?);
        }
    }
    Ok(documents)
}

/// Reads YAML or JSON in UTF-8, or in UTF-16 with a byte order mark. `name` stands for the file.
pub fn read_bytes(name: &str, bytes: &[u8]) -> Result<Vec<Document>, ReadError> {
    if bytes.len() > FILE_BYTES_MAX {
        return Err(ReadError::whole(name, Problem::TooLarge));
    }
    let located = |(line, problem)| ReadError { file: name.into(), line: Some(line), problem };
    let text = text::decode(bytes).map_err(located)?;
    let mut documents = Vec::new();
    for Parsed { value, line, item_lines } in parse(&text).map_err(located)? {
        flatten(Document { value, file: name.into(), line }, &item_lines, &mut documents);
    }
    Ok(documents)
}

/// Reads YAML or JSON. `name` stands for the file.
pub fn read_str(name: &str, text: &str) -> Result<Vec<Document>, ReadError> {
    read_bytes(name, text.as_bytes())
}

fn read_from(name: &str, source: impl Read) -> Result<Vec<Document>, ReadError> {
    let mut bytes = Vec::new();
    match source.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes) {
        Ok(_) => read_bytes(name, &bytes),
        Err(error) => Err(ReadError::whole(name, Problem::Io(error))),
    }
}

fn has_manifest_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn parse(text: &str) -> Result<Vec<Parsed>, (usize, Problem)> {
    let parsed = if text.trim_start().starts_with(['{', '[']) {
        match json::parse(text) {
            // YAML's flow style starts the same way.
            Err(error @ (_, Problem::Syntax(_))) if !json::has_comment(text, error.0) => {
                yaml::parse(text).map_err(|other| match other {
                    (line, Problem::Syntax(_)) if line <= error.0 => error,
                    other => other,
                })
            }
            parsed => parsed,
        }
    } else {
        yaml::parse(text)
    };
    parsed.map_err(|(line, problem)| match problem {
        Problem::Syntax(_) => text::cause_near(text, line).unwrap_or((line, problem)),
        _ => (line, problem),
    })
}

fn flatten(mut document: Document, item_lines: &[usize], documents: &mut Vec<Document>) {
    let item_kind = document.kind().and_then(|kind| kind.strip_suffix("List")).map(String::from);
    let (item_kind, items) = match (item_kind, document.value.get_mut("items")) {
        (Some(kind), Some(Value::Array(items))) => (kind, std::mem::take(items)),
        (Some(_), Some(Value::Null)) => return,
        _ => return documents.extend((!document.value.is_null()).then_some(document)),
    };
    let lines_known = items.len() == item_lines.len();
    for (index, mut value) in items.into_iter().enumerate() {
        if let Some(item) = value.as_object_mut().filter(|_| !item_kind.is_empty()) {
            item.entry("kind").or_insert_with(|| item_kind.as_str().into());
            item.entry("apiVersion").or_insert_with(|| document.value["apiVersion"].clone());
        }
        let line = if lines_known { item_lines[index] } else { document.line };
        flatten(Document { value, file: document.file.clone(), line }, &[], documents);
    }
}
