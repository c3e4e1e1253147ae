//! Tests an outside program that serves admission or conversion webhooks.
//!
//! [`Manifests`] say what it serves, and a [`Setup`] how it is started. [`search`] makes cold
//! starts, then plays the API server: each case is a request that goes through the program's
//! webhooks in the server's order, a conversion there and back, or several of them at once.
//! It plays the kubelet too, which sends SIGTERM and renews the certificate.

mod api;
mod attachments;
mod calibrate;
mod cases;
mod checks;
mod client;
mod compare;
mod fact;
mod inputs;
mod kubelet;
mod learn;
mod manifests;
mod registry;
mod review;
mod run;
mod search;
mod setup;
mod step;
mod strategy;
mod subresource;
mod traffic;

pub use checks::checks;
pub use manifests::{Manifests, ManifestsError};
pub use search::{replay, search};
pub use setup::Setup;
