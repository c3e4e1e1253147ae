//! Files that the program sees at fixed paths, and that are not there outside its sandbox.
//!
//! An ordinary user cannot make a mount point in `/run` or `/etc`. So the deepest folder that does
//! exist is covered with a private one, which holds our files and a bind mount of each of its own.
//! New entries of a covered folder are lost, so among the user's files the mount point is made instead.

use super::mount_point::MARKER;
use super::{MountPoint, Sandbox};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

pub(crate) struct PrivateFiles {
    /// Where the private folders are made.
    home: PathBuf,
    /// Where the program runs.
    working_folder: PathBuf,
    mount_points: Vec<MountPoint>,
    /// The private folder that is to cover each real one.
    covers: BTreeMap<PathBuf, PathBuf>,
}

impl PrivateFiles {
    pub fn new(home: PathBuf, working_folder: PathBuf) -> Self {
        Self { home, working_folder, mount_points: Vec::new(), covers: BTreeMap::new() }
    }

    /// The folder to write to, so that the program finds the files in the absolute `folder`.
    pub fn folder(&mut self, folder: &Path) -> io::Result<PathBuf> {
        if self.is_among_the_user_s_files(folder) {
            // If it cannot be made, the program could not add anything beside it either.
            self.mount_points.extend(MountPoint::take(folder).ok().flatten());
        }
        let existing = folder.ancestors().find(|it| it.is_dir()).unwrap_or(Path::new("/"));
        let missing = folder.strip_prefix(existing).map_err(io::Error::other)?;
        if existing.canonicalize()? == self.working_folder && existing.parent().is_some() {
            return Err(io::Error::other("a sandbox cannot cover the program's working folder"));
        }
        let fresh = self.home.join(self.covers.len().to_string());
        let private = self.covers.entry(existing.canonicalize()?).or_insert(fresh).join(missing);
        fs::create_dir_all(&private)?;
        Ok(private)
    }

    /// Makes the program find `content` at the absolute `path`.
    pub fn write(&mut self, path: &Path, content: &[u8]) -> io::Result<()> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::ErrorKind::InvalidFilename.into());
        };
        fs::write(self.folder(folder)?.join(name), content)
    }

    /// Inner folders come first, so that their covers are carried along when an outer one is covered.
    /// The mounts last as long as what this returns.
    pub fn mount_in(self, sandbox: &Sandbox) -> io::Result<Vec<MountPoint>> {
        for (folder, private) in self.covers.iter().rev() {
            sandbox.cover(folder, private, &stand_ins(folder, private)?)?;
        }
        Ok(self.mount_points)
    }

    fn is_among_the_user_s_files(&self, folder: &Path) -> bool {
        let places = [self.working_folder.clone(), std::env::temp_dir(), "/tmp".into()];
        let mut places = places.into_iter().chain(std::env::home_dir());
        places.any(|place| place.parent().is_some() && folder.starts_with(place))
    }
}

/// Gives `private` a stand-in for each entry of `folder` that it does not replace. Returns those
/// that are to be mounted on.
fn stand_ins(folder: &Path, private: &Path) -> io::Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let stand_in = private.join(entry.file_name());
        if stand_in.exists() || entry.file_name() == MARKER {
            continue;
        }
        if let Ok(target) = fs::read_link(entry.path()) {
            symlink(target, stand_in)?;
            continue;
        }
        if entry.file_type()?.is_dir() {
            fs::create_dir(stand_in)?;
        } else {
            File::create(stand_in)?;
        }
        names.push(entry.file_name().into());
    }
    Ok(names)
}
