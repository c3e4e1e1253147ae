//! One of the three names in the folder.
//!
//! Two rules keep the user's files safe, whoever writes when: no rename replaces a file, and a file
//! is deleted only if it has, byte for byte, what we wrote.

use crashloop_core::text::escape_path;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Which file gets the name when someone has written over ours. The other is kept beside it.
#[derive(Clone, Copy)]
pub(super) enum Winner {
    /// At the end of a run, when the writer was most likely the program.
    Original,
    /// After a killed run, when it may well have been the user.
    Newer,
}

pub(super) struct Slot {
    pub file: PathBuf,
    /// Where the user's file waits. It is in the same folder, so a relative symlink stays valid.
    pub original: PathBuf,
    /// The recorded copy of our file.
    pub ours: PathBuf,
}

impl Slot {
    pub fn new(file: PathBuf, ours: PathBuf) -> Self {
        Self { original: file.with_added_extension("before-crashloop"), file, ours }
    }

    pub fn install(&self) -> io::Result<()> {
        let draft = self.ours.with_added_extension("draft");
        fs::copy(&self.ours, &draft)?;
        if exists(&self.file) {
            rename_to_new(&self.file, &self.original)?;
        }
        rename_to_new(&draft, &self.file)
    }

    /// `remembered` is what the user's file held.
    pub fn undo(
        &self,
        remembered: Option<&Content>,
        winner: Winner,
        warn: &mut impl FnMut(String),
    ) -> io::Result<()> {
        self.remove_ours()?;
        if let Some(content) = remembered
            && !exists(&self.original)
            && Content::of(&self.file).as_ref() != remembered
        {
            content.write_new(&self.original)?;
        }
        if !exists(&self.original) {
            return Ok(());
        }
        match rename_to_new(&self.original, &self.file) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            result => return result,
        }
        let file = escape_path(&self.file);
        match winner {
            Winner::Original => {
                let kept = escape_path(&self.keep(&self.file, "rewritten")?);
                rename_to_new(&self.original, &self.file)?;
                warn(format!("{file} was rewritten during the run: that version is now {kept}"));
            }
            Winner::Newer => {
                let kept = escape_path(&self.keep(&self.original, "earlier")?);
                warn(format!("{file} is newer than the one a killed run set aside, now {kept}"));
            }
        }
        Ok(())
    }

    fn remove_ours(&self) -> io::Result<()> {
        // It is compared again under a name that nobody else writes to.
        let withdrawn = self.ours.with_added_extension("withdrawn");
        if self.is_ours(&self.file) {
            rename_to_new(&self.file, &withdrawn)?;
        }
        if self.is_ours(&withdrawn) {
            fs::remove_file(&withdrawn)?;
        } else if exists(&withdrawn) && rename_to_new(&withdrawn, &self.file).is_err() {
            self.keep(&withdrawn, "rewritten")?;
        }
        Ok(())
    }

    fn is_ours(&self, path: &Path) -> bool {
        match (Content::of(path), fs::read(&self.ours)) {
            (Some(Content::File(bytes, _)), Ok(ours)) => !ours.is_empty() && bytes == ours,
            _ => false,
        }
    }

    /// Renames `path` to the first free `NAME.label-N`.
    fn keep(&self, path: &Path, label: &str) -> io::Result<PathBuf> {
        let mut names =
            (1..u64::MAX).map(|n| self.file.with_added_extension(format!("{label}-{n}")));
        let free = names.find(|name| !exists(name)).ok_or(io::ErrorKind::AlreadyExists)?;
        rename_to_new(path, &free)?;
        Ok(free)
    }
}

/// What a name holds. A symlink is never followed.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Content {
    File(Vec<u8>, Permissions),
    Symlink(PathBuf),
}

impl Content {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        if metadata.is_file() {
            Some(Self::File(fs::read(path).ok()?, metadata.permissions()))
        } else {
            fs::read_link(path).ok().map(Self::Symlink)
        }
    }

    fn write_new(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match self {
            Self::File(bytes, permissions) => {
                let mut options = fs::File::options();
                options.write(true).create_new(true).mode(permissions.mode());
                options.open(path)?.write_all(bytes)
            }
            Self::Symlink(target) => symlink(target, path),
        }
    }
}

/// It may be a private key.
impl std::fmt::Debug for Content {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Content").finish_non_exhaustive()
    }
}

/// True of a dangling symlink too.
pub(super) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Fails if `to` exists, where `fs::rename` would replace it.
fn rename_to_new(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = TempPath::try_from_path(from)?;
    from.disable_cleanup(true);
    from.persist_noclobber(to).map_err(|failure| failure.error)
}
