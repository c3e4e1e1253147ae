//! Handling one request, which may have to be started again once a webhook has responded.

use crate::ApiServer;
use crate::webhooks::{Attempt, Stop};
use crate::{Background, Call, Status, Watch, WebhookCall};
use bytes::Bytes;
use http::Response;

/// The model's response.
#[derive(Debug)]
pub enum Reply {
    /// A complete response.
    Done(Response<Bytes>),
    /// A watch has begun. Pull its events with [`ApiServer::next_event`].
    Watch(Watch),
}

impl Reply {
    /// Why the request was refused, if it was.
    pub(crate) fn refusal(&self) -> Option<Status> {
        let Self::Done(response) = self else { return None };
        let status = || serde_json::from_slice(response.body()).unwrap_or_default();
        (!response.status().is_success()).then(|| Status::from_value(&status()))
    }
}

impl ApiServer {
    /// Handles a request. One that needs a webhook is rejected as not modelled: for those, see
    /// [`Cluster::with_webhooks`](crate::Cluster::with_webhooks).
    #[doc(hidden)]
    pub fn handle(&mut self, call: &Call) -> Reply {
        self.handle_at(call, self.revision())
    }

    /// Serves a read as a lagging server would, from the state at `revision`. A real server does so
    /// only where [`Call::allows_stale`].
    #[doc(hidden)]
    pub fn handle_at(&mut self, call: &Call, revision: u64) -> Reply {
        let attempt = self.begin(call);
        self.attempt(call, &attempt, revision)
            .unwrap_or_else(|webhook| Reply::Done(self.refuse_webhook(&webhook).to_response()))
    }

    pub(crate) fn begin(&mut self, call: &Call) -> Attempt {
        self.serial += u64::from(call.is_write());
        Attempt::new(self.serial, self.time)
    }

    /// Either responds, or changes nothing and names the webhook whose response `attempt` lacks.
    pub(crate) fn attempt(
        &mut self,
        call: &Call,
        attempt: &Attempt,
        revision: u64,
    ) -> Result<Reply, Box<WebhookCall>> {
        let revision = revision.clamp(self.store.compacted(), self.revision());
        let outcome = self.route(call, attempt, revision);
        if self.backlog.mode == Background::Immediate {
            while self.step() {}
        }
        match outcome {
            Ok(reply) => Ok(reply),
            Err(Stop::Refused(status)) => Ok(Reply::Done(self.noted(status).to_response())),
            Err(Stop::Ask(webhook)) => Err(webhook),
        }
    }

    pub(crate) fn noted(&mut self, status: Status) -> Status {
        self.unmodelled.extend(status.unmodelled_thing().map(String::from));
        status
    }

    pub(crate) fn refuse_webhook(&mut self, webhook: &WebhookCall) -> Status {
        self.noted(Status::unmodelled(&format!(
            "calls to the webhook {} in this run",
            webhook.name
        )))
    }
}
