//! The exclusive use of a running broker, which is kept for the next user afterwards.

use crashloop_core::lock;
use std::io;
use std::net::SocketAddr;
use std::sync::Mutex;

static IDLE: Mutex<Vec<SocketAddr>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub(crate) struct Lease {
    pub address: SocketAddr,
}

impl Lease {
    /// Takes an idle broker, or else the one that `launch` starts.
    pub fn take_or(launch: fn() -> io::Result<SocketAddr>) -> io::Result<Self> {
        let idle = lock(&IDLE).pop();
        Ok(Self { address: idle.map_or_else(launch, Ok)? })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&IDLE).push(self.address);
    }
}
