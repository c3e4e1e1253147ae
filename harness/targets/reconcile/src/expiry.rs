//! Models a compaction while watches are disconnected: every watch that resumes from before it gets
//! 410, however often it retries.

use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::Expiry;
use crate::state::{Shared, State};
use crashloop_apiserver::{Answer, Call, Event, Status, Verb};
use crashloop_manifest::json::Json;

/// client-go waits up to 1.6 s at first, and twice as long after each further failure.
const RELIST_BACK_OFF_MAX: Duration = Duration::from_secs(7);

/// The version after which `call` asks for events, unless it starts from the present state.
fn resumed_from(call: &Call) -> Option<u64> {
    if call.verb != Verb::Watch || call.flag("sendInitialEvents") {
        return None;
    }
    call.query("resourceVersion")?.parse().ok().filter(|version| *version > 0)
}

/// The 410 for a watch whose version is too old.
pub(super) fn expire(proxy: &Shared, call: &Call) -> Option<Answer> {
    if !matches!(call.verb, Verb::List | Verb::Watch) {
        return None;
    }
    let mut state = proxy.state();
    let latest = state.write_log.revision;
    let cuts = state.cuts.get_mut(&call.resource)?;
    let (pending, version) = (cuts.pending.take(), resumed_from(call));
    if pending == Some(Expiry::InStream) {
        // In a cluster, other writes move the version on even if nothing here has changed.
        cuts.oldest = latest.max(version.unwrap_or(0)) + 1;
    }
    if call.verb == Verb::Watch && version.is_none() {
        cuts.oldest = cuts.oldest.min(latest);
    }
    cuts.expired_at = None;
    let version = version?;
    if pending == Some(Expiry::AsStatus) || version < cuts.oldest {
        cuts.expired_at = Some(proxy.host.now());
    }
    let status = Status::expired(&format!("too old resource version: {version}"));
    if pending == Some(Expiry::AsStatus) {
        return Some(status.into());
    }
    (version < cuts.oldest).then(|| Answer::Watch(stream::iter([Event::error(&status)]).boxed()))
}

/// Whether an informer is in its back-off after a 410. Its cache is as stale as during the outage,
/// so a correct controller may keep making the children of an object that is gone.
pub(super) fn awaits_relist(state: &State, now: Duration) -> bool {
    let mut expiries = state.cuts.values().filter_map(|cuts| cuts.expired_at);
    expiries.any(|at| now < at + RELIST_BACK_OFF_MAX)
}

/// The version that a list has just returned is never too old.
pub(super) fn note_list(proxy: &Shared, call: &Call, answer: &Answer) {
    let (Verb::List, Answer::Done(response)) = (call.verb, answer) else { return };
    let mut state = proxy.state();
    let Some(cuts) = state.cuts.get_mut(&call.resource).filter(|cuts| cuts.oldest > 0) else {
        return;
    };
    let list: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    if let Ok(version) = list["metadata"]["resourceVersion"].text().parse() {
        cuts.oldest = cuts.oldest.min(version);
    }
}
