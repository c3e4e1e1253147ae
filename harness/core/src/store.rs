//! Writing files whole, or not at all.

use crate::text;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// A file could not be written. Whatever was there before is untouched.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", text::inert_path(path))]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

impl WriteError {
    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self { path: path.to_owned(), cause }
    }
}

/// Creates `folder` if need be, and a file in it that goes away unless it is persisted.
fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    if folder.exists() && !folder.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    std::fs::create_dir_all(folder)?;
    // A temporary file is private by default, but a report is for whoever the umask allows.
    let create = |path: &Path| std::fs::File::create_new(path);
    tempfile::Builder::new().prefix(".draft-").make_in(folder, create)
}

/// Fails unless files can be made in `folder`.
#[cfg(feature = "report")]
pub(crate) fn probe(folder: &Path) -> Result<(), WriteError> {
    draft_in(folder).map(drop).map_err(WriteError::at(folder))
}

pub(crate) fn write(path: &Path, content: &[u8]) -> Result<(), WriteError> {
    let write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut draft = draft_in(folder.unwrap_or(Path::new(".")))?;
        draft.as_file_mut().write_all(content)?;
        draft.as_file().sync_data()?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(WriteError::at(path))
}

/// As [`write`], but a different file of that name is first copied to `NAME.earlier-N`.
pub(crate) fn write_keeping_earlier(path: &Path, content: &[u8]) -> Result<(), WriteError> {
    match std::fs::read(path) {
        Ok(earlier) if earlier == content => return Ok(()),
        Ok(earlier) => {
            let names = (1..u64::MAX).map(|n| path.with_added_extension(format!("earlier-{n}")));
            for free in names.filter(|name| !name.exists()).take(1) {
                write(&free, &earlier)?;
            }
        }
        Err(_) => {}
    }
    write(path, content)
}
