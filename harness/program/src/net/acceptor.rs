//! The server's side of a TLS handshake, with the cheapest key exchange that the client knows.
//!
//! Whenever rustls may, it chooses P-384, for which a client has to send a second hello. Every case
//! makes new connections, so that is a cost worth avoiding.

use std::io;
use std::sync::Arc;

use rustls::{NamedGroup, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::server::TlsStream;

use crate::net::Certificates;

#[derive(Clone)]
pub(super) struct Acceptor {
    x25519: Arc<ServerConfig>,
    any: Arc<ServerConfig>,
}

impl Acceptor {
    pub fn new(certificates: &Certificates) -> Self {
        let x25519 = Arc::new(certificates.x25519_server_config());
        Self { x25519, any: Arc::new(certificates.server_config()) }
    }

    pub async fn accept(self, socket: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let handshake = LazyConfigAcceptor::new(Default::default(), socket).await?;
        let groups = handshake.client_hello().named_groups().unwrap_or_default();
        let config = if groups.contains(&NamedGroup::X25519) { self.x25519 } else { self.any };
        handshake.into_stream(config).await
    }
}
