//! Calling webhooks from a core that cannot wait.
//!
//! A request that needs a webhook's response stops before it has changed anything, and returns the
//! review to send. The async caller sends it, adds the response to the [`Attempt`], and restarts
//! the request. If the object has changed meanwhile, the review differs and is sent again, as on
//! the real server.

mod admission;
mod conversion;

use std::time::Duration;

use crate::review::Endpoint;
use bytes::Bytes;
use serde_json::Value;

pub(crate) use self::admission::Review;
use crate::object::timestamp;
use crate::{Status, names};
use crashloop_manifest::json::{Json, equal_without};

/// A review that the API server wants to POST to a webhook.
#[derive(Debug, Clone, PartialEq)]
pub struct WebhookCall {
    /// The webhook's name; for a conversion, that of the definition.
    pub name: String,
    /// The path in its configuration.
    pub path: String,
    /// How long the server would wait.
    pub timeout: Duration,
    /// The `AdmissionReview` or `ConversionReview`.
    pub review: Value,
}

/// Why a request stopped.
pub(crate) enum Stop {
    Refused(Status),
    Ask(Box<WebhookCall>),
}

impl From<Status> for Stop {
    fn from(status: Status) -> Self {
        Self::Refused(status)
    }
}

pub(crate) type Outcome<T> = Result<T, Stop>;

/// The state that is kept when a request is restarted.
pub(crate) struct Attempt {
    pub serial: u64,
    time: i64,
    answers: Vec<(WebhookCall, Result<Bytes, String>)>,
}

impl Attempt {
    pub fn new(serial: u64, time: i64) -> Self {
        Self { serial, time, answers: Vec::new() }
    }

    pub fn timestamp(&self) -> String {
        timestamp(self.time)
    }

    pub fn learn(&mut self, call: WebhookCall, answer: Result<Bytes, String>) {
        self.answers.push((call, answer));
    }

    /// The uid of a review that was sent and its response, or else a request to send it.
    fn exchange(
        &self,
        name: &str,
        endpoint: &Endpoint,
        mut review: Value,
    ) -> Outcome<(String, Result<Bytes, String>)> {
        let is_same = |call: &WebhookCall| {
            (&*call.name, &call.path) == (name, &endpoint.path)
                && equal_without(&call.review["request"], &review["request"], &["uid"])
        };
        if let Some((call, answer)) = self.answers.iter().find(|(call, _)| is_same(call)) {
            return Ok((call.review["request"]["uid"].text().into(), answer.clone()));
        }
        let count = self.answers.len() as u64 + 1;
        review.slot("request").set("uid", names::uid(self.serial + (count << 40)));
        let name = name.into();
        let path = endpoint.path.clone();
        Err(Stop::Ask(Box::new(WebhookCall { name, path, timeout: endpoint.timeout, review })))
    }
}
