//! A publisher and a subscriber, joined by the real broker.

use crashloop_core::Trouble;
use crashloop_mqtt::{Broker, Client, Message};
use std::time::Duration;

/// A message that takes this long is the broker's trouble, and never the subject's failure.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Link {
    publisher: Client,
    subscriber: Client,
}

impl Link {
    pub fn open(filter: &str) -> Result<Self, Trouble> {
        let broker = Broker::start().map_err(|cause| Trouble::new("start the broker", cause))?;
        let connect = || {
            let link = Self { publisher: broker.client()?, subscriber: broker.client()? };
            link.subscriber.subscribe(filter).map(|()| link)
        };
        connect().map_err(|cause| Trouble::new("connect to the broker", cause))
    }

    pub fn publish(&self, message: &Message) -> Result<(), Trouble> {
        let sent = self.publisher.publish_without_waiting(message);
        sent.map_err(|cause| Trouble::new("publish", cause))
    }

    pub fn await_acknowledgements(&self) -> Result<(), Trouble> {
        self.publisher.flush().map_err(|cause| Trouble::new("publish", cause))
    }

    /// Waits for a message that has been published.
    pub fn receive(&self) -> Result<Message, Trouble> {
        match self.subscriber.receive(PATIENCE) {
            Ok(Some(message)) => Ok(message),
            Ok(None) => Err(Trouble::new("receive", "the broker kept a message back")),
            Err(cause) => Err(Trouble::new("receive", cause)),
        }
    }
}
