//! The publishers. This is the code that runs under shuttle, under loom and on real threads.

use super::sdk::Client;
use super::{Defect, Sdk, Update};
use crashloop_mqtt::Message;
use crashloop_race::{Journal, now, sleep, spawn};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// What the checks see.
#[derive(Clone, Debug)]
pub enum Fact {
    /// `Send` was called.
    Submitted(Update),
    /// `Send` returned.
    Sent(Update),
    /// A packet is on its way to the broker.
    Written(Message),
    /// The subscriber got a message.
    Received(Result<Update, Defect>),
}

impl Fact {
    /// The subscriber got `message`.
    pub fn received(message: Message) -> Self {
        Self::Received(Update::identify(&message))
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Submitted(update) => write!(f, "calls Send with {update}"),
            Self::Sent(update) => write!(f, "is told that {update} was sent"),
            Self::Written(message) => write!(f, "writes a packet for {}", message.topic),
            Self::Received(Ok(update)) => write!(f, "{update} arrives whole"),
            Self::Received(Err(defect)) => write!(f, "a message arrives that {}", defect.words),
        }
    }
}

/// One publisher's loop. `updates` yields each when it is due.
pub(crate) fn publish<W: FnMut(Message)>(
    client: &Client<W>,
    updates: impl Iterator<Item = Update>,
    record: impl Fn(Fact),
) {
    for update in updates {
        let topic = update.topic();
        let event = update.event();
        record(Fact::Submitted(update));
        client.send(&topic, &event);
        record(Fact::Sent(update));
    }
}

/// Publishes `updates` under a scheduler, one round a second. `wire` says what becomes of a packet.
pub fn storm(sdk: Sdk, updates: &[Update], wire: fn(Message) -> Fact, journal: Journal<Fact>) {
    let client = Arc::new(Client::new(sdk, move |message| journal.fact(wire(message))));
    let mut shares = BTreeMap::<_, Vec<_>>::new();
    updates.iter().for_each(|update| shares.entry(update.publisher).or_default().push(*update));
    let start = |(publisher, share): (u16, Vec<Update>)| {
        let client = Arc::clone(&client);
        let due = share.into_iter().inspect(|update| {
            sleep(Duration::from_secs(update.round.into()).saturating_sub(now()));
        });
        let run = move || publish(&client, due, |fact| journal.fact(fact));
        spawn(&lane(publisher), run)
    };
    let publishers: Vec<_> = shares.into_iter().map(start).collect();
    publishers.into_iter().for_each(|publisher| publisher.join());
}

pub(crate) fn lane(publisher: u16) -> String {
    format!("publisher {publisher}")
}
