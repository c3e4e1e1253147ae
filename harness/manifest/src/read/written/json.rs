//! JSON, with each scalar's own text.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::value::Written;
use crate::read::{Parsed, Problem, json};

impl Written {
    /// `None` unless `text` is exactly one JSON value.
    pub fn from_json(text: &str) -> Option<Self> {
        let [only] = parse(text).ok()?.try_into().ok()?;
        let Parsed { value, .. } = only;
        Some(value)
    }
}

/// The members of a JSON object, in order and with any repeats. Each value is a slice of `json`.
pub fn json_members(json: &[u8]) -> serde_json::Result<Vec<(String, &RawValue)>> {
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    let members = deserializer.deserialize_map(Members)?;
    deserializer.end()?;
    Ok(members)
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(member) = map.next_entry()? {
            members.push(member);
        }
        Ok(members)
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Parsed<Written>>, (usize, Problem)> {
    let mut cursor = Cursor { text, offset: 0, line: 1 };
    let documents = json::parse::<&RawValue>(text)?.into_iter();
    let documents = documents.map(|Parsed { value, line, item_lines }| {
        let value = cursor.read(value.get());
        let value = value.map_err(|error| (cursor.line, json::invalid(&error)))?;
        Ok(Parsed { value, line, item_lines })
    });
    documents.collect()
}

/// How far the reading of `text` has come.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl Cursor<'_> {
    /// `json` is the next value, and a slice of the text.
    fn read(&mut self, json: &str) -> serde_json::Result<Written> {
        let offset = json.as_ptr().addr() - self.text.as_ptr().addr();
        self.line += self.text[self.offset..offset].matches('\n').count();
        self.offset = offset;
        if json.starts_with('{') {
            let line = Some(self.line);
            let mut entries = Vec::new();
            for (key, value) in json_members(json.as_bytes())? {
                entries.push((key, self.read(value.get())?));
            }
            return Ok(Written::Map { line, entries });
        }
        if json.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            let items = items.into_iter().map(|item| self.read(item.get()));
            return items.collect::<Result<_, _>>().map(Written::List);
        }
        let text = if json.starts_with('"') { serde_json::from_str(json)? } else { json.into() };
        Ok(Written::Scalar { text, json: json.into() })
    }
}
