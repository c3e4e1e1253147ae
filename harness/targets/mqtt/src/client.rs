//! A small blocking MQTT 5 client on rumqttc's codec: QoS 1, a clean session, no reconnects.

use crate::Message;
use crate::lease::Lease;
use bytes::BytesMut;
use crashloop_core::lock;
use rumqttc::v5::mqttbytes::v5::{Connect, Filter, Packet, PubAck, Subscribe};
use rumqttc::v5::mqttbytes::{self, QoS};
use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const IN_FLIGHT_MAX: usize = 100;
const ACKS_OWED_MAX: usize = 25;
const ANSWER_WAIT_MAX: Duration = Duration::from_secs(60);
/// Stands for the CONNECT among the packets that await an acknowledgement.
const CONNECT_ID: u16 = 0;

/// Why a client could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The socket failed.
    #[error("cannot reach the broker: {0}")]
    Socket(#[from] io::Error),
    /// The connection is over, for this reason.
    #[error("the connection to the broker ended: {0}")]
    Closed(String),
    /// An acknowledgement did not come.
    #[error("the broker did not answer in {} s", ANSWER_WAIT_MAX.as_secs())]
    Unanswered,
    /// The message was not sent, for this reason. The client can still be used.
    #[error("the message cannot be sent: {0}")]
    Unsendable(String),
}

/// One connection. Threads may share it by reference.
pub struct Client {
    writer: Mutex<(TcpStream, BytesMut)>,
    shared: Arc<Shared>,
    /// Keeps the embedded broker from being handed to another user.
    _lease: Option<Arc<Lease>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    last_id: u16,
    unanswered: BTreeSet<u16>,
    inbox: VecDeque<(u16, Message)>,
    acks_owed: Vec<u16>,
    closed: Option<String>,
}

impl Client {
    /// Connects, and waits for the CONNACK.
    pub fn connect(address: SocketAddr) -> Result<Self, ClientError> {
        Self::open(address, None)
    }

