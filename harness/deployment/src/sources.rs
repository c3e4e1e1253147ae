//! The ConfigMaps and Secrets that a Pod reads.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Bundle, Document};

use crate::Error;
use crate::objects::namespace;

pub(crate) const CONFIG_MAP: &str = "ConfigMap";
pub(crate) const SECRET: &str = "Secret";

/// The content of one of them, by key.
pub(crate) type Data = BTreeMap<String, Vec<u8>>;

/// What the content is for. Variables cannot come from a ConfigMap's `binaryData`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Variables,
    Files,
}

pub(crate) struct Sources<'a> {
    bundle: &'a Bundle,
    namespace: &'a str,
    /// The documents that have been looked up.
    pub used: Vec<&'a Document>,
}

impl<'a> Sources<'a> {
    pub fn new(bundle: &'a Bundle, namespace: &'a str) -> Self {
        Self { bundle, namespace, used: Vec::new() }
    }

    /// The object in the Pod's namespace, or else one that names none: `kubectl apply -n` would put
    /// it there.
    pub fn find(&mut self, kind: &str, name: &str) -> Option<&'a Document> {
        let all = self.bundle.install.iter().chain(&self.bundle.samples);
        let named = all.filter(|it| {
            (it.api_version(), it.kind(), it.name()) == (Some("v1"), Some(kind), Some(name))
        });
        let at_home = named.clone().rfind(|it| namespace(&it.value) == self.namespace);
        let is_homeless = |it: &&Document| it.value["metadata"]["namespace"].is_zero();
        let found = at_home.or_else(|| named.clone().rfind(is_homeless));
        self.used.extend(found);
        found
    }

    /// `None` if the manifests lack the object.
    pub fn data(&mut self, kind: &str, name: &str, purpose: Use) -> Result<Option<Data>, Error> {
        let Some(document) = self.find(kind, name) else { return Ok(None) };
        // Each field, and whether it is in base64. A later one overrides an earlier.
        let fields: &[_] = match (kind, purpose) {
            (SECRET, _) => &[("data", true), ("stringData", false)],
            (_, Use::Files) => &[("binaryData", true), ("data", false)],
            (_, Use::Variables) => &[("data", false)],
        };
        let mut data = Data::new();
        for (field, is_encoded) in fields {
            let entries = &document.value[field];
            if !entries.is_null() && !entries.is_object() {
                return Err(Error::at(document, format!("{field} is not a map")));
            }
            for (key, value) in entries.entries() {
                // These messages leave the value out, since it may be secret.
                let refused = |cause| Error::at(document, format!("{field}.{key} {cause}"));
                if !value.is_string() && !value.is_null() {
                    return Err(refused("is not a string; put it in quotes"));
                }
                let bytes = if *is_encoded {
                    let decoded = BASE64_STANDARD.decode(value.text().replace(['\r', '\n'], ""));
                    decoded.map_err(|_| refused("is not base64"))?
                } else {
                    value.text().into()
                };
                data.insert(key.clone(), bytes);
            }
        }
        Ok(Some(data))
    }

    pub fn lacks_object(&self, kind: &str, name: &str) -> String {
        format!("{kind} {}/{name} is not in the manifests; add it with -f", self.namespace)
    }

    pub fn lacks_key(&mut self, kind: &str, name: &str, key: &str) -> String {
        let place = self.find(kind, name).map(Document::place).unwrap_or_default();
        format!("{kind} {name} ({place}) has no key {key:?}")
    }
}
