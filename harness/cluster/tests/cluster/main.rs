//! The API server model, against its specification, a real server and real clients.

mod admissible;
mod background;
mod clients;
mod conformance;
mod differential;
mod model;
mod support;
mod webhooks;
