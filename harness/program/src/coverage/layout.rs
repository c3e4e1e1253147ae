//! Which word of a binary's counters belongs to which block.
//!
//! A function's words are all 0 until it first runs. It then writes a header: the number of its
//! counters, its package, and its own number. So the layout is learnt as the program runs.

use super::code::Code;
use super::process::Process;
use crashloop_core::Coverage;
use std::ops::Range;
use std::sync::Arc;

const HEADER_WORDS: usize = 3;
/// Reading across a gap of this many words costs less than another system call.
const GAP_WORDS_MAX: usize = 1024;
/// Up to this size, all counters are read every time.
const SMALL_WORDS_MAX: usize = 32 << 10;

pub(super) type Word = [u8; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Unknown,
    /// A header, or a counter of generated code.
    Nobody,
    Block(u32),
}

#[derive(Debug)]
pub(super) struct Layout {
    pub code: Arc<Code>,
    pub owners: Vec<Owner>,
    /// The words of the main module's functions that have run, if the rest is worth skipping.
    pub own_words: Option<Vec<Range<usize>>>,
    /// The id of block 0 in the run's coverage.
    first_id: u32,
    has_run: Vec<bool>,
}

impl Layout {
    pub fn new(process: &Process, coverage: &Coverage) -> Self {
        let code = Arc::clone(&process.code);
        let is_mostly_foreign = code.own_blocks < code.blocks / 2;
        Self {
            owners: vec![Owner::Unknown; process.words],
            own_words: (is_mostly_foreign && process.words > SMALL_WORDS_MAX).then(Vec::new),
            first_id: coverage.add_binary(&code.packages),
            has_run: vec![false; code.blocks as usize],
            code,
        }
    }

    pub fn is_of(&self, process: &Process) -> bool {
        Arc::ptr_eq(&self.code, &process.code)
    }

    /// Learns the function whose header is at `start`, if one of its counters is set in `earlier`.
    /// `later` was read after that, and so holds the whole header.
    pub fn learn(&mut self, start: usize, earlier: &[Word], later: &[Word]) -> Option<()> {
        let header: [Word; HEADER_WORDS] = *later.get(start..)?.first_chunk()?;
        let [count, package, function] = header.map(u32::from_ne_bytes);
        let numbers = self.code.function(package, function).filter(|it| it.count == count)?;
        let counters = start + HEADER_WORDS..start + HEADER_WORDS + count as usize;
        let has_run = earlier.get(counters.clone())?.iter().any(|word| *word != [0; 4]);
        let owners = self.owners.get_mut(start..counters.end).filter(|_| has_run)?;
        owners.fill(Owner::Nobody);
        let first = numbers.first?;
        for (owner, block) in owners[HEADER_WORDS..].iter_mut().zip(first..) {
            *owner = Owner::Block(block);
        }
        let ranges = self.own_words.as_mut().filter(|_| first < self.code.own_blocks)?;
        ranges.insert(ranges.partition_point(|it| it.start < counters.start), counters);
        ranges.dedup_by(|next, range| {
            let is_near = next.start <= range.end + GAP_WORDS_MAX;
            range.end = if is_near { range.end.max(next.end) } else { range.end };
            is_near
        });
        Some(())
    }

    /// Adds the blocks that `ran` to `coverage`, and the ids of the main module's to `own`. Says
    /// whether one of the latter is new.
    pub fn record(&mut self, ran: &[u32], coverage: &Coverage, own: &mut Vec<u32>) -> bool {
        let (mut new, mut is_own_new) = (Vec::new(), false);
        for &block in ran {
            let is_new = !std::mem::replace(&mut self.has_run[block as usize], true);
            if is_new {
                new.push(self.first_id + block);
            }
            if block < self.code.own_blocks {
                own.push(self.first_id + block);
                is_own_new |= is_new;
            }
        }
        if !new.is_empty() {
            coverage.reach(&new);
        }
        is_own_new
    }
}
