//! A Go program's code as `go build -cover` divides it, and which of it has run.

use serde::{Deserialize, Serialize};
use std::fmt;

/// A package, without its generated files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    /// Its import path.
    pub path: String,
    /// Whether it is in the program's main module, and not a dependency.
    #[serde(rename = "own")]
    pub is_own: bool,
    /// Its files that have statements.
    pub files: Vec<SourceFile>,
}

/// A file of a package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// As Go's tools name it: the package's import path, and then the file's name.
    pub path: String,
    /// Its functions and methods.
    pub functions: Vec<Function>,
}

/// A function, with the function literals inside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// Such as `main` or `*Reconciler.Reconcile`.
    pub name: String,
    /// Each has one counter.
    pub blocks: Vec<Block>,
}

/// Statements that run together. It is stored as in a cover profile: `12.30,15.2 3 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Block {
    /// Its first line and column.
    pub start: (u32, u32),
    /// Its last line and column.
    pub end: (u32, u32),
    /// How many statements it has.
    pub statements: u32,
    /// Whether any process has run it.
    pub has_run: bool,
}

/// How many statements were reached, out of how many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    /// Those that have run.
    pub reached: u64,
    /// All of them.
    pub statements: u64,
}

impl Package {
    /// All of its blocks, in order.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.files.iter().flat_map(|file| &file.functions).flat_map(|it| &it.blocks)
    }

    pub(super) fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.files.iter_mut().flat_map(|file| &mut file.functions).flat_map(|it| &mut it.blocks)
    }
}

impl Function {
    /// For each block, the index of the one after it in the source. Go numbers them in another order.
    pub(super) fn next_blocks(&self) -> Vec<Option<usize>> {
        let mut in_source = Vec::from_iter(0..self.blocks.len());
        in_source.sort_by_key(|index| self.blocks[*index].start);
        let mut next = vec![None; self.blocks.len()];
        for pair in in_source.windows(2) {
            next[pair[0]] = Some(pair[1]);
        }
        next
    }
}

impl SourceFile {
    /// Adds what has run in `other`. False, with nothing added, if that is another version of it.
    pub(super) fn absorb(&mut self, other: &Self) -> bool {
        let theirs = || other.functions.iter().flat_map(|it| &it.blocks);
        let place = |block: &Block| (block.start, block.end, block.statements);
        let ours = self.functions.iter().flat_map(|it| &it.blocks);
        let is_same = ours.map(place).eq(theirs().map(place));
        if is_same {
            let ours = self.functions.iter_mut().flat_map(|it| &mut it.blocks);
            ours.zip(theirs()).for_each(|(ours, theirs)| ours.has_run |= theirs.has_run);
        }
        is_same
    }
}

impl Share {
    /// The share of `blocks`.
    pub fn of<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Self {
        blocks.into_iter().fold(Self::default(), |sum, block| Self {
            reached: sum.reached + if block.has_run { block.statements.into() } else { 0 },
            statements: sum.statements + u64::from(block.statements),
        })
    }

    /// From 0 to 100. It is 0 if there are no statements.
    pub fn percent(self) -> f64 {
        100.0 * self.reached as f64 / self.statements.max(1) as f64
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1}% ({} of {})", self.percent(), self.reached, self.statements)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, end, statements, has_run } = *self;
        write!(f, "{}.{},{}.{} {statements} {}", start.0, start.1, end.0, end.1, u8::from(has_run))
    }
}

impl From<Block> for String {
    fn from(block: Block) -> Self {
        block.to_string()
    }
}

impl TryFrom<String> for Block {
    type Error = &'static str;

    fn try_from(words: String) -> Result<Self, Self::Error> {
        let numbers: Result<Vec<u32>, _> = words.split(['.', ',', ' ']).map(str::parse).collect();
        let Ok(&[line, column, end_line, end_column, statements, count]) = numbers.as_deref()
        else {
            return Err("a block of its coverage is not written as 12.30,15.2 3 1");
        };
        let (start, end) = ((line, column), (end_line, end_column));
        Ok(Self { start, end, statements, has_run: count > 0 })
    }
}
