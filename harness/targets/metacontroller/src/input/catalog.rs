//! The kinds that the cluster knows, as discovery would list them.

use crashloop_manifest::json::Json;
use crashloop_manifest::{Bundle, Kind};
use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Catalog {
    kinds: Vec<Kind>,
    /// How many of them, from the first, are built in or have a CRD.
    defined: usize,
}

impl Catalog {
    /// A kind with an object but no CRD is taken to have a status subresource, as nearly all do.
    pub fn of(bundle: &Bundle) -> Self {
        let kinds = [bundle.kinds(), &Kind::builtins()].concat();
        let mut catalog = Self { defined: kinds.len(), kinds };
        for document in bundle.samples.iter().chain(&bundle.install) {
            if catalog.kind_of(&document.value).is_none() {
                let mut kind = bundle.kind_of(&document.value);
                kind.has_status = true;
                catalog.kinds.push(kind);
            }
        }
        catalog
    }

    /// The kinds that have an object among the manifests, but no CRD.
    pub fn undefined(&self) -> &[Kind] {
        &self.kinds[self.defined..]
    }

    pub fn kind_of(&self, object: &Value) -> Option<&Kind> {
        self.kind(object["apiVersion"].text(), object["kind"].text())
    }

    fn kind(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        self.kinds.iter().find(|known| known.is(api_version, kind))
    }

    pub fn resource(&self, api_version: &str, resource: &str) -> Option<&Kind> {
        self.kinds
            .iter()
            .find(|known| known.plural == resource && known.is(api_version, &known.kind))
    }
}
