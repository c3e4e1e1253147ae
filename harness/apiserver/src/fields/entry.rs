//! The entries of `metadata.managedFields`.

use serde_json::{Map, Value};

use super::set::FieldSet;
use crashloop_manifest::json::Json;

/// Beyond this many, the oldest updaters become one.
const UPDATERS_MAX: usize = 10;
const ANCIENT: &str = "ancient-changes";

#[derive(Debug, Clone, Default)]
pub(super) struct Entry {
    pub manager: String,
    pub is_apply: bool,
    pub api_version: String,
    pub subresource: String,
    pub time: String,
    pub fields: FieldSet,
}

impl Entry {
    /// `None` if there is none, or if any is malformed.
    pub fn decode_all(entries: &Value) -> Option<Vec<Self>> {
        let decode = |entry: &Value| {
            let operation = entry["operation"].text();
            let is_valid = matches!(operation, "Apply" | "Update")
                && entry["fieldsType"] == "FieldsV1"
                && !entry["apiVersion"].text().is_empty();
            is_valid.then(|| Self {
                manager: entry["manager"].text().into(),
                is_apply: operation == "Apply",
                api_version: entry["apiVersion"].text().into(),
                subresource: entry["subresource"].text().into(),
                time: entry["time"].text().into(),
                fields: FieldSet::decode(&entry["fieldsV1"]),
            })
        };
        let mut all = Vec::<Self>::new();
        for entry in entries.items() {
            let entry = decode(entry)?;
            // Of two entries for one manager, the later counts.
            all.retain(|earlier| !earlier.is_same_manager(&entry));
            all.push(entry);
        }
        (!all.is_empty()).then_some(all)
    }

    pub fn encode_all(mut entries: Vec<Self>) -> Vec<Value> {
        entries.retain(|entry| !entry.fields.is_empty());
        entries.sort_by(|a, b| a.rank().cmp(&b.rank()));
        while entries.iter().filter(|entry| !entry.is_apply).count() > UPDATERS_MAX {
            fold_oldest(&mut entries);
        }
        entries.into_iter().map(Self::encode).collect()
    }

    fn encode(self) -> Value {
        let texts = [
            ("apiVersion", self.api_version),
            ("fieldsType", "FieldsV1".into()),
            ("manager", self.manager),
            ("operation", if self.is_apply { "Apply" } else { "Update" }.into()),
            ("subresource", self.subresource),
            ("time", self.time),
        ];
        let mut entry = Map::new();
        entry.extend(
            texts
                .into_iter()
                .filter(|(_, text)| !text.is_empty())
                .map(|(k, v)| (k.into(), v.into())),
        );
        entry.insert("fieldsV1".into(), self.fields.encode());
        entry.into()
    }

    fn rank(&self) -> (bool, &str, &str, &str, &str) {
        (!self.is_apply, &self.time, &self.manager, &self.api_version, &self.subresource)
    }

    /// An applier is the same in every version; an updater is not.
    pub fn is_same_manager(&self, other: &Self) -> bool {
        (&self.manager, self.is_apply, &self.subresource)
            == (&other.manager, other.is_apply, &other.subresource)
            && (self.is_apply || self.api_version == other.api_version)
    }

    /// As a conflict names it.
    pub fn describe(&self) -> String {
        let mut text = format!("{:?}", self.manager);
        if !self.subresource.is_empty() {
            text += &format!(" with subresource {:?}", self.subresource);
        }
        if !self.is_apply {
            text += &format!(" using {}", self.api_version);
        }
        text
    }
}

fn fold_oldest(sorted: &mut Vec<Entry>) {
    let first = sorted.partition_point(|entry| entry.is_apply);
    let oldest = sorted.remove(first);
    let ancient = sorted.iter().position(|entry| entry.manager == ANCIENT).unwrap_or(first);
    sorted[ancient].fields.unite(oldest.fields);
    sorted[ancient].manager = ANCIENT.into();
    sorted[ancient].subresource.clear();
}
