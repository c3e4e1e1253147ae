//! A temporary folder that goes away however we end.

use crate::cleaner::Cleaner;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Once;

const PREFIX: &str = "crashloop-";
/// Locked while the folder is in use. It holds the folder's name, which a user's copy would not have.
const LOCK_FILE: &str = ".crashloop-lock";

#[derive(Debug)]
pub(crate) struct TemporaryFolder {
    path: PathBuf,
    lock: Option<File>,
    pub cleaner: Cleaner,
}

impl TemporaryFolder {
    pub fn new() -> io::Result<Self> {
        let mut names = tempfile::Builder::new();
        names.prefix(PREFIX).rand_bytes(10).disable_cleanup(true);
        let made = names.make(|path| {
            // The cleaner comes first, so that the folder is never without one.
            let doomed = path.to_owned();
            let cleaner = Cleaner::spawn(move || remove(&doomed))?;
            DirBuilder::new().mode(0o700).create(path)?;
            Ok(Self { path: path.to_owned(), lock: None, cleaner })
        });
        let mut folder = made?.into_file();
        // Without a lock the folder still works, but a later run will never treat it as abandoned.
        folder.lock = lock(&folder.path).ok();
        static SWEEP: Once = Once::new();
        SWEEP.call_once(|| drop(remove_abandoned_beside(&folder.path)));
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn name(folder: &Path) -> &[u8] {
    folder.file_name().unwrap_or_default().as_bytes()
}

fn lock(folder: &Path) -> io::Result<File> {
    let mut file = File::create_new(folder.join(LOCK_FILE))?;
    file.lock()?;
    file.write_all(name(folder))?;
    Ok(file)
}

/// Removes this user's folders whose cleaner was killed too, as when a whole container is.
fn remove_abandoned_beside(ours: &Path) -> io::Result<()> {
    let user = ours.metadata()?.uid();
    for entry in fs::read_dir(ours.parent().unwrap_or(ours))?.flatten() {
        let folder = entry.path();
        let lock_file = folder.join(LOCK_FILE);
        if name(&folder).starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user)
            && fs::read(&lock_file).is_ok_and(|content| content == name(&folder))
            && File::options().write(true).open(&lock_file).is_ok_and(|it| it.try_lock().is_ok())
        {
            remove(&folder);
        }
    }
    Ok(())
}

/// Removes read-only subfolders too, such as Go's module cache. It follows no symlink.
fn remove(folder: &Path) {
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| entry.path()));
        }
    }
    let _ = fs::remove_dir_all(folder);
}
