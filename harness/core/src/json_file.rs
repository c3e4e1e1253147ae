//! Reading back the JSON files that crashloop wrote, however they have been saved since.

use crate::text;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::io::Read;
use std::path::{Path, PathBuf};

const FILE_MIB_MAX: u64 = 64;
const NESTING_MAX: usize = 256;
/// A finding wraps a subject's input in a few levels of its own.
const NESTING_OWN: usize = 16;

/// Why a file is not a finding, or a report, that can be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", text::escape_path(path))]
pub struct FileError {
    path: PathBuf,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("cannot be read: {0}")]
    Unreadable(std::io::Error),
    #[error("is larger than the limit of {FILE_MIB_MAX} MiB")]
    TooLarge,
    #[error("is nested deeper than the limit of {NESTING_MAX} levels")]
    TooDeep,
    #[error("is not UTF-8 or UTF-16 text")]
    NotText,
    #[error("is empty")]
    Empty,
    #[error("is truncated: the JSON stops short at line {0}")]
    Truncated(usize),
    #[error("is not valid JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("is not a {noun}: it has no \"{field}\"")]
    Lacks { noun: &'static str, field: &'static str },
    #[error(
        "has format {found}, newer than the format {known} that this crashloop reads: upgrade it"
    )]
    Newer { found: u64, known: u64 },
    #[error("has format {0}, which no crashloop wrote")]
    UnknownFormat(String),
    #[error("was edited after it was written: its checksum does not match. Restore the original")]
    Edited,
    #[error("is not a whole {noun}: {cause}")]
    Malformed { noun: &'static str, cause: String },
}

impl Fault {
    pub fn at(self, path: &Path) -> FileError {
        FileError { path: path.to_owned(), fault: self }
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take((FILE_MIB_MAX << 20) + 1).read_to_end(&mut bytes))
        .map_err(|cause| Fault::Unreadable(cause).at(path))?;
    Ok(bytes)
}

/// The content of a file whose "format" is `known`.
pub(crate) fn parse(
    bytes: &[u8],
    path: &Path,
    noun: &'static str,
    known: u64,
) -> Result<Value, FileError> {
    let content = parse_json(bytes).map_err(|fault| fault.at(path))?;
    let fault = match content.get("format").map(|format| (format, format.as_u64())) {
        Some((_, Some(found))) if found == known => return Ok(content),
        Some((_, Some(found))) if found > known => Fault::Newer { found, known },
        Some((format, _)) => {
            Fault::UnknownFormat(text::escape_controls(&text::abridge(&format.to_string(), 40)))
        }
        None => Fault::Lacks { noun, field: "format" },
    };
    Err(fault.at(path))
}

pub(crate) fn typed<T: DeserializeOwned>(
    content: Value,
    path: &Path,
    noun: &'static str,
) -> Result<T, FileError> {
    serde_json::from_value(content).map_err(|cause| {
        Fault::Malformed { noun, cause: text::escape_controls(&cause.to_string()) }.at(path)
    })
}

fn parse_json(bytes: &[u8]) -> Result<Value, Fault> {
    if bytes.len() as u64 > FILE_MIB_MAX << 20 {
        return Err(Fault::TooLarge);
    }
    let json = text::decode(bytes).ok_or(Fault::NotText)?;
    if json.trim().is_empty() {
        return Err(Fault::Empty);
    }
    if nesting(&json) > NESTING_MAX + NESTING_OWN {
        return Err(Fault::TooDeep);
    }
    let mut reader = serde_json::Deserializer::from_str(&json);
    reader.disable_recursion_limit();
    let content: Result<Value, _> = serde::Deserialize::deserialize(&mut reader);
    content.and_then(|content| reader.end().map(|()| content)).map_err(|cause| {
        if cause.is_eof() { Fault::Truncated(cause.line()) } else { Fault::NotJson(cause) }
    })
}

fn nesting(json: &str) -> usize {
    let (mut depth, mut deepest, mut quoted, mut escaped) = (0usize, 0, false, false);
    for byte in json.bytes() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
