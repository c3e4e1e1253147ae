//! Finds the maps of a sample that take new keys, and the fields that take any word.

use serde_json::Value;

use super::{described, hosts};
use crate::mutate::site::{Field, Slots};
use crate::mutate::{Mutator, Term};
use crate::path::Path;
use crate::schema::{JsonType, OPEN, Schema};
use crate::secrets::is_secret_data;

/// How many maps, and how many fields, are filled at once.
const MAPS_MAX: usize = 6;
const FIELDS_MAX: usize = 48;
/// A field of the kind's own takes words even if this many steps of its path have to be made.
const STEPS_MISSING_MAX: usize = 3;

impl Mutator {
    pub(in crate::mutate) fn slots(&self) -> &Slots {
        self.sites().slots.get_or_init(|| self.find_slots())
    }

    fn find_slots(&self) -> Slots {
        let sites = self.sites();
        let present = sites.present.iter().map(|site| (&site.path, site.is_own));
        let own = sites.own.iter().map(|path| (path, true));
        let embedded = sites.embedded.iter().map(|path| (path, false));
        let mut slots = Slots::default();
        for (path, is_own) in present.chain(own).chain(embedded) {
            let schema = self.schema().at(path).unwrap_or(&OPEN);
            let missing = self.steps_missing(path);
            // The descriptions of embedded types are Kubernetes' own, and say nothing of the program.
            let description = schema.description.as_deref().filter(|_| is_own);
            let terms = description.map(described::terms).unwrap_or_default();
            if terms.iter().any(|term| matches!(term, Term::Key(_))) {
                slots.described.push(terms.clone());
            }
            if missing > STEPS_MISSING_MAX || is_secret_data(&self.sample, path) {
                continue;
            }
            if let Some(tier) = self.map_tier(path, schema, missing, is_own) {
                slots.maps[tier].push(path.clone());
            } else if self.is_plain(path, schema) && (is_own || missing <= 1) {
                let is_status = self.server.is_some() && path.starts_with(&"status".into());
                let tier = if is_own && !is_status { missing.min(2) } else { 3 };
                let words = terms.into_iter().filter_map(|term| match term {
                    Term::Word(word) => Some(word),
                    Term::Key(_) => None,
                });
                slots.fields[tier].push(Field { path: path.clone(), described: words.collect() });
            }
        }
        slots.maps.iter_mut().for_each(|maps| maps.truncate(MAPS_MAX));
        slots.fields.iter_mut().for_each(|fields| fields.truncate(FIELDS_MAX));
        slots
    }

    fn map_tier(
        &self,
        path: &Path,
        schema: &Schema,
        missing: usize,
        is_own: bool,
    ) -> Option<usize> {
        let name = path.last_key().unwrap_or_default().to_ascii_lowercase();
        let is_open = schema.keeps_unknown && path.get(&self.sample).is_some_and(Value::is_object);
        let holds_strings =
            schema.values.as_ref().is_some_and(|it| it.json_type == JsonType::String);
        let is_marks = name.ends_with("labels") || name.ends_with("annotations");
        match path.segments().len() {
            _ if self.server.is_none() => is_open.then_some(0),
            // A key more in a selector only makes it match nothing.
            _ if name == "matchlabels" || name.ends_with("selector") => None,
            0 => None,
            2 if is_marks && path.starts_with(&"metadata".into()) => Some(0),
            _ if is_marks && (holds_strings || is_open) => (missing <= 2).then_some(1),
            _ => (is_own && missing <= 1 && (holds_strings || is_open)).then_some(2),
        }
    }

    /// Whether the place takes a string of the user's choosing, which is not an address.
    fn is_plain(&self, path: &Path, schema: &Schema) -> bool {
        let text = path.get(&self.sample).and_then(Value::as_str);
        let is_string = match schema.json_type {
            JsonType::String => true,
            JsonType::Any => text.is_some(),
            _ => false,
        };
        let is_metadata = self.server.is_some() && path.starts_with(&"metadata".into());
        is_string
            && schema.allowed.is_empty()
            && !schema.is_unmodelled()
            // The sample's own labels and annotations are fields like any other.
            && (!is_metadata || (text.is_some() && path.segments().len() == 3))
            && !hosts::takes_address(path)
            && !text.is_some_and(hosts::holds_address)
    }
}
