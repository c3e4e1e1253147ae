//! Why a file could not be read.

use super::limits::{ALIAS_BYTES_MAX, FILE_BYTES_MAX, NESTING_MAX};

/// A file that could not be read, and where.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {problem}", line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ReadError {
    /// The file, as it was named to us.
    pub file: String,
    /// The line, from 1, unless the problem is with the whole file.
    pub line: Option<usize>,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The system could not open or read it.
    #[error(transparent)]
    Io(std::io::Error),
    /// Its bytes are not text.
    #[error("the text is not UTF-8, nor UTF-16 with a byte order mark; save it as UTF-8")]
    Encoding,
    /// It is neither YAML nor JSON, or holds what JSON cannot.
    #[error("{0}")]
    Syntax(String),
    /// It still holds a template's actions.
    #[error("this is an unrendered template; render it first, for example with `helm template`")]
    Template,
    /// It is past the limit on size.
    #[error("the file is over the limit of {} MiB", FILE_BYTES_MAX >> 20)]
    TooLarge,
    /// It is past the limit on nesting.
    #[error("the nesting is over the limit of {NESTING_MAX} levels")]
    TooDeep,
    /// It is past the limit on aliases.
    #[error("the YAML aliases expand to over the limit of {} MiB", ALIAS_BYTES_MAX >> 20)]
    TooManyAliases,
}

impl ReadError {
    pub(super) fn whole(file: &str, problem: Problem) -> Self {
        Self { file: file.into(), line: None, problem }
    }
}
