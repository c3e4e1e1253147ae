//! Any [`Api`] on a port of 127.0.0.1.

use std::io;

use crashloop_net::{Certificates, Server};
use crashloop_process::ApiAccess;

use super::remote::Address;
use crate::{Api, ApiService, Remote};

/// Serves an [`Api`] over HTTPS, in HTTP/2 and HTTP/1.1, until it is dropped. It checks no token.
#[derive(Debug)]
pub struct Loopback {
    address: Address,
    _server: Server,
}

impl Loopback {
    /// Starts serving on a free port, on a thread of its own.
    pub fn serve(api: impl Api) -> io::Result<Self> {
        let certificates = Certificates::generate(&[]).map_err(io::Error::other)?;
        let server = Server::serve(Some(&certificates), ApiService::new(api))?;
        let address = Address { port: server.port(), certificates, token: "crashloop".into() };
        Ok(Self { address, _server: server })
    }

    /// What a subject's kubeconfig should say.
    pub fn access(&self) -> ApiAccess {
        self.address.access()
    }

    /// A blocking client.
    pub fn client(&self) -> Remote {
        Remote::new(self.address.clone())
    }
}
