//! Where a script runs: on our broker, which the waiting clients turn, or on mosquitto.

use super::client::Client;
use super::link::{Link, UPGRADE};
use super::mosquitto::Mosquitto;
use super::packets::{Hello, Version};
use crate::fault_broker::{FaultBroker, Reset};
use crate::{Cut, Fact, Message};
use crashloop_program::net::Certificates;
use rustls::{ClientConfig, ClientConnection};
use std::cell::{Cell, RefCell, RefMut};
use std::net::TcpStream;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(1);
static CERTIFICATES: LazyLock<Certificates> =
    LazyLock::new(|| Certificates::generate(&[]).unwrap());

enum Server {
    Ours(Box<RefCell<FaultBroker>>),
    Mosquitto(Mosquitto),
}

pub struct Stage {
    server: Server,
    pub now: Cell<Instant>,
    tls: Option<Arc<ClientConfig>>,
    is_websocket: bool,
    facts: RefCell<Vec<Fact>>,
}

impl Stage {
    pub fn plain() -> Self {
        Self::ours(false, false)
    }

    pub fn ours(is_tls: bool, is_websocket: bool) -> Self {
        let tls = is_tls.then(|| CERTIFICATES.server_config());
        let broker = FaultBroker::open(&Default::default(), 0, tls).unwrap();
        let tls = is_tls.then(|| Arc::new(CERTIFICATES.client_config()));
        Self { tls, is_websocket, ..Self::on(Server::Ours(Box::new(broker.into()))) }
    }

    /// `limits` are lines of its configuration.
    pub fn mosquitto(limits: &str) -> Self {
        Self::on(Server::Mosquitto(Mosquitto::start(limits)))
    }

    /// Runs `script` in both versions of MQTT over each transport, each time on a new broker.
    pub fn everywhere(script: impl Fn(&Self, Version)) {
        for (is_tls, is_websocket) in [(false, false), (false, true), (true, false), (true, true)] {
            for version in [Version::V3, Version::V5] {
                println!("{version:?}, TLS {is_tls}, WebSocket {is_websocket}");
                script(&Self::ours(is_tls, is_websocket), version);
            }
        }
    }

    fn on(server: Server) -> Self {
        let now = Instant::now().into();
        Self { server, now, tls: None, is_websocket: false, facts: RefCell::default() }
    }

    pub fn is_ours(&self) -> bool {
        matches!(self.server, Server::Ours(_))
    }

    pub fn broker(&self) -> RefMut<'_, FaultBroker> {
        let Server::Ours(broker) = &self.server else { panic!("this is mosquitto") };
        broker.borrow_mut()
    }

    /// A connection on which nothing has been said, not even to upgrade it.
    pub fn link(&self) -> Link {
        let socket = match &self.server {
            Server::Mosquitto(mosquitto) => self.until(|| mosquitto.connect()),
            Server::Ours(_) => {
                let stream =
                    TcpStream::connect(("127.0.0.1", self.broker().port().unwrap())).unwrap();
                stream.set_nodelay(true).unwrap();
                stream.into()
            }
        };
        let tls = |config| ClientConnection::new(config, "localhost".try_into().unwrap()).unwrap();
        Link::new(socket, self.tls.clone().map(tls))
    }

    /// A client that has not yet sent its CONNECT.
    pub fn dial(&self, version: Version) -> Client<'_> {
        let mut link = self.link();
        if self.is_websocket {
            link.send(UPGRADE.as_bytes());
            self.until(|| {
                link.pump();
                link.take_upgrade()
            });
        }
        Client::new(self, link, version)
    }

    /// Asserts that the CONNACK says `outcome`.
    #[track_caller]
    pub fn connect_as(&self, hello: &Hello, outcome: &str) -> Client<'_> {
        let mut client = self.dial(hello.version);
        client.link.send(&hello.packet());
        assert_eq!(client.next(), outcome);
        client
    }

    #[track_caller]
    pub fn connect(&self, hello: &Hello) -> Client<'_> {
        self.connect_as(hello, "new")
    }

    #[track_caller]
    pub fn resume(&self, hello: &Hello) -> Client<'_> {
        self.connect_as(hello, "resumed")
    }

    /// A new client with a subscription.
    #[track_caller]
    pub fn subscriber(&self, hello: &Hello, filter: &str, qos: u8) -> Client<'_> {
        let mut client = self.connect(hello);
        client.subscribe(filter, qos);
        client
    }

    /// Lets time pass. mosquitto counts in whole seconds, so it gets two more.
    pub fn pass(&self, time: Duration) {
        if self.is_ours() {
            self.now.set(self.now.get() + time);
            self.turn();
        } else {
            thread::sleep(time + Duration::from_secs(2));
            // Its loop has then run since, however loaded the machine is.
            self.connect(&Version::V3.named("clock")).hears(&[]);
        }
    }

    #[track_caller]
    pub fn until<T>(&self, mut found: impl FnMut() -> Option<T>) -> T {
        let started = Instant::now();
        loop {
            if let Some(found) = found() {
                return found;
            }
            assert!(started.elapsed() < PATIENCE, "{:#?}", self.facts.borrow());
            self.turn();
        }
    }

    pub fn turn(&self) {
        let Server::Ours(broker) = &self.server else { return thread::sleep(POLL) };
        let mut broker = broker.borrow_mut();
        broker.wait(POLL).unwrap();
        self.facts.borrow_mut().extend(broker.work(self.now.get()).unwrap());
    }

    pub fn inject(&self, topic: &str) -> u64 {
        self.broker().publish(&Message::new(topic, "x"))
    }

    /// Injects a fault, and waits for it to fire.
    pub fn reset(&self, after_packets: u32, sessions_lost: bool, cut: Option<Cut>) {
        *self.broker().reset() = Some(Reset { after_packets, sessions_lost, cut });
        self.until(|| (!self.broker().is_reset_pending()).then_some(()));
    }

    /// The facts since the last call that are about faults, defects and ends.
    pub fn mishaps(&self) -> Vec<Fact> {
        use Fact::{Closed, Cut, Malformed, Refused, Reset};
        let mut facts = self.facts.take();
        facts.retain(|it| {
            matches!(it, Closed | Cut(_) | Malformed { .. } | Refused(_) | Reset { .. })
        });
        facts
    }

    /// Asserts that one packet was malformed, and gives its defect.
    #[track_caller]
    pub fn defect(&self) -> &'static str {
        match self.mishaps()[..] {
            [Fact::Malformed { defect, .. }] | [Fact::Malformed { defect, .. }, Fact::Closed] => {
                defect
            }
            ref others => panic!("{others:?}"),
        }
    }
}
