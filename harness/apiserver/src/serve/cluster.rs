//! One model, shared between callers that can wait.

use std::fmt;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, stream};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::time::Time;
use crate::webhooks::{Attempt, Stop};
use crate::{Answer, Api, ApiServer, Call, Event, Reply, Watch, WebhookCall};
use crashloop_core::lock;

const BOOKMARK_PERIOD: Duration = Duration::from_secs(60);

type Transport = dyn Fn(WebhookCall) -> BoxFuture<'static, Result<Bytes, String>> + Send + Sync;

/// An [`ApiServer`] behind a lock, whose watches wake when it changes. Clones share it.
///
/// It spawns nothing. Watches use tokio's timers, paused or not, to time out and to send bookmarks.
#[derive(Clone)]
pub struct Cluster {
    shared: Arc<(Mutex<ApiServer>, Notify)>,
    time: Time,
    webhooks: Option<Arc<Transport>>,
}

impl Cluster {
    /// Shares `server`.
    pub fn new(server: ApiServer) -> Self {
        Self {
            shared: Arc::new((Mutex::new(server), Notify::new())),
            time: Time::default(),
            webhooks: None,
        }
    }

    /// Takes timestamps from `clock`, which gives seconds since 1970.
    pub fn with_clock(mut self, clock: fn() -> i64) -> Self {
        self.time.timestamps = Some(clock);
        self
    }

    /// Calls the webhooks that the stored configurations and definitions name. `transport` gives
    /// the body of a 200 response, or why there was none. No lock is held meanwhile, so a webhook
    /// may call the API.
    pub fn with_webhooks<T>(self, transport: T) -> Self
    where
        T: Fn(WebhookCall) -> BoxFuture<'static, Result<Bytes, String>> + Send + Sync + 'static,
    {
        Self { webhooks: Some(Arc::new(transport)), ..self }
    }

    /// Reads or changes the model, and then wakes the watches if there is news.
    pub fn with<T>(&self, act: impl FnOnce(&mut ApiServer) -> T) -> T {
        let (server, changed) = &*self.shared;
        let mut server = lock(server);
        if let Some(seconds) = self.time.unix_seconds() {
            server.set_time(seconds);
        }
        let revision = server.revision();
        let result = act(&mut server);
        if server.revision() != revision {
            drop(server);
            changed.notify_waiters();
        }
        result
    }

    /// Turns a watch into a stream of its events.
    #[doc(hidden)]
    pub fn answer(&self, reply: Reply) -> Answer {
        match reply {
            Reply::Done(response) => Answer::Done(response),
            Reply::Watch(watch) => {
                let deadline = watch.timeout().map(|timeout| self.time.now() + timeout);
                let feed =
                    Feed { cluster: self.clone(), reported: watch.revision(), watch, deadline };
                let next = |mut feed: Feed| async { Some((feed.next().await?, feed)) };
                Answer::Watch(stream::unfold(feed, next).fuse().boxed())
            }
        }
    }

    /// Sees a request through that has begun, with the webhooks that it needs.
    pub(super) async fn complete(&self, call: &Call, mut attempt: Attempt) -> Reply {
        loop {
            let webhook = match self.with(|server| server.attempt(call, &attempt, u64::MAX)) {
                Ok(reply) => return reply,
                Err(webhook) => webhook,
            };
            if let Err(status) = self.ask(*webhook, &mut attempt).await {
                return Reply::Done(status.to_response());
            }
        }
    }

    /// Calls a webhook, and adds its response to `attempt`.
    async fn ask(&self, call: WebhookCall, attempt: &mut Attempt) -> Result<(), crate::Status> {
        let Some(transport) = &self.webhooks else {
            return Err(self.with(|server| server.refuse_webhook(&call)));
        };
        let answer = tokio::time::timeout(call.timeout, transport(call.clone())).await;
        attempt.learn(call, answer.unwrap_or_else(|_| Err("context deadline exceeded".into())));
        Ok(())
    }
}

/// `cluster`, with its timestamps, watch timeouts and bookmarks on the clock of an outside program.
#[cfg(feature = "loopback")]
pub fn on_program_clock(mut cluster: Cluster, clock: &crashloop_program::Clock) -> Cluster {
    cluster.time.program = Some(clock.clone());
    cluster
}

impl Api for Cluster {
    fn send(&self, call: Call) -> BoxFuture<'static, Answer> {
        let cluster = self.clone();
        async move {
            let attempt = cluster.with(|server| server.begin(&call));
            cluster.answer(cluster.complete(&call, attempt).await)
        }
        .boxed()
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").finish_non_exhaustive()
    }
}

struct Feed {
    cluster: Cluster,
    watch: Watch,
    deadline: Option<Instant>,
    /// The latest revision that the client has been told of.
    reported: u64,
}

impl Feed {
    async fn next(&mut self) -> Option<Event> {
        let cluster = self.cluster.clone();
        let mut attempt = Attempt::new(self.watch.revision(), 0);
        let bookmark_due = cluster.time.now() + BOOKMARK_PERIOD;
        loop {
            let mut changed = pin!(cluster.shared.1.notified());
            changed.as_mut().enable();
            match cluster.with(|server| server.advance(&mut self.watch, &attempt)) {
                Ok(Some(event)) => return Some(self.report(event)),
                Ok(None) if self.watch.is_over() => return None,
                Ok(None) => {}
                Err(Stop::Refused(status)) => return Some(self.watch.fail(&status)),
                Err(Stop::Ask(webhook)) => match cluster.ask(*webhook, &mut attempt).await {
                    Ok(()) => continue,
                    Err(status) => return Some(self.watch.fail(&status)),
                },
            }
            let owes_bookmark =
                self.watch.takes_bookmark() && self.watch.revision() > self.reported;
            let Some(wake) =
                self.deadline.into_iter().chain(owes_bookmark.then_some(bookmark_due)).min()
            else {
                changed.await;
                continue;
            };
            if !cluster.time.comes_before(wake, changed).await {
                let bookmark = cluster.with(|server| server.bookmark(&self.watch));
                if !owes_bookmark {
                    return None;
                }
                return bookmark.map(|bookmark| self.report(bookmark));
            }
        }
    }

    fn report(&mut self, event: Event) -> Event {
        self.reported = self.watch.revision();
        event
    }
}
