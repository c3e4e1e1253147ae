//! The strings that a program looks for, which no schema or sample names.

/// Strings from a program, to try as keys and values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dictionary {
    /// The strings that stand together in the program, such as those of one function, in their
    /// order there. A value tends to follow its key. The likeliest group comes first.
    pub groups: Vec<Vec<Term>>,
}

/// One string from a program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// It looks like the key of a label or an annotation.
    Key(String),
    /// A short word, which a value may be compared with.
    Word(String),
}

impl Term {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Key(text) | Self::Word(text) => text,
        }
    }

    pub(crate) fn is_key(&self) -> bool {
        matches!(self, Self::Key(_))
    }
}
