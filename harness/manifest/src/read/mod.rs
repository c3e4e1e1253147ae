//! Reads files, folders and standard input into documents: as kubectl does, or as written.

mod document;
mod error;
mod folder;
mod json;
mod kubectl;
mod limits;
mod lines;
mod parsed;
mod scalar;
mod text;
mod tree;
mod written;
mod yaml;

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crashloop_core::text::escape_path;

pub use document::Document;
pub use error::{Problem, ReadError};
use folder::{Listing, failed};
use limits::FILE_BYTES_MAX;
pub(crate) use lines::field_lines;
use parsed::{Parsed, Rules};
pub(crate) use scalar::stays_a_string;
pub use written::{Written, WrittenDocument, json_members};

/// Reads a file, standard input (`-`), or every `.yaml`, `.yml` and `.json` file under a folder.
pub fn read_path(path: impl AsRef<Path>) -> Result<Vec<Document>, ReadError> {
    read_each(path.as_ref(), read_bytes)
}

/// Reads YAML or JSON in UTF-8, or in UTF-16 with a byte order mark. `name` stands for the file.
pub fn read_bytes(name: &str, bytes: &[u8]) -> Result<Vec<Document>, ReadError> {
    let mut documents = Vec::new();
    for Parsed { value, line, item_lines } in parse_bytes(name, bytes)? {
        kubectl::flatten(Document { value, file: name.into(), line }, &item_lines, &mut documents);
    }
    Ok(documents)
}

/// Reads YAML or JSON. `name` stands for the file.
pub fn read_str(name: &str, text: &str) -> Result<Vec<Document>, ReadError> {
    read_bytes(name, text.as_bytes())
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark. `name` stands for the file.
pub fn decode_text<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, ReadError> {
    text::decode(bytes).map_err(located(name))
}

fn located(name: &str) -> impl Fn((usize, Problem)) -> ReadError {
    move |(line, problem)| ReadError { file: name.into(), line: Some(line), problem }
}

/// A note for each link under `path` that leads nowhere, and so is not read.
pub fn broken_link_notes(path: &Path) -> Vec<String> {
    let links = Listing::of(path).map(|listing| listing.broken_links).unwrap_or_default();
    let note = |link: &PathBuf| format!("skipped {}: the link leads nowhere", escape_path(link));
    links.iter().map(note).collect()
}

/// What `read` makes of the name and the bytes of each file.
pub fn read_each<T>(
    path: &Path,
    mut read: impl FnMut(&str, &[u8]) -> Result<Vec<T>, ReadError>,
) -> Result<Vec<T>, ReadError> {
    if path == Path::new("-") {
        return read_from("standard input", io::stdin().lock(), read);
    }
    let files = if path.is_dir() { Listing::of(path)?.files } else { vec![path.to_owned()] };
    let mut documents = Vec::new();
    for file in files {
        let name = file.display().to_string();
        if fs::metadata(&file).map_err(failed(&file))?.len() > FILE_BYTES_MAX as u64 {
            return Err(ReadError::whole(&name, Problem::TooLarge));
        }
        documents.extend(read_from(&name, File::open(&file).map_err(failed(&file))?, &mut read)?);
    }
    Ok(documents)
}

fn read_from<T>(
    name: &str,
    source: impl Read,
    read: impl FnOnce(&str, &[u8]) -> Result<Vec<T>, ReadError>,
) -> Result<Vec<T>, ReadError> {
    let mut bytes = Vec::new();
    match source.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut bytes) {
        Ok(_) => read(name, &bytes),
        Err(error) => Err(ReadError::whole(name, Problem::Io(error))),
    }
}

fn parse_bytes<T: Rules>(name: &str, bytes: &[u8]) -> Result<Vec<Parsed<T>>, ReadError> {
    if bytes.len() > FILE_BYTES_MAX {
        return Err(ReadError::whole(name, Problem::TooLarge));
    }
    parse(&decode_text(name, bytes)?).map_err(located(name))
}

fn parse<T: Rules>(text: &str) -> Result<Vec<Parsed<T>>, (usize, Problem)> {
    if json::is_under_comment(text) {
        let line = text.lines().take_while(|line| line.trim().is_empty()).count() + 1;
        return Err((line, Problem::Syntax(text::NO_COMMENTS.into())));
    }
    let parsed = if text.trim_start().starts_with(['{', '[']) {
        match T::json(text) {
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
