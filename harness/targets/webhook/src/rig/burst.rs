//! The calls of a case again, all at once.

use super::{Answered, Rig};
use crate::call::{Answer, Call, Fault, Question};
use crate::compare::differences;
use crate::fact::Fact;
use crate::wire::{LANES, Received, Wire};
use crashloop_program::net::SendError;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const CALLS_MAX: usize = 12;
const LANE_REQUESTS_MAX: usize = 256;
const LANE_TIME_MAX: Duration = Duration::from_millis(100);
/// Each lane also sends this many objects under names that the subject has never seen.
const STRANGERS_MAX: usize = 4;
/// A lane ends once so many of its replies differ, as all do where they hold a time.
const ODD_REPLIES_MAX: usize = 32;
const NAME_CHARS_MAX: usize = 50;

/// A reply that is not the one given alone, and the place of that one if the call has one.
type Odd = (Arc<Call>, Option<usize>, Received);

impl Rig<'_> {
    pub(super) fn burst(&mut self) {
        let mut alone = std::mem::take(&mut self.answered);
        alone.truncate(CALLS_MAX);
        if alone.is_empty() || !self.life.is_sound {
            return;
        }
        let strangers = |_| Vec::from_iter(alone.iter().filter_map(renamed).take(STRANGERS_MAX));
        let strangers: Vec<Vec<Arc<Call>>> = (0..LANES).map(strangers).collect();
        let lanes = self.wire.in_lanes(|lane, wire| hammer(wire, &strangers[lane], &alone, lane));
        let sent: usize = lanes.iter().map(|(sent, _)| sent).sum();
        self.coverage.lock().requests += sent as u64;
        if self.program.is_cut_off() {
            return;
        }
        self.log.tag("calls at once");
        self.log.fact(Fact::Burst { sent, connections: LANES });
        let odd = lanes.into_iter().flat_map(|(_, odd)| odd);
        let (failed, answered): (Vec<_>, Vec<_>) = odd
            .map(|(call, index, received)| (call.read(&received), call, index))
            .filter(|(reply, ..)| !is_shedding(reply))
            .partition(|(reply, ..)| reply.is_err());
        let sightings = match failed.first() {
            Some((reply, call, _)) => self.sightings_after(call, reply),
            None => self.program.aftermath(Duration::ZERO),
        };
        let mut seen = Vec::new();
        for (reply, call, _) in &failed {
            let sort = (call.path(), reply.as_ref().err().map(Fault::signature));
            if !seen.contains(&sort) {
                seen.push(sort);
                let is_explained = self.explains(reply, &sightings);
                self.record_call(call, reply, is_explained);
            }
        }
        self.record(sightings);
        let mut difference = None;
        for (reply, call, index) in answered {
            let (Ok(answer), Some(index)) = (reply, index) else { continue };
            if difference.is_none() && !self.log.has_crash() && self.life.is_sound {
                let first = &alone[index].answer;
                let found = differences(&first.to_value(&call), &answer.to_value(&call));
                difference = self.unexplained(&call, first, found).map(|it| (call, it));
            }
        }
        let (call, difference) = difference.unzip();
        let call = call.unwrap_or_else(|| Arc::clone(&alone[0].call));
        self.log.fact(Fact::UnderLoad { call, difference });
    }
}

/// How many it sent, and the replies that need a closer look.
fn hammer(
    wire: &mut Wire,
    strangers: &[Arc<Call>],
    alone: &[Answered],
    lane: usize,
) -> (usize, Vec<Odd>) {
    let (began, mut sent, mut odd) = (Instant::now(), 0, Vec::new());
    let known =
        (lane..).map(|turn| turn % alone.len()).map(|index| (&alone[index].call, Some(index)));
    for (call, index) in strangers.iter().map(|call| (call, None)).chain(known) {
        let mut received = wire.send(call, Duration::MAX);
        if received == Err(SendError::Closed) {
            received = wire.send(call, Duration::MAX);
        }
        sent += 1;
        let is_as_alone = |(code, body): &(u16, String)| {
            *code == 200 && index.is_some_and(|index| *body == alone[index].body)
        };
        let has_failed = received.is_err();
        if !received.as_ref().is_ok_and(is_as_alone) {
            odd.push((Arc::clone(call), index, received));
        }
        let is_over = sent > strangers.len() + 1 && began.elapsed() >= LANE_TIME_MAX;
        if is_over || has_failed || sent >= LANE_REQUESTS_MAX || odd.len() >= ODD_REPLIES_MAX {
            break;
        }
    }
    (sent, odd)
}

/// Turning callers away under load is correct. So is our own failure to send no fault of its.
fn is_shedding(reply: &Result<Answer, Fault>) -> bool {
    matches!(
        reply,
        Ok(Answer::Refused { code: 429, .. })
            | Err(Fault::Status { code: 429, .. } | Fault::Send(SendError::Local(_)))
    )
}

/// A cache is written only for a name that is new to it.
fn renamed(answered: &Answered) -> Option<Arc<Call>> {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let Question::Admission(hook, request) = &answered.call.question else { return None };
    (!request.name.is_empty() && request.name.len() <= NAME_CHARS_MAX).then_some(())?;
    let mut request = request.clone();
    request.name = format!("{}-{:x}", request.name, SERIAL.fetch_add(1, Ordering::Relaxed));
    for object in [&mut request.object, &mut request.old_object] {
        object
            .pointer_mut("/metadata/name")
            .into_iter()
            .for_each(|it| *it = (*request.name).into());
    }
    Some(Arc::new(Call::new(Question::Admission(Arc::clone(hook), request), &[])))
}
