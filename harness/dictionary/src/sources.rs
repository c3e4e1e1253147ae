//! Reads a script and the source files beside and below it. Data and settings are never read,
//! since they may hold secrets.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::script::Source;
use crate::shape::among;

const FILES_MAX: usize = 400;
const FILE_BYTES_MAX: u64 = 512 << 10;
const BYTES_MAX: usize = 4 << 20;
const ENTRIES_MAX: usize = 5000;
const DEPTH_MAX: usize = 6;

/// The extensions of each language.
const LANGUAGES: [&str; 5] = ["py", "cjs js mjs ts", "go", "rb", "bash sh"];
const SKIPPED_FOLDERS: &str = "__pycache__ __tests__ dist-packages e2e hack node_modules \
    site-packages target test testdata tests third_party vendor venv";
/// Files of code that hold settings, or tests.
const SKIPPED_FILES: &str = "conftest credentials local_settings secrets settings test tests";
const SKIPPED_MARKS: [&str; 8] =
    ["_test.", ".test.", ".spec.", ".min.", ".config.", ".d.ts", ".pb.", "zz_generated"];

/// The extensions of the language that `path` is written in.
pub(crate) fn language(path: &Path) -> Option<&'static str> {
    let extension = path.extension()?.to_str()?;
    LANGUAGES.into_iter().find(|extensions| among(extensions, extension))
}

/// The first `bytes_max` bytes of a regular file. Opening a pipe could block.
pub(crate) fn read(path: &Path, bytes_max: u64) -> Option<Vec<u8>> {
    let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len().min(bytes_max);
    let mut bytes = Vec::with_capacity(usize::try_from(size).ok()?);
    File::open(path).ok()?.take(size).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[derive(Default)]
pub(crate) struct Sources {
    pub(crate) all: Vec<Source>,
    bytes: usize,
}

impl Sources {
    pub(crate) fn add_file(&mut self, path: &Path, is_named: bool) {
        if let Some(known) = self.all.iter_mut().find(|source| source.path == path) {
            known.is_named |= is_named;
        } else if self.all.len() < FILES_MAX
            && self.bytes < BYTES_MAX
            && let Some(bytes) = read(path, FILE_BYTES_MAX)
        {
            self.bytes += bytes.len();
            let text = String::from_utf8_lossy(&bytes).into_owned();
            self.all.push(Source { path: path.into(), text, is_named });
        }
    }

    /// Adds the files in and below `folder` that have one of `extensions`, the nearest first.
    pub(crate) fn add_folder(&mut self, folder: &Path, extensions: &str, is_named: bool) {
        let files_first =
            |entry: &DirEntry| (entry.file_type().is_dir(), entry.file_name().to_owned());
        let walk = WalkDir::new(folder).max_depth(DEPTH_MAX).sort_by_key(files_first).into_iter();
        let entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry));
        for entry in entries.take(ENTRIES_MAX).flatten() {
            if entry.file_type().is_file() && language(entry.path()) == Some(extensions) {
                self.add_file(entry.path(), is_named);
            }
        }
    }
}

fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    if entry.file_type().is_dir() {
        let is_environment = entry.path().join("pyvenv.cfg").exists();
        return name.starts_with('.') || among(SKIPPED_FOLDERS, &name) || is_environment;
    }
    name.starts_with('.')
        || name.starts_with("test_")
        || among(SKIPPED_FILES, name.split('.').next().unwrap_or_default())
        || SKIPPED_MARKS.iter().any(|mark| name.contains(mark))
}
