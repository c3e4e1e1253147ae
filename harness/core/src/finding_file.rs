//! A finding as a file: versioned, and sealed so that an edit is noticed.

use crate::{Finding, WriteError, store, text};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::io::Read;
use std::path::{Path, PathBuf};

const FORMAT: u64 = 1;
const FILE_MIB_MAX: u64 = 64;
const NESTING_MAX: usize = 256;
/// A finding wraps a subject's input in a few levels of its own.
const NESTING_OWN: usize = 16;

/// Why a file is not a finding that can be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", text::inert(&path.to_string_lossy()))]
pub struct FindingError {
    path: PathBuf,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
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
    #[error("is not a finding: it has no \"{0}\"")]
    NotFinding(&'static str),
    #[error("has format {0}, newer than the format {FORMAT} that this crashloop reads: upgrade it")]
    Newer(u64),
    #[error("has format {0}, which no crashloop wrote")]
    UnknownFormat(String),
    #[error("was edited after it was written: its checksum does not match. Restore the original")]
    Edited,
    #[error("is not a whole finding: {0}")]
    Malformed(String),
}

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
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FindingError> {
        let path = path.as_ref();
        let read = || {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take((FILE_MIB_MAX << 20) + 1).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let bytes = read().map_err(|cause| FindingError {
            path: path.to_owned(),
            fault: Fault::Unreadable(cause),
        })?;
        Self::parse(&bytes, path)
    }

    /// Reads a finding from the bytes of its file. Errors name `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, FindingError> {
        parse(bytes).map_err(|fault| FindingError { path: path.to_owned(), fault })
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

fn parse(bytes: &[u8]) -> Result<Finding, Fault> {
    let mut content = parse_json(bytes)?;
    let fields = content.as_object_mut().ok_or(Fault::NotFinding("format"))?;
    let format = fields.get("format").ok_or(Fault::NotFinding("format"))?;
    match format.as_u64() {
        Some(FORMAT) => {}
        Some(newer) if newer > FORMAT => return Err(Fault::Newer(newer)),
        _ => {
            return Err(Fault::UnknownFormat(text::inert(&text::abridge(&format.to_string(), 40))));
        }
    }
    if !fields.contains_key("case") {
        return Err(Fault::NotFinding("case"));
    }
    let stated = fields.remove("checksum").ok_or(Fault::NotFinding("checksum"))?;
    if stated != checksum(&mut content) {
        return Err(Fault::Edited);
    }
    serde_json::from_value(content)
        .map_err(|cause| Fault::Malformed(text::inert(&cause.to_string())))
}

fn parse_json(bytes: &[u8]) -> Result<Value, Fault> {
    if bytes.len() as u64 > FILE_MIB_MAX << 20 {
        return Err(Fault::TooLarge);
    }
    let json = decode(bytes).ok_or(Fault::NotText)?;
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

/// A character cut in half at the end is dropped, so that the file is reported as truncated.
fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(json) => Some(json.to_owned()),
            Err(cut) if cut.error_len().is_none() => {
                String::from_utf8(rest[..cut.valid_up_to()].to_vec()).ok()
            }
            Err(_) => None,
        },
    }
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
