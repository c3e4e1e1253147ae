//! What a program did with one step of a case.

use std::hash::{DefaultHasher, Hash, Hasher};

/// One thing that a case can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Feature {
    /// A block of code, by the number of its counter.
    Block(u32),
    /// Something that can be seen from outside, by a hash of its description.
    Behaviour(u64),
}

impl Feature {
    pub fn block(&self) -> Option<u32> {
        match self {
            Self::Block(id) => Some(*id),
            Self::Behaviour(_) => None,
        }
    }
}

/// What followed one step, or all the steps of a case that is not watched step by step.
#[derive(Clone, Debug, Default)]
pub struct Reached {
    /// The index of the step. `None` for what came before the first, such as the program's start.
    pub step: Option<usize>,
    /// Why the step's object was refused, if it was.
    pub refusal: Option<String>,
    /// Whether the program crashed or hung. Variations of such an input would only do so again.
    pub has_failed: bool,
    pub(crate) features: Vec<Feature>,
    /// The messages of a kind that the program had not given before.
    pub(crate) new_messages: Vec<String>,
}

impl Reached {
    /// Adds a behaviour. Two are the same if their descriptions are.
    pub fn add(&mut self, description: impl Hash) {
        self.features.push(Feature::Behaviour(hash_of(description)));
    }

    /// Adds blocks of code.
    pub fn add_blocks(&mut self, blocks: impl IntoIterator<Item = u32>) {
        self.features.extend(blocks.into_iter().map(Feature::Block));
    }

    /// All of `parts` as one.
    pub(crate) fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.has_failed |= part.has_failed;
            all.features.extend(&part.features);
            all.new_messages.extend_from_slice(&part.new_messages);
        }
        all
    }
}

/// A subject that can say what its last case reached.
pub trait Reaching {
    /// For the last case that was run to search, in the order of its steps.
    fn reached(&self) -> &[Reached];

    /// False once its program has been given up on.
    fn can_go_on(&self) -> bool {
        true
    }
}

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
