//! A packet from a client.

use super::connect::Connect;
use super::types::{Ack, Publish, Subscription};

#[derive(Debug)]
pub(crate) enum Packet {
    Connect(Box<Connect>),
    Publish(Publish),
    Ack(Ack, u16),
    /// A PUBREC with a failure code, which ends its exchange.
    Refusal(u16),
    Subscribe(u16, Vec<Subscription>),
    Unsubscribe(u16, Vec<String>),
    Ping,
    Auth,
    Disconnect {
        with_will: bool,
        /// In place of the one in the CONNECT.
        session_expiry: Option<u32>,
    },
}
