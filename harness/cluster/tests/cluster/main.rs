//! The API server model, against its specification, a real server and real clients.

mod differential;
mod support;