    pub(crate) fn open(
        address: SocketAddr,
        lease: Option<Arc<Lease>>,
    ) -> Result<Self, ClientError> {
        static CLIENTS: AtomicU64 = AtomicU64::new(0);
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(ANSWER_WAIT_MAX))?;
        let shared = Arc::new(Shared::default());
        lock(&shared.state).unanswered.insert(CONNECT_ID);
        let (incoming, reader) = (socket.try_clone()?, shared.clone());
        std::thread::Builder::new().name("mqtt client".to_owned()).spawn(move || {
            let Err(reason) = reader.read_all(incoming);
            lock(&reader.state).closed = Some(reason.to_string());
            reader.changed.notify_all();
        })?;
        let client = Self { writer: Mutex::new((socket, BytesMut::new())), shared, _lease: lease };
        let number = CLIENTS.fetch_add(1, Ordering::Relaxed);
        let client_id = format!("crashloop-{}-{number}", std::process::id());
        let connect =
            Connect { keep_alive: u16::MAX, client_id, clean_start: true, properties: None };
        client.write([Packet::Connect(connect, None, None)])?;
        client.await_answer(CONNECT_ID)?;
        Ok(client)
    }

    /// Subscribes at QoS 1, and waits for the SUBACK.
    pub fn subscribe(&self, filter: &str) -> Result<(), ClientError> {
        let pkid = self.next_id()?;
        let filters = vec![Filter::new(filter, QoS::AtLeastOnce)];
        self.write([Packet::Subscribe(Subscribe { pkid, filters, properties: None })])?;
        self.await_answer(pkid)
    }

    /// Publishes at QoS 1, and waits for the PUBACK.
    pub fn publish(&self, message: &Message) -> Result<(), ClientError> {
        self.await_answer(self.send(message)?)
    }

    /// Publishes at QoS 1. It waits only while 100 earlier messages are unacknowledged.
    pub fn publish_without_waiting(&self, message: &Message) -> Result<(), ClientError> {
        self.send(message).map(drop)
    }

    /// Waits until everything that was published has been acknowledged.
    pub fn flush(&self) -> Result<(), ClientError> {
        self.wait(ANSWER_WAIT_MAX, |state| state.unanswered.is_empty()).map(drop)
    }

    /// The next message, or `None` if there is none within `wait_max`.
    pub fn receive(&self, wait_max: Duration) -> Result<Option<Message>, ClientError> {
        let mut state = match self.wait(wait_max, |state| !state.inbox.is_empty()) {
            Err(ClientError::Unanswered) => return Ok(None),
            state => state?,
        };
        let Some((pkid, message)) = state.inbox.pop_front() else { return Ok(None) };
        // Acknowledging only what was taken keeps the inbox within the broker's own window.
        if pkid != 0 {
            state.acks_owed.push(pkid);
        }
        if state.acks_owed.len() >= ACKS_OWED_MAX {
            drop(state);
            // MQTT wants them in order, so they are collected under the writer's lock.
            self.write(std::iter::once(()).flat_map(|()| {
                let owed = std::mem::take(&mut lock(&self.shared.state).acks_owed);
                owed.into_iter().map(|pkid| Packet::PubAck(PubAck::new(pkid, None)))
            }))?;
        }
        Ok(Some(message))
    }

    fn send(&self, message: &Message) -> Result<u16, ClientError> {
        let properties = message.user_properties.iter().flat_map(|(key, value)| [key, value]);
        let mut strings = properties.chain(&message.content_type).chain([&message.topic]);
        if strings.any(|string| string.len() > usize::from(u16::MAX)) {
            return Err(ClientError::Unsendable("a string is over 65,535 bytes".to_owned()));
        }
        let pkid = self.next_id()?;
        self.write([Packet::Publish(message.to_publish(QoS::AtLeastOnce, pkid))])?;
        Ok(pkid)
    }

    fn next_id(&self) -> Result<u16, ClientError> {
        let mut state =
            self.wait(ANSWER_WAIT_MAX, |state| state.unanswered.len() < IN_FLIGHT_MAX)?;
        let id = state.last_id.checked_add(1).unwrap_or(1);
        state.last_id = id;
        state.unanswered.insert(id);
        Ok(id)
    }

    fn await_answer(&self, id: u16) -> Result<(), ClientError> {
        self.wait(ANSWER_WAIT_MAX, |state| !state.unanswered.contains(&id)).map(drop)
    }

    fn wait(
        &self,
        wait_max: Duration,
        ready: impl Fn(&State) -> bool,
    ) -> Result<MutexGuard<'_, State>, ClientError> {
        let waiting = |state: &mut State| !ready(state) && state.closed.is_none();
        let waited =
            self.shared.changed.wait_timeout_while(lock(&self.shared.state), wait_max, waiting);
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if ready(&state) {
            return Ok(state);
        }
        Err(state.closed.clone().map_or(ClientError::Unanswered, ClientError::Closed))
    }

    fn write(&self, packets: impl IntoIterator<Item = Packet>) -> Result<(), ClientError> {
        let (socket, buffer) = &mut *lock(&self.writer);
        buffer.clear();
        for packet in packets {
            packet.write(buffer, None).map_err(io::Error::other)?;
        }
        Ok(socket.write_all(buffer)?)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        lock(&self.writer).0.shutdown(Shutdown::Both).ok();
    }
}

impl Shared {
    fn read_all(&self, mut socket: TcpStream) -> io::Result<std::convert::Infallible> {
        let (mut chunk, mut buffer) = (vec![0; 128 << 10], BytesMut::new());
        loop {
            let length = socket.read(&mut chunk)?;
            if length == 0 {
                return Err(io::Error::other("the broker closed it"));
            }
            // A delayed TCP ACK would stall a broker that uses Nagle's algorithm for 40 ms.
            #[cfg(target_os = "linux")]
            std::os::linux::net::TcpStreamExt::set_quickack(&socket, true)?;
            buffer.extend_from_slice(&chunk[..length]);
            let mut state = lock(&self.state);
            loop {
                match Packet::read(&mut buffer, None) {
                    Ok(packet) => state.take_in(packet)?,
                    Err(mqttbytes::Error::InsufficientBytes(_)) => break,
                    Err(cause) => return Err(io::Error::other(cause)),
                }
            }
            drop(state);
            self.changed.notify_all();
        }
    }
}

impl State {
    fn take_in(&mut self, packet: Packet) -> io::Result<()> {
        let answered = match packet {
            Packet::ConnAck(_) => CONNECT_ID,
            Packet::SubAck(ack) => ack.pkid,
            Packet::PubAck(ack) => ack.pkid,
            Packet::Publish(publish) => {
                self.inbox.push_back((publish.pkid, Message::from_publish(publish)));
                return Ok(());
            }
            other => return Err(io::Error::other(format!("the broker sent {other:?}"))),
        };
        self.unanswered.remove(&answered);
        Ok(())
    }
}
