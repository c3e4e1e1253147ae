//! rumqttd's router, which logs each message under the filters that it matches.
//!
//! It is reached through one local link that is never closed and never unsubscribes. Its faults are
//! kept out of reach: every name gets an ASCII prefix, and each batch is read back before the logs
//! can overflow.

use crate::broker::{SEGMENT_BYTES, router};
use bytes::{Buf, BufMut, Bytes};
use rumqttd::Notification;
use rumqttd::local::{LinkBuilder, LinkRx, LinkTx};
use rumqttd::protocol::{
    self, Filter, Packet, PingReq, Publish, QoS, RetainForwardRule, Subscribe, SubscribeProperties,
};
use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

/// A batch of one segment's size touches two of them.
const SEGMENTS_MAX: usize = 4;
const ANSWER_WAIT_MAX: Duration = Duration::from_secs(60);

/// A message between its publisher and its subscribers.
#[derive(Clone, Debug)]
pub(super) struct Letter {
    pub topic: Bytes,
    pub properties: Bytes,
    pub payload: Bytes,
    pub qos: u8,
    pub retain: bool,
    pub sender: Sender,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sender {
    /// The agent, in the session with this number.
    Session(u64),
    /// Crashloop, which numbers its own messages.
    Ticket(u64),
}

/// A letter, and the numbers of the filters that it matched.
pub(super) type Routed = (Letter, Vec<usize>);

pub(super) struct Routing {
    to_router: LinkTx,
    from_router: LinkRx,
    filters: HashMap<String, usize>,
    batch_letters: u32,
    batch_bytes: usize,
    routed: Vec<Routed>,
}

/// Whether a subscription to `filter` gets what is published on `topic`.
pub(crate) fn matches(topic: &str, filter: &str) -> bool {
    protocol::matches(&prefixed(topic), &prefixed(filter))
}

/// The two prefixes also keep wildcards from matching topics that start with `$`.
fn prefix(name: &[u8]) -> &'static str {
    if name.starts_with(b"$") { "s/" } else { "t/" }
}

fn prefixed(name: &str) -> String {
    [prefix(name.as_bytes()), name].concat()
}

impl Routing {
    pub fn start() -> io::Result<Self> {
        let link = LinkBuilder::new("tap", router(SEGMENTS_MAX).spawn()).build();
        let (to_router, from_router, _) = link.map_err(io::Error::other)?;
        let (filters, routed) = Default::default();
        Ok(Self { to_router, from_router, filters, batch_letters: 0, batch_bytes: 0, routed })
    }

    /// Has the router keep a log for `filter`, and gives its number.
    pub fn subscribe(&mut self, filter: &str) -> usize {
        let next = self.filters.len() + 1;
        *self.filters.entry(filter.to_owned()).or_insert_with(|| {
            let filters = vec![Filter {
                path: prefixed(filter),
                qos: QoS::AtMostOnce,
                nolocal: false,
                preserve_retain: false,
                retain_forward_rule: RetainForwardRule::Never,
            }];
            let properties = SubscribeProperties { id: Some(next), user_properties: Vec::new() };
            let subscribe = Packet::Subscribe(Subscribe { pkid: 1, filters }, Some(properties));
            self.to_router.buffer().push_back(subscribe);
            next
        })
    }

    /// Adds to the batch. The letter is copied, so that a log does not pin a whole read buffer.
    pub fn post(&mut self, letter: &Letter) -> io::Result<()> {
        if self.filters.is_empty() {
            return Ok(());
        }
        let (is_ours, sender) = match letter.sender {
            Sender::Session(number) => (false, number),
            Sender::Ticket(number) => (true, number),
        };
        let mut envelope = Vec::with_capacity(19 + letter.properties.len() + letter.payload.len());
        envelope.put_u32(self.batch_letters);
        envelope.put_slice(&[letter.qos, letter.retain.into(), is_ours.into()]);
        envelope.put_u64(sender);
        envelope.put_u32(letter.properties.len() as u32);
        envelope.put_slice(&letter.properties);
        envelope.put_slice(&letter.payload);
        let topic = [prefix(&letter.topic).as_bytes(), &letter.topic].concat();
        let publish = Publish::new(topic, envelope, false);
        self.batch_letters += 1;
        self.batch_bytes += publish.len() + 2;
        self.to_router.buffer().push_back(Packet::Publish(publish, None));
        if self.batch_bytes >= SEGMENT_BYTES { self.finish_batch() } else { Ok(()) }
    }

    /// Everything that was posted and matches a filter, in the order of posting.
    pub fn collect(&mut self) -> io::Result<Vec<Routed>> {
        if self.batch_letters > 0 {
            self.finish_batch()?;
        }
        Ok(std::mem::take(&mut self.routed))
    }

    /// The router answers a ping before it reads its logs. So the batch is whole at the answer to a
    /// second ping, unless the router had to pause in between.
    fn finish_batch(&mut self) -> io::Result<()> {
        let mut batch: Vec<Option<Routed>> = vec![None; self.batch_letters as usize];
        (self.batch_letters, self.batch_bytes) = (0, 0);
        self.ping(&mut batch)?;
        while self.ping(&mut batch)? {}
        self.routed.extend(batch.into_iter().flatten());
        Ok(())
    }

    /// Takes in what comes before the answer, and says whether the router paused.
    fn ping(&mut self, batch: &mut [Option<Routed>]) -> io::Result<bool> {
        let sent = futures::executor::block_on(self.to_router.send(Packet::PingReq(PingReq)));
        sent.map_err(io::Error::other)?;
        let (deadline, mut paused) = (Instant::now() + ANSWER_WAIT_MAX, false);
        loop {
            match self.from_router.recv_deadline(deadline).map_err(io::Error::other)? {
                Some(Notification::Forward(forward)) => {
                    let Publish { topic, payload: mut envelope, .. } = forward.publish;
                    let slot = &mut batch[envelope.get_u32() as usize];
                    let (_, filters) = slot.get_or_insert_with(|| (open(&topic, envelope), vec![]));
                    filters.extend(forward.properties.unwrap_or_default().subscription_identifiers);
                }
                Some(Notification::Unschedule) => {
                    paused = true;
                    self.from_router.ready().map_err(io::Error::other)?;
                }
                Some(other) => {
                    if matches!(other.into(), Some(Packet::PingResp(_))) {
                        return Ok(paused);
                    }
                }
                None => {}
            }
        }
    }
}

fn open(topic: &Bytes, mut envelope: Bytes) -> Letter {
    let (qos, retain, is_ours) = (envelope.get_u8(), envelope.get_u8(), envelope.get_u8());
    let sender = if is_ours == 1 { Sender::Ticket } else { Sender::Session }(envelope.get_u64());
    let length = envelope.get_u32() as usize;
    let properties = envelope.split_to(length);
    Letter {
        topic: topic.slice(2..),
        properties,
        payload: envelope,
        qos,
        retain: retain == 1,
        sender,
    }
}
