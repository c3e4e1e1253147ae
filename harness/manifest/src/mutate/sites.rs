//! Finding the places of a sample that can be changed, and the fields that it lacks.

use std::collections::VecDeque;
use std::sync::OnceLock;

use serde_json::Value;

use super::site::{Site, Sites};
use super::variants::{self, Change};
use super::{Edit, Mutator, example};
use crate::builtin::is_often_embedded;
use crate::kind::Stage;
use crate::path::{Path, Segment};
use crate::schema::{JsonType, OPEN, Schema};
use crate::secrets::is_secret_data;

/// Later items of a list are like the first ones, so no fields are added to them.
const EXTENDED_ITEMS_MAX: usize = 2;

impl Mutator {
    pub(super) fn sites(&self) -> &Sites {
        self.sites.get_or_init(|| Sites::new(self))
    }

    /// The single changes to the value that `document` has at `path`.
    pub(super) fn variants_at(&self, document: &Value, path: &Path) -> Vec<(Change, Edit)> {
        let value = path.get(document).unwrap_or(&Value::Null);
        let schema = self.schema().at(path).unwrap_or(&OPEN);
        // Nothing may be derived from a secret, since edits are shown and saved. An edit may have
        // taken away the kind that marks one.
        let is_secret = is_secret_data(document, path) || is_secret_data(&self.sample, path);
        let value = if value.is_string() && is_secret { &"YQ==".into() } else { value };
        let is_name = self.server.is_some() && *path == Path::from("metadata.name");
        variants::of(path, schema, value, is_name)
    }

    /// How many steps at the end of `path` the sample lacks.
    pub(super) fn steps_missing(&self, path: &Path) -> usize {
        let around = std::iter::successors(Some(path.clone()), Path::parent);
        around.take_while(|place| place.get(&self.sample).is_none()).count()
    }

    /// Whether what is at `path` is the kind's own, given that its parent is.
    fn is_own(&self, path: &Path, schema: &Schema) -> bool {
        match path.last_key() {
            _ if self.server.is_none() => true,
            Some("metadata") => false,
            // The spec of a Pod is a PodSpec, but it is not embedded.
            _ => path.segments().len() <= 1 || !is_often_embedded(schema),
        }
    }
}

impl Site {
    pub fn edits(&self, mutator: &Mutator) -> &[(Change, Edit)] {
        self.edits.get_or_init(|| mutator.variants_at(&mutator.sample, &self.path))
    }
}

impl Sites {
    pub fn new(mutator: &Mutator) -> Self {
        let mut skipped = mutator.kept.clone();
        if let Some((kind, Stage::Created)) = &mutator.server
            && kind.has_status
        {
            skipped.push("status".into());
        }
        let mut present = Vec::new();
        let mut lacking = VecDeque::new();
        let mut queue = VecDeque::from([(Path::default(), mutator.sample(), true)]);
        while let Some((path, value, is_in_own)) = queue.pop_front() {
            if skipped.contains(&path) {
                continue;
            }
            let schema = mutator.schema().at(&path).unwrap_or(&OPEN);
            let is_own = is_in_own && mutator.is_own(&path, schema);
            if !schema.is_unmodelled() {
                let children = path.children(value);
                if index_max(&path) < EXTENDED_ITEMS_MAX {
                    let is_new = |(child, _): &(Path, _)| child.get(mutator.sample()).is_none();
                    let is_filled = schema.properties.is_empty() && !children.is_empty();
                    if !is_filled {
                        let fields = below(&path, schema).filter(is_new);
                        lacking.extend(fields.map(|(path, schema)| (path, schema, is_own)));
                    }
                }
                queue.extend(children.into_iter().map(|(path, value)| (path, value, is_own)));
            }
            present.push(Site { path, is_own, edits: OnceLock::new() });
        }
        present.sort_by_key(|site| index_max(&site.path) > 0);
        let (mut absent, mut own, mut embedded) = (Vec::new(), Vec::new(), Vec::new());
        while let Some((path, schema, is_in_own)) = lacking.pop_front() {
            if !schema.is_unmodelled() && !skipped.contains(&path) {
                let is_own = is_in_own && mutator.is_own(&path, schema);
                lacking.extend(below(&path, schema).map(|(path, schema)| (path, schema, is_own)));
                if is_own { &mut own } else { &mut embedded }.push(path.clone());
                absent.push(path);
            }
        }
        let status = Path::from("status");
        own.sort_by_key(|path| path.starts_with(&status));
        Self { present, absent, own, embedded, slots: OnceLock::new() }
    }
}

/// Each place that `schema` allows directly under `path`. One item or entry stands for all.
fn below<'a>(path: &Path, schema: &'a Schema) -> impl Iterator<Item = (Path, &'a Schema)> {
    let properties = schema.properties().map(|(name, property)| (path.key(name), property));
    let item = schema.items().map(|item| (path.index(0), item));
    let values = if schema.json_type == JsonType::Object { schema.values.as_deref() } else { None };
    properties.chain(item).chain(values.map(|value| (path.key(example::key(schema, 0)), value)))
}

fn index_max(path: &Path) -> usize {
    let indices = path.segments().iter().map(|segment| match segment {
        Segment::Index(index) => *index,
        Segment::Key(_) => 0,
    });
    indices.max().unwrap_or(0)
}
