//! Reading one process's counters, and telling which blocks have run since the last read.

use super::layout::{Layout, Owner, Word};
use super::process::Process;
use super::{exit_file, scatter};
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// Most words have not changed, so they are compared in pieces.
const PIECE_WORDS: usize = 32;
/// Under `-covermode=set`, a block stores 1 in its counter. We then store this, to see when it runs
/// again. Go's tools take any number but 0 as "has run", so the program's own files stay true.
const SEEN: Word = 2u32.to_ne_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    All,
    /// At least the main module's functions that are known to have run.
    Own,
}

#[derive(Debug)]
pub(super) struct Counters {
    process: Process,
    /// What the memory held after the last read.
    before: Vec<Word>,
    now: Vec<Word>,
    has_ended: bool,
    is_writable: bool,
    /// Whether it has been given a case. One call for all writes is four times as fast, but goes by
    /// the process's id, so it must not meet a launcher that is about to run another program.
    pub is_serving: bool,
}

impl Counters {
    pub fn new(process: Process) -> Self {
        let zeros = vec![[0; 4]; process.words];
        Self {
            process,
            before: zeros.clone(),
            now: zeros,
            has_ended: false,
            is_writable: true,
            is_serving: false,
        }
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// The blocks that have run since the last read.
    pub fn read(&mut self, extent: Extent, layout: &mut Layout) -> Vec<u32> {
        let own = layout.own_words.clone().filter(|_| extent == Extent::Own);
        let mut changed = Vec::new();
        for range in own.unwrap_or_else(|| std::iter::once(0..self.now.len()).collect()) {
            let now = &mut self.now[range.clone()];
            self.has_ended = self.has_ended || !fetch(&self.process, range.start, now);
            if self.has_ended {
                break;
            }
            self.compare(range, &mut changed);
        }
        if extent == Extent::All || layout.own_words.is_none() {
            self.learn(&changed, layout);
        }
        let (mut ran, mut to_mark) = (Vec::new(), Vec::new());
        for index in changed {
            let (word, is_set_mode) = (self.now[index], layout.code.is_set_mode);
            match layout.owners[index] {
                // It stays changed, until its function has been learnt.
                Owner::Unknown => continue,
                // A program can clear its own counters.
                Owner::Block(block) if word != [0; 4] => {
                    ran.push(block);
                    to_mark
                        .extend((is_set_mode && block < layout.code.own_blocks).then_some(index));
                }
                Owner::Block(_) | Owner::Nobody => {}
            }
            self.before[index] = word;
        }
        if !self.has_ended {
            self.mark(&to_mark);
        }
        ran
    }

    /// The blocks that ran after the last read, by the `file` that the process wrote as it exited.
    pub fn ran_before_exit(&self, file: &[u8], layout: &Layout) -> Vec<u32> {
        let mut counts = exit_file::counts(file, &layout.code).unwrap_or_default();
        if !counts.is_empty() {
            let mut before = vec![0; layout.code.blocks as usize];
            for (owner, word) in layout.owners.iter().zip(&self.before) {
                if let Owner::Block(block) = owner {
                    before[*block as usize] = u32::from_ne_bytes(*word);
                }
            }
            counts.retain(|(block, count)| *count != before[*block as usize]);
        }
        counts.into_iter().map(|(block, _)| block).collect()
    }

    fn compare(&self, range: Range<usize>, changed: &mut Vec<usize>) {
        for start in range.clone().step_by(PIECE_WORDS) {
            let piece = start..range.end.min(start + PIECE_WORDS);
            if self.now[piece.clone()].as_flattened() != self.before[piece.clone()].as_flattened() {
                changed.extend(piece.filter(|index| self.now[*index] != self.before[*index]));
            }
        }
    }

    /// Learns the functions that have run for the first time. The program goes on while we read,
    /// so a header may have been half written, and is read again.
    fn learn(&self, changed: &[usize], layout: &mut Layout) {
        if changed.iter().all(|index| layout.owners[*index] != Owner::Unknown) {
            return;
        }
        let mut later = vec![[0; 4]; self.now.len()];
        let later = if fetch(&self.process, 0, &mut later) { &later } else { &self.now };
        for &index in changed {
            if layout.owners[index] == Owner::Unknown {
                layout.learn(index, &self.now, later);
            }
        }
    }

    /// Stores [`SEEN`] in these counters, and in no word between them: the program may be about to
    /// set one. If the system refuses, only the first run of each block is noticed.
    fn mark(&mut self, indices: &[usize]) {
        let Process { id, memory, address, .. } = &self.process;
        let place = |run: &[usize]| {
            let start = address + 4 * run[0] as u64;
            start..start + 4 * run.len() as u64
        };
        let places = Vec::from_iter(indices.chunk_by(|it, next| it + 1 == *next).map(place));
        let write = |place: &Range<u64>| {
            let marks = SEEN.repeat((place.end - place.start) as usize / 4);
            memory.write_all_at(&marks, place.start).is_ok()
        };
        self.is_writable = self.is_writable
            && (self.is_serving && scatter::fill(*id, &places, SEEN) || places.iter().all(write));
        if self.is_writable {
            indices.iter().for_each(|index| self.before[*index] = SEEN);
        }
    }
}

/// Fills `words` from the word `start` on. False once the process has ended.
fn fetch(process: &Process, start: usize, words: &mut [Word]) -> bool {
    let address = process.address + 4 * start as u64;
    process.memory.read_exact_at(words.as_flattened_mut(), address).is_ok()
}
