//! Swapping our three files into a folder and out again, in steps that a kill may cut anywhere.

use super::leftovers;
use super::slot::{Content, Slot, Winner, exists};
use crate::net::Certificates;
use std::path::{Path, PathBuf};
use std::{fs, io};

const NAMES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];
/// A subfolder with a copy of each file of ours, by which a later run knows them.
const RECORD: &str = ".crashloop-certificates";
/// A file in the record that holds [`Swap::levels_made`].
const LEVELS_MADE: &str = "levels-made";

#[derive(Clone, Debug)]
pub(super) struct Swap {
    folder: PathBuf,
    /// How many folders at the end of the path exist only for us.
    levels_made: usize,
    /// The user's files, in case the program empties the folder.
    originals: [Option<Content>; 3],
}

impl Swap {
    pub fn new(folder: &Path) -> Self {
        let levels_made = levels_missing(folder);
        Self { folder: folder.to_owned(), levels_made, originals: Default::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn make_folder(&mut self) -> io::Result<()> {
        self.levels_made = self.levels_made.max(levels_missing(&self.folder));
        if self.folder.is_file() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        fs::create_dir_all(&self.folder)
    }

    /// Undoes what a killed run has left, and reads the user's files.
    pub fn recover(&mut self, warn: &mut impl FnMut(String)) -> io::Result<()> {
        let recorded = fs::read_to_string(self.record().join(LEVELS_MADE)).unwrap_or_default();
        self.levels_made = self.levels_made.max(recorded.parse().unwrap_or(0));
        self.undo(Winner::Newer, warn)?;
        self.originals = self.slots().map(|slot| Content::of(&slot.file));
        Ok(())
    }

    pub fn install(&self, certificates: &Certificates) -> io::Result<()> {
        certificates.write_to(&self.record())?;
        fs::write(self.record().join(LEVELS_MADE), self.levels_made.to_string())?;
        self.slots().iter().try_for_each(Slot::install)
    }

    /// Undoes the swap, and removes the folders that we made, unless something else is in them.
    pub fn finish(&self, winner: Winner, warn: &mut impl FnMut(String)) -> io::Result<()> {
        self.undo(winner, warn)?;
        if let Ok(folder) = self.folder.canonicalize() {
            let _ = folder.ancestors().take(self.levels_made).try_for_each(fs::remove_dir);
        }
        Ok(())
    }

    fn undo(&self, winner: Winner, warn: &mut impl FnMut(String)) -> io::Result<()> {
        let slots = self.slots();
        let record = self.record();
        if !exists(&record) {
            leftovers::record(&slots, &record)?;
        }
        let mut result = Ok(());
        for (slot, original) in slots.iter().zip(&self.originals) {
            // One file's failure does not hold back the others.
            result = result.and(slot.undo(original.as_ref(), winner, warn));
        }
        result?;
        if exists(&record) { fs::remove_dir_all(record) } else { Ok(()) }
    }

    fn record(&self) -> PathBuf {
        self.folder.join(RECORD)
    }

    fn slots(&self) -> [Slot; 3] {
        NAMES.map(|name| Slot::new(self.folder.join(name), self.record().join(name)))
    }
}

fn levels_missing(folder: &Path) -> usize {
    folder.ancestors().take_while(|it| !exists(it)).count()
}
