//! Which files of a folder are read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Problem, ReadError};

/// What was found under a folder, at any depth.
#[derive(Default)]
pub(super) struct Listing {
    /// In order, each once, however many links lead to it.
    pub files: Vec<PathBuf>,
    /// Links that lead nowhere, and may have been meant for a folder.
    pub broken_links: Vec<PathBuf>,
    /// The folder that was named, with its links resolved.
    root: PathBuf,
    seen: BTreeSet<PathBuf>,
}

impl Listing {
    pub fn of(folder: &Path) -> Result<Self, ReadError> {
        let root = fs::canonicalize(folder).map_err(failed(folder))?;
        let mut listing = Self { root: root.clone(), ..Self::default() };
        listing.walk(folder, &root)?;
        Ok(listing)
    }

    /// `real` is `folder` with its links resolved.
    fn walk(&mut self, folder: &Path, real: &Path) -> Result<(), ReadError> {
        let mut entries: Vec<_> =
            fs::read_dir(folder).and_then(Iterator::collect).map_err(failed(folder))?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            if is_hidden(entry.file_name().as_ref()) {
                continue;
            }
            let target = match fs::canonicalize(&path) {
                Ok(target) => target,
                Err(error) if has_manifest_extension(&path) => return Err(failed(&path)(error)),
                Err(_) => {
                    if path.is_symlink() {
                        self.broken_links.push(path);
                    }
                    continue;
                }
            };
            let is_folder = target.is_dir();
            if !is_folder && !has_manifest_extension(&path) {
                continue;
            }
            let is_loop = real.starts_with(&target) || self.root.starts_with(&target);
            // A kustomization names its patches by their own paths, so those are preferred.
            let is_second_name = path.is_symlink() && self.has_own_path(&target);
            if is_loop || is_second_name || !self.seen.insert(target.clone()) {
                continue;
            }
            if is_folder {
                self.walk(&path, &target)?;
            } else {
                self.files.push(path);
            }
        }
        Ok(())
    }

    /// Whether the walk comes to `target` without following a link.
    fn has_own_path(&self, target: &Path) -> bool {
        let Ok(relative) = target.strip_prefix(&self.root) else { return false };
        !is_hidden(relative) && (target.is_dir() || has_manifest_extension(target))
    }
}

/// Hidden entries are left by editors and archivers, or are the `..data` of a mounted ConfigMap.
fn is_hidden(relative: &Path) -> bool {
    relative.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn has_manifest_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub(super) fn failed(path: &Path) -> impl Fn(io::Error) -> ReadError {
    move |error| {
        let error = match fs::read_link(path) {
            Ok(target) => {
                io::Error::new(error.kind(), format!("a link to {}: {error}", target.display()))
            }
            Err(_) => error,
        };
        ReadError::whole(&path.display().to_string(), Problem::Io(error))
    }
}
