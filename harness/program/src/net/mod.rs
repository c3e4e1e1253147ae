//! Loopback HTTP and HTTPS servers and clients, and throwaway certificates.
//!
//! ```
//! use crashloop_program::net::{Certificates, Client, Server};
//!
//! let tls = Certificates::generate(&[])?;
//! let server = Server::handle(Some(&tls), |request| {
//!     Ok(http::Response::new(request.uri().path().to_owned().into()))
//! })?;
//! let reply = Client::new(server.port()).tls(&tls).get("/hello")?;
//! assert_eq!(reply.body(), "/hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod acceptor;
mod certificates;
mod client;
mod connection;
mod failure;
mod gzip;
mod line;
mod network;
mod redirect;
mod relay;
mod server;
mod shared;
mod trust;
mod waiting;
pub mod websocket;

pub use certificates::{CertificateError, Certificates};
pub use client::{Client, Lines};
pub use connection::Protocol;
pub use failure::SendError;
pub use hyper::body::Incoming;
pub use line::HeldRequest;
pub use network::Network;
pub use relay::Relay;
pub use server::{Abort, Server};
pub use shared::SharedClient;
pub use trust::{CaBundle, Presented, Trust};
