//! The one source of randomness.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// A stream of decisions, fed by a seed or by a fuzzer's bytes.
///
/// Generators should make 0 their simplest choice: bytes that have run out yield only that.
#[derive(Clone, Debug)]
pub struct Choices(Source);

#[derive(Clone, Debug)]
enum Source {
    Seed(Xoshiro256PlusPlus),
    Bytes(std::vec::IntoIter<u8>),
}

impl Choices {
    /// The same seed gives the same choices on every platform.
    pub fn from_seed(seed: u64) -> Self {
        Self(Source::Seed(Xoshiro256PlusPlus::seed_from_u64(seed)))
    }

    /// The choices of one case. They do not depend on the cases before it, so a run can be split.
    pub fn for_case(seed: u64, index: u64) -> Self {
        Self::from_seed(Self::from_seed(seed).any().wrapping_add(index))
    }

    /// Each choice takes as few bytes as its range needs, so a fuzzer's small edits stay small.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(Source::Bytes(Vec::from(bytes).into_iter()))
    }

    /// Any 64-bit number.
    pub fn any(&mut self) -> u64 {
        self.draw(8)
    }

    /// A number in `0..bound`, or 0 if that range is empty.
    pub fn below(&mut self, bound: usize) -> usize {
        if bound <= 1 {
            return 0;
        }
        (self.draw((bound - 1).ilog2() / 8 + 1) % bound as u64) as usize
    }

    /// True once in `times`, on average.
    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) + 1 == times
    }

    /// One of `items`, unless there are none.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    /// Puts `items` in any order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for index in 0..items.len() {
            items.swap(index, index + self.below(items.len() - index));
        }
    }

    fn draw(&mut self, width: u32) -> u64 {
        match &mut self.0 {
            Source::Seed(generator) => generator.next_u64(),
            Source::Bytes(bytes) => {
                bytes.take(width as usize).fold(0, |number, byte| number << 8 | u64::from(byte))
            }
        }
    }
}
