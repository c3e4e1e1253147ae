//! Our own tasks that wait for a time on the program's clock.

use crashloop_core::lock;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;
use tokio::sync::oneshot::{self, Receiver, Sender};

#[derive(Debug, Default)]
pub(super) struct Sleepers(Mutex<BTreeMap<Instant, Vec<Sender<()>>>>);

impl Sleepers {
    pub fn add(&self, until: Instant) -> Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        let mut sleepers = lock(&self.0);
        sleepers.retain(|_, senders| {
            senders.retain(|sender| !sender.is_closed());
            !senders.is_empty()
        });
        sleepers.entry(until).or_default().push(sender);
        receiver
    }

    pub fn first(&self) -> Option<Instant> {
        let sleepers = lock(&self.0);
        let mut waiting = sleepers.iter().filter(|(_, it)| !it.iter().all(Sender::is_closed));
        waiting.next().map(|(until, _)| *until)
    }

    pub fn wake(&self, now: Instant) {
        for (_, senders) in lock(&self.0).extract_if(..=now, |_, _| true) {
            senders.into_iter().for_each(|sender| sender.send(()).unwrap_or_default());
        }
    }
}
