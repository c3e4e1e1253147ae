//! A plain broker on a loopback port: the one that agents are tested on, with no fault and no check.
//!
//! A broker that nobody uses any more waits for the next [`Broker::start`], because a client that
//! knows only its address may still be connected.

use crate::fault_broker::FaultBroker;
use crate::lease::Lease;
use crate::{Client, ClientError};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

const TURN_TIME_MAX: Duration = Duration::from_secs(3600);

/// An embedded broker, which is the caller's alone until it and its clients are dropped.
#[derive(Debug)]
pub struct Broker(Arc<Lease>);

impl Broker {
    /// The broker drops messages, silently, when a subscriber falls too far behind. It drops none
    /// while the topics and payloads that are published but not yet received stay within this size.
    pub const WINDOW_BYTES: usize = crate::fault_broker::WINDOW_BYTES;

    /// A broker that is listening.
    pub fn start() -> io::Result<Self> {
        Ok(Self(Arc::new(Lease::take_or(launch)?)))
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.0.address
    }

    /// A new client of this broker.
    pub fn client(&self) -> Result<Client, ClientError> {
        Client::open(self.address(), Some(self.0.clone()))
    }
}

fn launch() -> io::Result<SocketAddr> {
    let mut broker = FaultBroker::open_plain()?;
    let address = (Ipv4Addr::LOCALHOST, broker.port()?).into();
    let serve = move || while broker.turn(TURN_TIME_MAX).is_ok() {};
    std::thread::Builder::new().name("broker".to_owned()).spawn(serve)?;
    Ok(address)
}
