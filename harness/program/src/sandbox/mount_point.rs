//! A folder that is made among the user's files only to be mounted on.
//!
//! Removing it would undo the mount in every sandbox that uses it, those of other runs included. So
//! each holds a shared lock on a marker in it, and the last one removes it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// It holds how many levels of folders were made.
pub(super) const MARKER: &str = ".crashloop-mount-point";
/// Another run may remove the folder just as we come to use it.
const TRIES_MAX: usize = 5;

#[derive(Debug)]
pub(crate) struct MountPoint {
    folder: PathBuf,
    marker: File,
}

impl MountPoint {
    /// Makes `folder` if it is absent. `None` if it is the user's own.
    pub fn take(folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.join(MARKER);
        for _ in 0..TRIES_MAX {
            let levels = folder.ancestors().take_while(|it| !it.exists()).count();
            if levels > 0 {
                fs::create_dir_all(folder)?;
                if let Ok(mut marker) = File::create_new(&path) {
                    write!(marker, "{levels}")?;
                }
            }
            match File::open(&path) {
                Ok(marker) => {
                    marker.lock_shared()?;
                    if path.exists() {
                        return Ok(Some(Self { folder: folder.to_owned(), marker }));
                    }
                }
                Err(_) if folder.is_dir() => return Ok(None),
                Err(_) => {}
            }
        }
        Err(io::ErrorKind::NotFound.into())
    }
}

impl Drop for MountPoint {
    fn drop(&mut self) {
        if self.marker.try_lock().is_ok() {
            let levels = io::read_to_string(&self.marker).ok().and_then(|it| it.parse().ok());
            let _ = fs::remove_file(self.folder.join(MARKER));
            // A folder that has anything in it by now stays.
            let _ = self.folder.ancestors().take(levels.unwrap_or(1)).try_for_each(fs::remove_dir);
        }
        // A fork may still hold a copy of the descriptor.
        let _ = self.marker.unlock();
    }
}
