//! Tests an outside program that serves admission or conversion webhooks.
//!
//! [`Manifests`] say what it serves, and a [`Setup`] how it is started. [`explore`] makes cold
//! starts, then plays the API server: each case is a request that goes through the program's
//! webhooks in the server's order, a conversion there and back, or several of them at once.

mod api;
mod call;
mod checks;
mod compare;
mod coverage;
mod exhibit;
mod fact;
mod manifests;
mod plan;
mod rig;
mod search;
mod step;
mod subresource;
mod wire;

pub use checks::checks;
pub use manifests::{Manifests, ManifestsError};
pub use search::{Explored, Setup, explore, replay};
