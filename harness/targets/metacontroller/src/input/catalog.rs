//! The kinds that the cluster knows, as discovery would list them.

use crate::object::Object;
use crashloop_manifest::{Bundle, Kind};

#[derive(Debug)]
pub(crate) struct Catalog(Vec<Kind>);

impl Catalog {
    /// A kind with an object but no CRD is taken to have a status subresource, as nearly all do.
    pub fn of(bundle: &Bundle) -> Self {
        let mut catalog = Self([bundle.kinds(), &Kind::builtins()].concat());
        for document in bundle.samples.iter().chain(&bundle.install) {
            if catalog.kind(document.value.api_version(), document.value.kind()).is_none() {
                let mut kind = bundle.kind_of(&document.value);
                kind.has_status = true;
                catalog.0.push(kind);
            }
        }
        catalog
    }

    pub fn kind(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        self.0.iter().find(|known| known.is(api_version, kind))
    }

    pub fn resource(&self, api_version: &str, resource: &str) -> Option<&Kind> {
        self.0.iter().find(|known| known.plural == resource && known.is(api_version, &known.kind))
    }
}
