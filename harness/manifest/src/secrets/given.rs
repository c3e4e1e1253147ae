//! The Secrets that the user gave, and putting their values back into a finding.

use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_core::{Finding, secrets};
use serde_json::Value;
use std::collections::BTreeSet;

use super::values::{entries, exempt_public, secrets_in};
use super::{LAST_APPLIED, MASKS, children, masked};
use crate::json::Json;

/// The Secrets that the user gave. Of two with one name, the first counts.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<Value>);

impl Secrets {
    /// Adds the Secrets in `objects`, whose values are masked in any text from now on.
    pub fn learn<'a>(&mut self, objects: impl IntoIterator<Item = &'a Value>) {
        let objects = Value::from_iter(objects.into_iter().cloned());
        exempt_public(&objects);
        // Within one set of manifests the later counts, as with `kubectl apply`.
        for secret in secrets_in(&objects).into_iter().rev() {
            for (key, value) in entries(secret).into_iter().filter(|(_, it)| !it.is_empty()) {
                secrets::add_given(&label(secret, key), &value);
            }
            self.0.push(secret.clone());
        }
        if !self.is_empty() {
            objects.items().iter().for_each(learn_copies);
        }
    }

    /// Keeps the names in the manifests of `finding` from being masked, as in the run that made it.
    pub fn exempt_names_in(finding: &Finding) {
        finding.context.iter().for_each(exempt_public);
    }

    /// Whether none of them holds a value.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|secret| entries(secret).is_empty())
    }

    /// `finding` as the subject met it, and the names of the values that are still masked in it.
    pub fn restore(&self, finding: &Finding) -> (Finding, BTreeSet<String>) {
        let mut finding = finding.clone();
        let mut lacking = BTreeSet::new();
        for step in &mut finding.case.steps {
            lacking.extend(self.restore_case(step));
        }
        // Manifests hold each Secret that was given. Any other in the case was made up.
        if let Some(manifests) = &mut finding.context {
            lacking.clear();
            self.unmask(manifests, true, &mut lacking);
        }
        for input in finding.case.steps.iter_mut().chain(&mut finding.context) {
            secrets::each_string(input, &mut |text| *text = secrets::fill(text, &mut lacking));
        }
        (finding, lacking)
    }

    /// Undoes [`mask_secrets`](super::mask_secrets) in a case, or in a part of one. Returns the
    /// names of the values that it lacks.
    pub fn restore_case(&self, case: &mut Value) -> BTreeSet<String> {
        let mut lacking = BTreeSet::new();
        self.unmask(case, false, &mut lacking);
        lacking
    }

    fn unmask(&self, value: &mut Value, is_as_given: bool, lacking: &mut BTreeSet<String>) {
        if value["kind"] == "Secret" {
            let saved = value.clone();
            let original = self.original(&saved, is_as_given).unwrap_or(&Value::Null);
            for (field, mask) in MASKS {
                let is_masked = |(_, it): &(&String, &Value)| **it == mask || **it == 0;
                for (key, _) in saved[field].entries().filter(is_masked) {
                    match written_in(field, original, key) {
                        Some(real) => value[field][key] = real,
                        None => drop(lacking.insert(label(&saved, key))),
                    }
                }
            }
            let [copy, real] =
                [&saved, original].map(|it| &it["metadata"]["annotations"][LAST_APPLIED]);
            if *copy == "{}" && real.is_string() {
                value["metadata"]["annotations"][LAST_APPLIED] = real.clone();
            }
        }
        children(value).for_each(|child| self.unmask(child, is_as_given, lacking));
    }

    /// The Secret that `saved` was made from. A case may have moved it to another namespace.
    fn original(&self, saved: &Value, is_as_given: bool) -> Option<&Value> {
        let is_moved = |given: &Value| namespace(given) != namespace(saved);
        let candidates = self.0.iter().filter(|given| {
            is_named_after(name(saved), name(given)) && !(is_as_given && is_moved(given))
        });
        candidates.min_by_key(|given| (name(saved).len() - name(given).len(), is_moved(given)))
    }
}

/// Finds the strings of `object` that hold a secret escaped, in part, or inside other base64.
fn learn_copies(object: &Value) {
    let mut copies = 0;
    let place = format!("{}/{}/{}", object["kind"].text(), namespace(object), name(object));
    secrets::each_string(&mut masked(object), &mut |text| {
        copies += usize::from(secrets::add_if_copy(&format!("{place}#{}", copies + 1), text));
    });
}

/// The value of `key` in `secret`, as `field` would hold it.
fn written_in(field: &str, secret: &Value, key: &str) -> Option<Value> {
    if let Some(same) = secret[field].get(key) {
        return Some(same.clone());
    }
    let (_, bytes) = entries(secret).into_iter().find(|(known, _)| *known == key)?;
    match field {
        "data" => Some(BASE64_STANDARD.encode(bytes).into()),
        _ => String::from_utf8(bytes).ok().map(Value::from),
    }
}

/// Copies of the sample `db` are named `db-2` or `db-s2`, and one of the prefix `db-`, `db-sample`.
fn is_named_after(saved: &str, given: &str) -> bool {
    let Some(suffix) = saved.strip_prefix(given) else { return false };
    let mut parts = suffix.split('-');
    matches!(parts.next(), Some("" | "sample"))
        && parts.all(|part| part.trim_start_matches('s').parse::<u32>().is_ok())
}

fn name(secret: &Value) -> &str {
    secret["metadata"]["name"].as_str().unwrap_or(secret["metadata"]["generateName"].text())
}

fn namespace(secret: &Value) -> &str {
    secret["metadata"]["namespace"].as_str().filter(|it| !it.is_empty()).unwrap_or("default")
}

fn label(secret: &Value, key: &str) -> String {
    format!("{}/{}/{key}", namespace(secret), name(secret))
}
