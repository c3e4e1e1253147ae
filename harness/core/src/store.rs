//! Writing files whole, or not at all, and leaving links, devices and pipes what they are.

use crate::text;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// As many as Linux follows.
const LINKS_MAX: usize = 40;

/// A file could not be written. Whatever was there before is untouched.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", text::escape_path(path))]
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
    fs::create_dir_all(folder)?;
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
pub(crate) fn probe(folder: &Path) -> Result<(), WriteError> {
    draft_in(folder, b"\n").map(drop).map_err(WriteError::at(folder))
}

pub(crate) fn write(path: &Path, content: &[u8]) -> Result<(), WriteError> {
    let written = replaceable(path).and_then(|file| match file {
        Some(file) => replace(&file, content),
        // Standard output may be a file, which holds what has been printed.
        None => File::options().append(true).open(path)?.write_all(content),
    });
    written.map_err(WriteError::at(path))
}

/// Removes the regular file that `path` leads to. A link to it stays, for the next write.
#[cfg(feature = "report")]
pub(crate) fn remove(path: &Path) -> Result<(), WriteError> {
    let removed = replaceable(path).and_then(|file| file.map_or(Ok(()), fs::remove_file));
    removed.map_err(WriteError::at(path))
}

/// The regular file, or the free name, that `path` leads to. `None` for a device, a pipe or an
/// open descriptor, such as `/dev/stdout`.
fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    for _ in 0..LINKS_MAX {
        let folder = fs::canonicalize(folder_of(&path)).unwrap_or_default();
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&path)?),
            Ok(found) if !found.is_file() => return Ok(None),
            _ => return Ok(Some(path)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    let draft = draft_in(folder_of(file), content)?;
    if let Ok(earlier) = fs::metadata(file) {
        fs::set_permissions(draft.path(), earlier.permissions())?;
    }
    draft.persist(file).map_err(|failure| failure.error)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// As [`write`], but a different file of that name is first copied to `NAME.earlier-N`.
pub(crate) fn write_keeping_earlier(path: &Path, content: &[u8]) -> Result<(), WriteError> {
    if path.is_file()
        && let Ok(earlier) = fs::read(path)
    {
        if earlier == content {
            return Ok(());
        }
        let names = (1..u64::MAX).map(|n| path.with_added_extension(format!("earlier-{n}")));
        for free in names.filter(|name| name.symlink_metadata().is_err()).take(1) {
            write(&free, &earlier)?;
        }
    }
    write(path, content)
}
