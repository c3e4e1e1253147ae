//! The kinds that an API server knows without a CRD.
//!
//! Their shapes are generated (`types.txt`). Their defaults and rules are Go code in the server, so
//! they are restated here: those about one field in `rules.txt`, the rest in `defaults` and `checks`.

mod checks;
mod creation;
mod decode;
mod defaults;
mod embedded;
mod fill;
pub(crate) mod formats;
mod go_facts;
mod other_defaults;
mod resources;
mod rules;
mod schemas;
mod service_account;
pub mod types;

pub(crate) use go_facts::{Go, Knowledge};

pub(crate) use creation::{reset_status, run_pod_plugins};
pub(crate) use decode::decode;
pub(crate) use embedded::is_often_embedded;
pub(crate) use resources::kinds;
pub(crate) use schemas::object_meta;
pub use service_account::{TOKEN_VOLUME_PREFIX, apply_service_account};
