//! An asynchronous HTTPS client whose requests share one HTTP/2 connection.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use hyper::body::Incoming;
use tokio::sync::Mutex;

use crate::net::connection::{Connection, Target};
use crate::net::{Certificates, Protocol, SendError};

/// Sends any number of requests at once to a port of 127.0.0.1. Clones share the connection, which
/// lives on the tokio runtime that opened it.
#[derive(Debug, Clone)]
pub struct SharedClient(Arc<(Target, Mutex<Option<Connection>>)>);

impl SharedClient {
    /// A client that trusts only the CA of `certificates`.
    pub fn new(port: u16, certificates: &Certificates) -> Self {
        let target = Target {
            network: Default::default(),
            port,
            tls: Some(certificates.client_config()),
            protocol: Protocol::Http2,
        };
        Self(Arc::new((target, Mutex::new(None))))
    }

    /// Sends a request, and returns once the headers are in. It sets no time limit.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Incoming>, SendError> {
        let (target, slot) = &*self.0;
        let mut slot = slot.lock().await;
        if slot.as_ref().and_then(Connection::share).is_none() {
            *slot = Some(Connection::open(target).await?);
        }
        let mut connection = slot.as_ref().and_then(Connection::share).ok_or(SendError::Closed)?;
        drop(slot);
        connection.send(target, request).await
    }
}
