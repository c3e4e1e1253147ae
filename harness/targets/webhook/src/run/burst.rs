//! The requests of a case again, all at once.

use super::case::{Answered, CaseRun};
use crate::client::{CONNECTIONS, WebhookClient};
use crate::compare::differences;
use crate::fact::Fact;
use crate::review::{Payload, Received, RequestError, Response, Review, ReviewResult};
use crashloop_program::net::SendError;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const REVIEWS_MAX: usize = 12;
const CONNECTION_REQUESTS_MAX: usize = 256;
const CONNECTION_TIME_MAX: Duration = Duration::from_millis(100);
/// Each connection also sends this many objects under names that the program has never seen.
const RENAMED_MAX: usize = 4;
/// A connection ends once so many of its responses differ, as all do where they hold a time.
const DIFFERING_MAX: usize = 32;
const NAME_CHARS_MAX: usize = 50;

/// A response that is not, byte for byte, one that was given before the burst.
struct Differing {
    review: Arc<Review>,
    /// The index of the same request among those sent alone. A renamed one has none.
    original: Option<usize>,
    received: Received,
}

impl CaseRun<'_> {
    pub(super) fn burst(&mut self) {
        let mut alone = std::mem::take(&mut self.answered);
        alone.truncate(REVIEWS_MAX);
        if alone.is_empty() || !self.server.is_healthy() {
            return;
        }
        let renamed = |_| Vec::from_iter(alone.iter().filter_map(renamed).take(RENAMED_MAX));
        let renamed: Vec<Vec<Arc<Review>>> = (0..CONNECTIONS).map(renamed).collect();
        let wait_max = self.wait_max;
        self.server.supervisor.begin_input();
        let results = self.server.client.concurrently(|index, client| {
            send_repeatedly(client, &renamed[index], &alone, index, wait_max)
        });
        let sent: usize = results.iter().map(|(sent, _)| sent).sum();
        self.server.traffic.requests += sent as u64;
        let differing = results.into_iter().flat_map(|(_, differing)| differing);
        if self.server.is_cut_off() {
            for unanswered in differing.filter(|it| it.received.is_err()) {
                self.log.unanswered(unanswered.review.path());
            }
            return;
        }
        self.log.tag("concurrent requests");
        self.log.fact(Fact::Burst { sent, connections: CONNECTIONS });
        let (failed, responded): (Vec<_>, Vec<_>) = differing
            .map(|it| (it.review.read(&it.received), it))
            .filter(|(result, _)| !is_load_shedding(result))
            .partition(|(result, _)| result.is_err());
        self.record_failures(&failed);
        self.compare(&alone, responded);
    }

    /// Records one failure of each kind on each path, and what the program did meanwhile.
    fn record_failures(&mut self, failed: &[(ReviewResult, Differing)]) {
        let events = match failed.first() {
            Some((result, first)) => self.server.events_after(&first.review, result),
            None => self.server.supervisor.observe(Duration::ZERO),
        };
        let mut seen = BTreeSet::new();
        for (result, Differing { review, .. }) in failed {
            let Err(error) = result else { continue };
            if error.is_time_out() {
                self.server.supervisor.mark_for_restart();
            }
            if seen.insert((review.path(), error.signature())) {
                let fact = self.fact_of(review, result, &events);
                self.log.fact(fact);
            }
        }
        self.log.program_events(events);
    }

    fn compare(&mut self, alone: &[Answered], responded: Vec<(ReviewResult, Differing)>) {
        for (result, Differing { review, original, .. }) in responded {
            let (Ok(response), Some(original)) = (result, original) else { continue };
            // A crash may be the cause of any difference, and is the better finding.
            if self.reports_crashes && self.log.has_crash() || !self.server.is_running() {
                break;
            }
            let first = &alone[original].response;
            let found = differences(&first.to_value(&review), &response.to_value(&review));
            if let difference @ Some(_) = self.first_deterministic(&review, first, found) {
                return self.log.fact(Fact::UnderLoad { review, difference });
            }
        }
        self.log.fact(Fact::UnderLoad { review: Arc::clone(&alone[0].review), difference: None });
    }
}

/// Sends `renamed`, then `alone` round and round from `offset`. Returns how many it sent, and the
/// responses that need a closer look.
fn send_repeatedly(
    client: &mut WebhookClient,
    renamed: &[Arc<Review>],
    alone: &[Answered],
    offset: usize,
    wait_max: Duration,
) -> (usize, Vec<Differing>) {
    let began = Instant::now();
    let mut sent = 0;
    let mut differing = Vec::new();
    let known =
        (offset..).map(|turn| turn % alone.len()).map(|index| (&alone[index].review, Some(index)));
    for (review, original) in renamed.iter().map(|review| (review, None)).chain(known) {
        let received = client.send_or_resend(review, wait_max);
        sent += 1;
        let is_as_alone = |(code, body): &(u16, String)| {
            *code == 200 && original.is_some_and(|index| *body == alone[index].body)
        };
        let has_failed = received.is_err();
        if !received.as_ref().is_ok_and(is_as_alone) {
            differing.push(Differing { review: Arc::clone(review), original, received });
        }
        let is_over = sent > renamed.len() + 1 && began.elapsed() >= CONNECTION_TIME_MAX;
        if is_over
            || has_failed
            || sent >= CONNECTION_REQUESTS_MAX
            || differing.len() >= DIFFERING_MAX
        {
            break;
        }
    }
    (sent, differing)
}

/// A 429 under load is correct, and a request that we failed to send is not the program's fault.
fn is_load_shedding(result: &ReviewResult) -> bool {
    matches!(
        result,
        Ok(Response::Refused { code: 429, .. })
            | Err(RequestError::Status { code: 429, .. } | RequestError::Send(SendError::Local(_)))
    )
}

/// The same request under a new name, since a cache is written only for a name that is new to it.
fn renamed(answered: &Answered) -> Option<Arc<Review>> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let Payload::Admission(hook, request) = &answered.review.payload else { return None };
    if request.name.is_empty() || request.name.len() > NAME_CHARS_MAX {
        return None;
    }
    let mut request = request.clone();
    request.name = format!("{}-{:x}", request.name, SERIAL.fetch_add(1, Ordering::Relaxed));
    for object in [&mut request.object, &mut request.old_object] {
        if let Some(name) = object.pointer_mut("/metadata/name") {
            *name = request.name.as_str().into();
        }
    }
    Some(Arc::new(Review::new(Payload::Admission(Arc::clone(hook), request), &[])))
}
