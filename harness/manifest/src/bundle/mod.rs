//! Classifies the user's input into descriptions of the subject, and samples.

mod error;
mod helm;
mod install;
mod invariants;
mod kustomize;
mod load;
mod recount;
mod renderer;
mod spelling;

use serde_json::Value;

use crate::invariant::DeclaredInvariant;
use crate::json::Json;
use crate::kind::Kind;
use crate::read::Document;
pub use error::BundleError;
pub use helm::Chart;
pub use invariants::{declared_invariants, invariants_of, saved_invariants};
pub use load::{bundle_of_text, load_bundle};
pub use recount::count_as_installation;

/// The documents of `-f` and `-k`, by what they are for.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// CustomResourceDefinitions.
    pub crds: Vec<Document>,
    /// Mutating and validating webhook configurations.
    pub webhooks: Vec<Document>,
    /// Metacontroller's composite and decorator controllers.
    #[doc(hidden)]
    pub metacontrollers: Vec<Document>,
    /// What installs the subject, such as its own Deployment and RBAC. These are not mutated.
    pub install: Vec<Document>,
    /// Everything else.
    pub samples: Vec<Document>,
    /// How the documents were classified, and what was skipped: one line each, safe to print.
    pub notes: Vec<String>,
    kinds: Vec<Kind>,
    invariants: Vec<DeclaredInvariant>,
}

impl Bundle {
    /// Every version of every kind that its CRDs declare.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// The kind from one of its CRDs, or else the built-in one, or else one without a schema.
    pub fn kind(&self, api_version: &str, kind: &str) -> Kind {
        self.known_kind(api_version, kind).unwrap_or_else(|| Kind::schemaless(api_version, kind))
    }

    /// As [`Bundle::kind`], for an object.
    pub fn kind_of(&self, object: &Value) -> Kind {
        self.kind(object["apiVersion"].text(), object["kind"].text())
    }

    fn known_kind(&self, api_version: &str, kind: &str) -> Option<Kind> {
        let custom = self.kinds.iter().find(|known| known.is(api_version, kind));
        custom.cloned().or_else(|| Kind::builtin(api_version, kind))
    }
}
