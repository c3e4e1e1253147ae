//! `--cert-dir`: our certificates in a folder of the user's, for one run at a time.
//!
//! We put the user's files back when we are done. If we are killed, a cleaner does. If that is
//! killed too, the next run on the folder does, from what the swap has recorded there.

mod leftovers;
mod slot;
mod swap;

use crate::LaunchError;
use crate::cleaner::Cleaner;
use crate::net::Certificates;
use crashloop_core::text;
use slot::Winner;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};
use swap::Swap;

/// Long enough for a run that has just been killed to be cleaned up after.
const LOCK_WAIT_MAX: Duration = Duration::from_secs(3);
const LOCK_POLL: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub(crate) struct CertDir {
    swap: Swap,
    pub cleaner: Cleaner,
    _lock: File,
}

impl CertDir {
    /// `folder` is absolute, and is made if need be.
    pub fn take(folder: &Path, certificates: &Certificates) -> Result<Self, LaunchError> {
        let failed = |doing| LaunchError::file(doing, folder);
        let mut swap = Swap::new(folder);
        // This cleaner covers the time until the originals have been read.
        let first_cleaner = cleaner(&swap).map_err(failed("start a cleaner for"))?;
        let lock = lock(&mut swap).map_err(failed("use --cert-dir"))?;
        let lock = lock.ok_or_else(|| LaunchError::CertDirInUse(folder.to_owned()))?;
        swap.recover(&mut warn).map_err(failed("put back the files of an earlier run in"))?;
        let cleaner = cleaner(&swap).map_err(failed("start a cleaner for"))?;
        let taken = Self { swap, cleaner, _lock: lock };
        drop(first_cleaner);
        taken.swap.install(certificates).map_err(failed("put certificates in"))?;
        Ok(taken)
    }
}

impl Drop for CertDir {
    fn drop(&mut self) {
        if let Err(cause) = self.swap.finish(Winner::Original, &mut warn) {
            let folder = text::escape_path(self.swap.folder());
            warn(format!("cannot put back *.before-crashloop in {folder}: {cause}"));
        }
    }
}

fn cleaner(swap: &Swap) -> io::Result<Cleaner> {
    let swap = swap.clone();
    Cleaner::spawn(move || {
        let mut swap = swap.clone();
        // A run that has taken the lock since has done the job.
        if let Ok(Some(_lock)) = lock(&mut swap) {
            let _ = swap.finish(Winner::Newer, &mut drop);
        }
    })
}

/// Locks the folder itself, which leaves no file behind. `None` if another run keeps the lock.
fn lock(swap: &mut Swap) -> io::Result<Option<File>> {
    let started = Instant::now();
    while started.elapsed() < LOCK_WAIT_MAX {
        swap.make_folder()?;
        match try_lock(swap.folder()) {
            Ok(Some(lock)) => return Ok(Some(lock)),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
            _ => thread::sleep(LOCK_POLL),
        }
    }
    Ok(None)
}

fn try_lock(folder: &Path) -> io::Result<Option<File>> {
    let lock = File::open(folder)?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(cause)) => return Err(cause),
    }
    // The run before may have removed the folder that we opened.
    let is_current = lock.metadata()?.ino() == fs::metadata(folder)?.ino();
    Ok(is_current.then_some(lock))
}

fn warn(warning: String) {
    let _ = writeln!(io::stderr(), "warning: {warning}");
}
