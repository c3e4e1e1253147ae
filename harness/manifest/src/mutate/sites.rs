//! Finding the places of a sample that can be changed, and the fields that it lacks.

use std::collections::VecDeque;
use std::sync::OnceLock;

use serde_json::Value;

use super::site::{Site, Sites};
use super::variants::{self, Change};
use super::{Edit, Mutator, example};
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
}

impl Site {
    pub fn edits(&self, mutator: &Mutator) -> &[(Change, Edit)] {
        self.edits.get_or_init(|| {
            let value = self.path.get(&mutator.sample).unwrap_or(&Value::Null);
            let schema = mutator.schema().at(&self.path).unwrap_or(&OPEN);
            // Nothing may be derived from a secret, since edits are shown and saved.
            let value = match value {
                Value::String(_) if is_secret_data(&mutator.sample, &self.path) => &"YQ==".into(),
                value => value,
            };
            let is_name = mutator.server.is_some() && self.path == Path::from("metadata.name");
            variants::of(&self.path, schema, value, is_name)
        })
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
        let mut queue = VecDeque::from([(Path::default(), mutator.sample())]);
        while let Some((path, value)) = queue.pop_front() {
            if skipped.contains(&path) {
                continue;
            }
            let schema = mutator.schema().at(&path).unwrap_or(&OPEN);
            if !schema.is_unmodelled() {
                let children = path.children(value);
                if index_max(&path) < EXTENDED_ITEMS_MAX {
                    let is_new = |(child, _): &(Path, _)| child.get(mutator.sample()).is_none();
                    let is_filled = schema.properties.is_empty() && !children.is_empty();
                    if !is_filled {
                        lacking.extend(below(&path, schema).filter(is_new));
                    }
                }
                queue.extend(children);
            }
            present.push(Site { path, edits: OnceLock::new() });
        }
        present.sort_by_key(|site| index_max(&site.path) > 0);
        let mut absent = Vec::new();
        while let Some((path, schema)) = lacking.pop_front() {
            if !schema.is_unmodelled() && !skipped.contains(&path) {
                lacking.extend(below(&path, schema));
                absent.push(path);
            }
        }
        Self { present, absent }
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
