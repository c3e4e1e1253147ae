//! Writing files whole, or not at all.

use crate::text;
use std::fs::File;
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
fn draft_in(folder: &Path, content: &[u8]) -> io::Result<NamedTempFile<()>> {
    if folder.exists() && !folder.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    std::fs::create_dir_all(folder)?;
    let mut drafts = tempfile::Builder::new();
    drafts.prefix(".draft-");
    #[cfg(target_os = "linux")]
    if let Ok(draft) = drafts.make_in(folder, |path| name_once_whole(folder, path, content)) {
        return Ok(draft);
    }
    // A temporary file is private by default, but a report is for whoever the umask allows.
    let (mut file, path) = drafts.make_in(folder, |path| File::create_new(path))?.into_parts();
    fill(&mut file, content)?;
    Ok(NamedTempFile::from_parts((), path))
}

/// A file with no name vanishes with its process, so a kill leaves no half of a draft either.
#[cfg(target_os = "linux")]
fn name_once_whole(folder: &Path, path: &Path, content: &[u8]) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
    use std::os::fd::AsRawFd;
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let mut file = File::from(open(folder, flags, Mode::from_raw_mode(0o666))?);
    fill(&mut file, content)?;
    let nameless = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(CWD, nameless, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

fn fill(file: &mut File, content: &[u8]) -> io::Result<()> {
    file.write_all(content)?;
    file.sync_data()
}

/// Fails unless files can be made in `folder`.
#[cfg(feature = "report")]
pub(crate) fn probe(folder: &Path) -> Result<(), WriteError> {
    draft_in(folder, b"\n").map(drop).map_err(WriteError::at(folder))
}

pub(crate) fn write(path: &Path, content: &[u8]) -> Result<(), WriteError> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    draft_in(folder.unwrap_or(Path::new(".")), content)
        .and_then(|draft| draft.persist(path).map_err(|failure| failure.error))
        .map_err(WriteError::at(path))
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
