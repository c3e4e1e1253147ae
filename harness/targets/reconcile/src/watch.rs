//! What outages do to watches. Events are held back or cut off, and never reordered.

use std::pin::pin;
use std::sync::Arc;

use futures::future::{Either, select};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};

use crate::Outage;
use crate::state::{Shared, State};
use crashloop_apiserver::{Answer, Call, Event};

/// Waits for as long as the watches of `resource` are cut.
pub(super) async fn stall(proxy: &Shared, resource: &str) {
    let is_cut =
        |outage: &Outage| matches!(outage, Outage::Cut { resource: cut, .. } if cut == resource);
    proxy.until(|state| !state.suffers(is_cut)).await;
}

/// Subjects a watch to the run's outages. Any other response passes through unchanged.
pub(super) fn relay(proxy: &Arc<Shared>, call: &Call, answer: Answer) -> Answer {
    let Answer::Watch(events) = answer else { return answer };
    let cuts = cuts_of(&proxy.state(), &call.resource);
    let relay = Relay { proxy: Arc::clone(proxy), resource: call.resource.clone(), cuts, events };
    let next = |mut relay: Relay| async move { Some((relay.next().await?, relay)) };
    Answer::Watch(stream::unfold(relay, next).fuse().boxed())
}

fn cuts_of(state: &State, resource: &str) -> u32 {
    state.cuts.get(resource).map_or(0, |cuts| cuts.count)
}

struct Relay {
    proxy: Arc<Shared>,
    resource: String,
    /// How often the resource's watches had been cut when this one began.
    cuts: u32,
    events: BoxStream<'static, Event>,
}

impl Relay {
    async fn next(&mut self) -> Option<Event> {
        let Self { proxy, resource, cuts, events } = self;
        let is_cut = |state: &State| cuts_of(state, resource) != *cuts;
        // A backlog is delivered as one batch, so that lag does not grow with the number of
        // objects.
        let event = match events.next().now_or_never() {
            Some(event) => event?,
            None => match select(pin!(proxy.until(is_cut)), events.next()).await {
                Either::Left(_) => return None,
                Either::Right((event, _)) => {
                    proxy.travel("watch", resource).await;
                    event?
                }
            },
        };
        let lags =
            |outage: &Outage| matches!(outage, Outage::Lag { resource: it } if it == resource);
        proxy.until(|state| is_cut(state) || !state.suffers(lags)).await;
        let mut state = proxy.state();
        state.traffic.last_activity = proxy.host.now();
        (!is_cut(&state)).then_some(event)
    }
}
