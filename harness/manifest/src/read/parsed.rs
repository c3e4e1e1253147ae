//! What the YAML and JSON parsers have in common.

use super::Problem;
use super::tree::Node;

/// A document as a parser leaves it.
pub(super) struct Parsed<T> {
    pub value: T,
    pub line: usize,
    /// Where each object starts that is in the root list, or in a list directly under the root map.
    pub item_lines: Vec<usize>,
}

/// What a document is read into, and by which rules.
pub(super) trait Rules: Clone {
    fn json(text: &str) -> Result<Vec<Parsed<Self>>, (usize, Problem)>;
    /// `tag` is the suffix of a core tag, such as `str`. A `plain` scalar has no quotes.
    fn scalar(text: &str, plain: bool, tag: Option<&str>) -> Result<Self, String>;
    /// The name that a scalar gives as a key.
    fn key(self) -> Result<String, &'static str>;
    fn expand(node: Node<Self>) -> Self;
}
