//! The loopback network that a program is on: this machine's, or that of its sandbox.

use crate::sandbox::Sandbox;
use socket2::{Domain, Protocol, Socket, Type};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

const BACKLOG: i32 = 1024;

/// Makes sockets. By default, they are on this machine's own network.
#[derive(Clone, Debug, Default)]
pub struct Network(pub(crate) Option<Arc<Sandbox>>);

impl Network {
    /// Listens on `port` of 127.0.0.1, or on a free one if that is 0.
    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        self.listen_at(Ipv4Addr::LOCALHOST, port)
    }

    /// Listens on `port` of every address of a sandbox, all of which are on loopback. This
    /// machine's own network has others, so it gives `None`.
    pub(crate) fn listen_on_every_address(&self, port: u16) -> Option<io::Result<TcpListener>> {
        self.0.is_some().then(|| self.listen_at(Ipv4Addr::UNSPECIFIED, port))
    }

    fn listen_at(&self, address: Ipv4Addr, port: u16) -> io::Result<TcpListener> {
        let socket = self.socket(Domain::IPV4, Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.bind(&SocketAddr::from((address, port)).into())?;
        socket.listen(BACKLOG)?;
        Ok(socket.into())
    }

    pub(crate) fn socket(
        &self,
        domain: Domain,
        kind: Type,
        protocol: Option<Protocol>,
    ) -> io::Result<Socket> {
        match &self.0 {
            Some(sandbox) => sandbox.socket(domain, kind, protocol),
            None => Socket::new(domain, kind, protocol),
        }
    }
}
