//! From the parser's events to documents, within the limits.

use std::collections::BTreeMap;
use std::rc::Rc;

use granit_parser::{Event, Options, Parser, ScalarStyle};

use super::Problem;
use super::limits::{ALIAS_BYTES_MAX, NESTING_MAX};
use super::parsed::{Parsed, Rules};
use super::tree::{Key, Node};

/// About what the smallest map takes in memory.
const MAP_BYTES: usize = 640;
/// A longer text is weighed first, so that it cannot fill the memory before it passes a limit.
const UNWEIGHED_BYTES_MAX: usize = 16 << 20;

/// A node, with the memory and the levels that it will take once it is expanded.
#[derive(Clone)]
struct Weighed<T> {
    node: Node<T>,
    bytes: usize,
    levels: usize,
}

/// A list or a map whose end is still to come.
struct Open<T> {
    content: Weighed<T>,
    anchor: usize,
    key: Option<Key>,
}

struct Builder<T> {
    only_weighs: bool,
    open: Vec<Open<T>>,
    anchors: BTreeMap<usize, Weighed<T>>,
    alias_bytes: usize,
    line: usize,
    item_lines: Vec<usize>,
    documents: Vec<Parsed<T>>,
}

pub(super) fn parse<T: Rules>(text: &str) -> Result<Vec<Parsed<T>>, (usize, Problem)> {
    if text.len() > UNWEIGHED_BYTES_MAX {
        build(text, Builder::<T> { only_weighs: true, ..Builder::new() })?;
    }
    build(text, Builder::new())
}

fn build<T: Rules>(
    text: &str,
    mut builder: Builder<T>,
) -> Result<Vec<Parsed<T>>, (usize, Problem)> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    options.block_scalar_eof_without_line_feed = false;
    options.flow_nesting_limit = NESTING_MAX + 1;
    options.block_nesting_limit = NESTING_MAX + 1;
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| {
            let problem = match error.kind() {
                granit_parser::ErrorKind::RecursionLimitExceeded => Problem::TooDeep,
                _ => Problem::Syntax(format!("invalid YAML: {}", error.info())),
            };
            (error.marker().line(), problem)
        })?;
        let line = span.start.line();
        builder.take(event, line).map_err(|problem| (line, problem))?;
    }
    Ok(builder.documents)
}

impl<T: Rules> Builder<T> {
    fn new() -> Self {
        Self {
            only_weighs: false,
            open: Vec::new(),
            anchors: BTreeMap::new(),
            alias_bytes: 0,
            line: 0,
            item_lines: Vec::new(),
            documents: Vec::new(),
        }
    }

    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), Problem> {
        if self.open.is_empty() {
            self.line = line;
        }
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                // The parser writes `~` where a value is left out.
                let is_left_out = matches!(style, ScalarStyle::Plain { implicit: true, .. });
                let value = if is_left_out { "" } else { &*value };
                let plain = matches!(style, ScalarStyle::Plain { .. });
                if let Some(Open { content: Weighed { node: Node::Map { .. }, .. }, key, .. }) =
                    self.open.last_mut()
                    && key.is_none()
                    && plain
                    && value == "<<"
                {
                    *key = Some(Key::Merge);
                    return Ok(());
                }
                let tag = tag.as_ref().map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
                let tag = tag.as_ref().map(|suffix| suffix.as_deref().unwrap_or("str"));
                let node = Node::Scalar(T::scalar(value, plain, tag).map_err(Problem::Syntax)?);
                let bytes = size_of::<T>() + value.len();
                self.finish(Weighed { node, bytes, levels: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let target = self.anchors.get(&anchor_id).cloned();
                let target = target.ok_or_else(|| syntax("an alias is inside its own anchor"))?;
                self.alias_bytes += target.bytes;
                if self.alias_bytes > ALIAS_BYTES_MAX {
                    return Err(Problem::TooManyAliases);
                }
                self.finish(target, 0)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.start(Node::List(Vec::new()), size_of::<T>(), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                let is_list = |open: &Open<T>| matches!(open.content.node, Node::List(_));
                let is_item = match &self.open[..] {
                    [root] => is_list(root),
                    [root, parent] => !is_list(root) && is_list(parent),
                    _ => false,
                };
                if is_item {
                    self.item_lines.push(line);
                }
                self.start(Node::Map { line, entries: Vec::new() }, MAP_BYTES, anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some(open) => self.finish(open.content, open.anchor),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn start(&mut self, node: Node<T>, bytes: usize, anchor: usize) -> Result<(), Problem> {
        if self.open.len() == NESTING_MAX {
            return Err(Problem::TooDeep);
        }
        self.open.push(Open { content: Weighed { node, bytes, levels: 1 }, anchor, key: None });
        Ok(())
    }

    fn finish(&mut self, mut child: Weighed<T>, anchor: usize) -> Result<(), Problem> {
        let depth = self.open.len();
        if depth + child.levels > NESTING_MAX {
            return Err(Problem::TooDeep);
        }
        if anchor != 0 {
            child.node = Node::Shared(Rc::new(child.node));
            self.anchors.insert(anchor, child.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.anchors.clear();
            let item_lines = std::mem::take(&mut self.item_lines);
            if !self.only_weighs {
                let value = T::expand(child.node);
                self.documents.push(Parsed { value, line: self.line, item_lines });
            }
            return Ok(());
        };
        parent.content.bytes += child.bytes;
        parent.content.levels = parent.content.levels.max(child.levels + 1);
        match (&mut parent.content.node, parent.key.take()) {
            (Node::List(_), _) | (_, Some(_)) if self.only_weighs => {}
            (Node::List(items), _) => items.push(child.node),
            (Node::Map { entries, .. }, None) => {
                let key = key(child.node)?;
                // Other keys may repeat, as kubectl allows. This one would lose a whole object.
                let is_kind = matches!(&key, Key::Name(name) if depth == 1 && name == "kind");
                if is_kind && entries.iter().any(|(earlier, _)| *earlier == key) {
                    return Err(syntax("a second `kind` in one document; is a `---` missing?"));
                }
                parent.key = Some(key);
            }
            (_, Some(Key::Merge)) if !child.node.can_merge() => {
                return Err(syntax("`<<` needs a map, or a list of maps"));
            }
            (Node::Map { entries, .. }, Some(key)) => entries.push((key, child.node)),
            _ => {}
        }
        Ok(())
    }
}

fn key<T: Rules>(node: Node<T>) -> Result<Key, Problem> {
    match node {
        Node::Shared(node) => key(Rc::unwrap_or_clone(node)),
        Node::Scalar(scalar) => scalar.key().map(Key::Name).map_err(syntax),
        _ => Err(syntax("a key is a list or a map, which JSON cannot hold")),
    }
}

fn syntax(message: &str) -> Problem {
    Problem::Syntax(message.into())
}
