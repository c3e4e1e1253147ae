//! Giving a finalize hook everything that it could be waiting for, before it is called stuck.

use super::sync::Sync;
use super::{Halt, Play};
use crate::cluster::{Verb, Write};
use crate::fact::Fact;
use crate::input::{Declaration, Role};
use crate::object::Object;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const DAY: Duration = Duration::from_secs(24 * 3600);
const RESYNCS_MIN: u32 = 5;
const RESYNC_INTERVAL: Duration = Duration::from_millis(200);

/// What has been tried since the last step.
#[derive(Debug, Default)]
pub(super) struct Patience {
    /// The children that were created or changed.
    touched: BTreeSet<String>,
    resyncs: u32,
    waiting_since: Option<Instant>,
}

impl Patience {
    pub fn observe(&mut self, writes: &[Write]) {
        let changes = writes.iter().filter(|it| matches!(it.verb, Verb::Create | Verb::Update));
        self.touched.extend(changes.map(|write| write.identity.clone()));
    }
}

impl Play<'_> {
    /// When all is at rest and the finalizer is still there, changes something and returns true.
    pub(super) fn urge(&mut self, sync: &Sync, patience: &mut Patience) -> Result<bool, Halt> {
        let is_held = |it: &&Declaration| self.parent().has_finalizer(&it.finalizer());
        let declaration = self.declaration.filter(is_held);
        let Some(declaration) = declaration.filter(|_| sync.role == Role::Finalize) else {
            return Ok(false);
        };
        self.caller.upstreams.inject(None);
        let news = self.cluster.heal();
        if self.tell(news) {
            return Ok(true);
        }
        patience.resyncs += 1;
        if patience.resyncs == 1 {
            self.cluster.age(DAY);
            self.note("cluster", "a day passes");
        } else if patience.resyncs == RESYNCS_MIN {
            let related =
                self.cluster.others.extract_if(.., |it, _| self.trace.related.contains(it));
            let news = related.map(|(_, object)| format!("{} is gone", object.title())).collect();
            self.tell(news);
        }
        if patience.resyncs <= RESYNCS_MIN {
            return Ok(true);
        }
        let polls = sync.asks_for_resync || declaration.is_periodic();
        if let Some(wait) = self.finalize_wait.filter(|_| polls && sync.is_accepted) {
            self.is_waiting =
                patience.waiting_since.get_or_insert_with(Instant::now).elapsed() < wait;
            if self.is_waiting {
                std::thread::sleep(RESYNC_INTERVAL);
                return Ok(true);
            }
            self.trace.has_waited = true;
        }
        match self.cause(sync, patience, polls) {
            Ok(cause) => self.record("cluster", Fact::Stuck { site: self.site(sync.role), cause }),
            Err(excuse) => self.history.tag(format!("finalize is not judged: {excuse}")),
        }
        Err(Halt::Over)
    }

    /// What keeps the finalizer there, or else why the hook cannot be blamed.
    fn cause(
        &self,
        sync: &Sync,
        patience: &Patience,
        polls: bool,
    ) -> Result<&'static str, &'static str> {
        let mut touched = patience.touched.iter().filter_map(|it| self.cluster.children.get(it));
        if touched.any(|child| !child.kind.is_builtin()) {
            Err("it may wait for the status of a custom resource")
        } else if sync.is_declined && self.blame.is_plain() {
            Ok("it declines every call")
        } else if !sync.is_accepted || sync.is_hampered {
            Err("its reply is declined or refused")
        } else if !self.observed().is_empty() {
            Ok("it keeps its children, though all are ready or complete")
        } else if polls {
            Ok("no child is left; if it waits for something else, raise --settle")
        } else {
            Ok("no child is left, and it asks for no resync")
        }
    }
}
