//! A monitor in front of any API server, where the subject and the user write at the same time.

use std::sync::{Arc, Mutex};

use crashloop_core::lock;
use crashloop_manifest::{Invariant, Kind};
use futures::FutureExt;
use futures::future::BoxFuture;
use http::header::USER_AGENT;

use super::authorship::{Listing, revision_of};
use super::monitor::{InvariantMonitor, InvariantResult, State, resource_of};
use super::record::InvariantRecord;
use crate::{Answer, Api, Call};

/// The user agent of [`Call::new`].
const HARNESS: &str = "crashloop";

/// Passes requests on, and judges each write of the subject's by lists at the revisions just before
/// and after it. It holds no lock meanwhile, and blames no write whose author is in doubt.
///
/// A request from [`Call::new`] is the harness's own, and any other is the subject's. All writes of
/// both must pass through it. Clones share one monitor.
#[derive(Clone)]
pub struct InvariantGuard {
    api: Arc<dyn Api>,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    monitor: InvariantMonitor,
    broken: Vec<InvariantResult>,
    /// How many writes of the harness have begun, and how many have ended.
    harness_writes: (u64, u64),
}

impl InvariantGuard {
    /// For one run on `api`.
    pub fn new(api: Arc<dyn Api>, invariants: &[Invariant]) -> Self {
        let monitor = InvariantMonitor::new(invariants);
        let shared = Shared { monitor, broken: Vec::new(), harness_writes: (0, 0) };
        Self { api, shared: Arc::new(Mutex::new(shared)) }
    }

    /// What the subject's writes have broken since this was last called.
    pub fn take_broken(&self) -> Vec<InvariantResult> {
        std::mem::take(&mut lock(&self.shared).broken)
    }

    /// Judges the state in which the subject has settled.
    pub async fn conclude(&self) -> Vec<InvariantResult> {
        let kinds = lock(&self.shared).monitor.kinds();
        let state = self.state(&kinds, None).await;
        let mut results = self.take_broken();
        let monitor = &mut lock(&self.shared).monitor;
        match state {
            Ok(state) => results.extend(monitor.conclude_in(&state)),
            Err(cause) => monitor.abandon(&cause),
        }
        results
    }

    /// How far the invariants could be evaluated.
    pub fn record(&self) -> InvariantRecord {
        lock(&self.shared).monitor.record().clone()
    }

    /// Without `revision`, all kinds are listed at that of the first list.
    async fn state(&self, kinds: &[Kind], mut revision: Option<u64>) -> Result<State, String> {
        let mut state = State::new();
        for kind in kinds {
            let listing = Listing::of(&*self.api, kind, revision).await?;
            revision.get_or_insert(listing.revision);
            state.insert(resource_of(kind), listing.objects);
        }
        Ok(state)
    }

    async fn write_as_harness(self, call: Call) -> Answer {
        /// Counts the end of a write, even of one that is given up.
        struct Ending(InvariantGuard);
        impl Drop for Ending {
            fn drop(&mut self) {
                lock(&self.0.shared).harness_writes.1 += 1;
            }
        }
        lock(&self.shared).harness_writes.0 += 1;
        let ending = Ending(self);
        ending.0.api.send(call).await
    }

    async fn write_as_subject(self, call: Call, written: Kind) -> Answer {
        let (_, ended) = lock(&self.shared).harness_writes;
        let before = Listing::of(&*self.api, &written, None).await;
        let answer = self.api.send(call.clone()).await;
        let response = match &answer {
            Answer::Done(response) if response.status().is_success() => response.body().clone(),
            _ => return answer,
        };
        let Ok(before) = before else { return answer };
        let revision = revision_of(&*self.api, &written, (&call, &response), &before).await;
        let is_alone = lock(&self.shared).harness_writes.0 == ended;
        if let Some(revision) = revision.filter(|_| is_alone) {
            self.blame(&resource_of(&written), revision).await;
        }
        answer
    }

    async fn blame(&self, resource: &str, revision: u64) {
        let kinds = lock(&self.shared).monitor.kinds_affected_by(&[resource]);
        if let Ok(before) = self.state(&kinds, Some(revision - 1)).await
            && let Ok(after) = self.state(&kinds, Some(revision)).await
        {
            let shared = &mut *lock(&self.shared);
            shared.monitor.review_between(&[resource], &before, &after);
            shared.broken.extend(shared.monitor.blame());
        }
    }
}

impl Api for InvariantGuard {
    fn send(&self, call: Call) -> BoxFuture<'static, Answer> {
        if !call.is_write() || call.is_dry_run() {
            return self.api.send(call);
        }
        if call.header(USER_AGENT) == HARNESS {
            return self.clone().write_as_harness(call).boxed();
        }
        let resource = call.key().resource;
        let kinds = lock(&self.shared).monitor.kinds_affected_by(&[&resource]);
        match kinds.into_iter().find(|kind| resource_of(kind) == resource) {
            Some(written) => self.clone().write_as_subject(call, written).boxed(),
            None => self.api.send(call),
        }
    }
}
