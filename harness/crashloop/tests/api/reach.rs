//! What a user can reach from `crashloop`: its exports, and each type that those mention.
//!
//! Rustdoc's JSON stops at a crate's edge, so this follows items from one crate to the next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::rustdoc::Crates;

/// An item, in the crate that defines it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item<'a> {
    pub krate: &'a str,
    pub id: u64,
}

impl Item<'_> {
    pub fn json(self, crates: &Crates) -> &Value {
        &crates[self.krate]["index"][self.id.to_string()]
    }
}

/// Each public path, and its item. An item of another project has none.
pub fn exports(crates: &Crates) -> BTreeMap<String, Option<Item<'_>>> {
    let root = Item { krate: "crashloop", id: crates["crashloop"]["root"].as_u64().unwrap() };
    let mut exports = BTreeMap::new();
    let mut modules = vec![("crashloop".to_owned(), root)];
    while let Some((parent, module)) = modules.pop() {
        for id in list(&module.json(crates)["inner"]["module"]["items"]) {
            let member = Item { id: id.as_u64().unwrap(), ..module };
            let import = &member.json(crates)["inner"]["use"];
            assert_ne!(import["is_glob"], true, "{parent} must name what it exports");
            let (name, item) = match import["name"].as_str() {
                Some(name) => (name, resolve(crates, module.krate, &import["id"])),
                None => (member.json(crates)["name"].as_str().unwrap(), Some(member)),
            };
            let path = format!("{parent}::{name}");
            match item {
                Some(item) if item.json(crates)["inner"]["module"].is_object() => {
                    modules.push((path, item));
                }
                _ => drop(exports.insert(path, item)),
            }
        }
    }
    exports
}

/// `roots`, and whatever their fields, signatures and impls lead to.
pub fn closure<'a>(crates: &'a Crates, roots: Vec<Item<'a>>) -> BTreeSet<Item<'a>> {
    let (mut reached, mut pending) = (BTreeSet::new(), roots);
    while let Some(item) = pending.pop() {
        if reached.insert(item) {
            mentions(crates, item, &item.json(crates)["inner"], &mut pending);
        }
    }
    reached
}

/// The types and traits that documented items mention, but that no public path names.
pub fn unnameable(crates: &Crates) -> BTreeSet<String> {
    let mut documented = crates.clone();
    for json in documented.values_mut() {
        let is_hidden = |item: &Value| item["attrs"].to_string().contains("doc(hidden)");
        json["index"].as_object_mut().unwrap().retain(|_, item| !is_hidden(item));
    }
    let exported: BTreeSet<_> = exports(&documented).into_values().flatten().collect();
    let reached = closure(&documented, exported.iter().copied().collect());
    let name =
        |item: &Item| Some(format!("{}::{}", item.krate, item.json(&documented)["name"].as_str()?));
    reached.difference(&exported).filter_map(name).collect()
}

/// Adds the items that `json`, a part of `owner`, mentions.
fn mentions<'a>(crates: &'a Crates, owner: Item<'a>, json: &Value, found: &mut Vec<Item<'a>>) {
    for element in list(json) {
        mentions(crates, owner, element, found);
    }
    for (key, value) in json.as_object().into_iter().flatten() {
        if key == "id" {
            found.extend(resolve(crates, owner.krate, value));
        } else if ["fields", "tuple", "variants", "impls", "items"].contains(&key.as_str()) {
            for member in list(value) {
                let inner = match member.as_u64() {
                    Some(id) => &Item { id, ..owner }.json(crates)["inner"],
                    None => member,
                };
                if key != "impls" || is_listed(crates, owner, &inner["impl"]) {
                    mentions(crates, owner, inner, found);
                }
            }
        } else {
            mentions(crates, owner, value, found);
        }
    }
}

/// An impl for another of our types, such as `From<Owner>`, is listed with that type or not at all.
pub fn is_listed(crates: &Crates, owner: Item, block: &Value) -> bool {
    let target = resolve(crates, owner.krate, &block["for"]["resolved_path"]["id"]);
    block["blanket_impl"].is_null() && target.is_none_or(|target| target == owner)
}

/// The item that `id` means in the JSON of `krate`, if one of our crates defines it.
fn resolve<'a>(crates: &'a Crates, krate: &str, id: &Value) -> Option<Item<'a>> {
    let summary = &crates[krate]["paths"][id.to_string()];
    let (home, json) = crates.get_key_value(summary["path"][0].as_str()?)?;
    if home == krate {
        return Some(Item { krate: home, id: id.as_u64()? });
    }
    let is_same = |it: &Value| it["path"] == summary["path"] && it["kind"] == summary["kind"];
    let found = json["paths"].as_object()?.iter().find(|(_, it)| is_same(it));
    let (id, _) = found.unwrap_or_else(|| panic!("{home} does not document {summary}"));
    Some(Item { krate: home, id: id.parse().unwrap() })
}

pub fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}
