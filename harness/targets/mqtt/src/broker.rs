//! rumqttd as it comes, speaking MQTT 5 on a loopback port.
//!
//! A rumqttd router cannot be stopped, and keeps its logs. So a broker that nobody uses any more
//! waits for the next [`Broker::start`], and memory follows the number in use at one time.

use crate::lease::Lease;
use crate::message::PACKET_BYTES_MAX;
use crate::{Client, ClientError};
use rumqttd::protocol::v5::V5;
use rumqttd::{ConnectionSettings, LinkType, Router, RouterConfig, Server, ServerSettings};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};

const SEGMENT_BYTES: usize = 256 << 10;
const SEGMENTS_MAX: usize = 16;
const BIND_TRIES_MAX: usize = 10;

/// An embedded broker, which is the caller's alone until it and its clients are dropped.
#[derive(Debug)]
pub struct Broker(Arc<Lease>);

impl Broker {
    /// The broker drops messages, silently, when a subscriber falls too far behind. It drops none
    /// while the topics and payloads that are published but not yet received stay within this size.
    pub const WINDOW_BYTES: usize = 3 << 20;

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

/// Each filter that anyone subscribes to gets a log of its own.
fn router() -> Router {
    let config = RouterConfig {
        max_connections: 1024,
        max_outgoing_packet_count: 100,
        max_segment_size: SEGMENT_BYTES,
        max_segment_count: SEGMENTS_MAX,
        ..RouterConfig::default()
    };
    Router::new(0, config)
}

fn launch() -> io::Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (report, bound) = mpsc::channel();
    let router = router().spawn();
    // rumqttd does not say which port it got, so we name one, which someone may take first.
    let serve = async move {
        for _ in 0..BIND_TRIES_MAX {
            let Ok(address) = free_address() else { continue };
            let mut server = Server::new(settings(address), router.clone(), V5);
            let mut serving = std::pin::pin!(server.start(LinkType::Remote));
            tokio::select! {
                biased;
                _ = &mut serving => continue,
                () = std::future::ready(()) => report.send(address).ok(),
            };
            serving.await.ok();
        }
    };
    std::thread::Builder::new().name("broker".to_owned()).spawn(move || runtime.block_on(serve))?;
    bound.recv().map_err(|_| io::Error::other("the broker found no free loopback port"))
}

fn free_address() -> io::Result<SocketAddr> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()
}

fn settings(listen: SocketAddr) -> ServerSettings {
    ServerSettings {
        name: "crashloop".to_owned(),
        listen,
        tls: None,
        next_connection_delay_ms: 0,
        connections: ConnectionSettings {
            connection_timeout_ms: u16::MAX,
            max_payload_size: PACKET_BYTES_MAX,
            max_inflight_count: 100,
            auth: None,
            external_auth: None,
            dynamic_filters: false,
        },
    }
}
