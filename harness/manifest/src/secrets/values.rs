//! The values of Secrets: making them known, so that they are masked in any text.

use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_core::secrets;
use serde_json::Value;
use std::collections::BTreeSet;

use super::masked;
use crate::json::Json;

/// Under these keys an operator puts words such as `postgres`, which its output holds too.
const SETTINGS: [&str; 7] = ["user", "username", "database", "dbname", "host", "type", "provider"];

/// Adds the values of each Secret in `written`, which the subject made, to those that are masked.
pub fn learn_secrets(written: &Value) {
    for secret in secrets_in(written) {
        // An operator's Secret often holds the name of what it belongs to.
        let names = ["name", "namespace"].map(|field| secret["metadata"][field].text());
        for (key, value) in entries(secret) {
            let is_name = names.iter().any(|name| name.contains(&*String::from_utf8_lossy(&value)));
            let is_setting = SETTINGS.contains(&&*key.to_lowercase()) && secrets::is_plain(&value);
            if !is_name && !is_setting {
                secrets::add(&value);
            }
        }
    }
}

/// Masking a name, or a plain word that `manifests` hold in the open, would hide nothing and would
/// spoil the rest.
pub(super) fn exempt_public(manifests: &Value) {
    let manifests = masked(manifests);
    let mut public = BTreeSet::new();
    walk(&manifests, &mut |value| {
        let metadata = &value["metadata"];
        let names = [&value["apiVersion"], &metadata["name"], &metadata["namespace"]];
        public.extend(names.map(Json::text));
        let texts = value.entries().map(|(key, _)| key.as_str()).chain([value.text()]);
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric()));
        public.extend(words.filter(|word| secrets::is_plain(word.as_bytes())));
    });
    public.into_iter().for_each(secrets::exempt);
    for (key, _) in secrets_in(&manifests).into_iter().flat_map(entries) {
        secrets::exempt(key);
    }
}

pub(super) fn secrets_in(value: &Value) -> Vec<&Value> {
    let mut found = Vec::new();
    walk(value, &mut |it| {
        if it["kind"] == "Secret" {
            found.push(it);
        }
    });
    found
}

fn walk<'a>(value: &'a Value, visit: &mut impl FnMut(&'a Value)) {
    visit(value);
    for child in value.items().iter().chain(value.entries().map(|(_, child)| child)) {
        walk(child, visit);
    }
}

/// Each key of `secret`, with the value that a program reads.
pub(super) fn entries(secret: &Value) -> Vec<(&str, Vec<u8>)> {
    let mut entries = Vec::new();
    for field in ["stringData", "data"] {
        for (key, value) in secret[field].entries() {
            let text = match value {
                Value::Number(number) => number.to_string(),
                value => value.text().to_owned(),
            };
            let decoded = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
            let bytes = match decoded {
                Ok(bytes) if field == "data" => bytes,
                _ => text.into_bytes(),
            };
            entries.push((key.as_str(), bytes));
        }
    }
    entries
}
