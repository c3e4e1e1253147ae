//! The sender of a case, which records each request and what came of it.

use super::log::CaseLog;
use super::server::{Exchange, Server, has_crash};
use crate::api::TestCluster;
use crate::compare::Varying;
use crate::fact::Fact;
use crate::manifests::Manifests;
use crate::review::{RequestError, Response, Review, ReviewResult};
use crashloop_program::ProgramEvent;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// One case under way.
pub(super) struct CaseRun<'a> {
    pub manifests: &'a Manifests,
    pub server: &'a mut Server,
    pub cluster: &'a TestCluster,
    /// For each path, the fields of its responses that are nondeterministic.
    pub varying: &'a mut BTreeMap<String, Varying>,
    pub log: CaseLog,
    /// The longest wait for a response, if the webhook's time-out is not shorter.
    pub wait_max: Duration,
    /// Whether `no-crash` judges the case. If it is skipped, a crash explains nothing.
    pub reports_crashes: bool,
    pub has_upstream_fault: bool,
    pub answered: Vec<Answered>,
}

/// A request of the case, with the response that it got when it was sent alone.
pub(super) struct Answered {
    pub review: Arc<Review>,
    pub body: String,
    pub response: Response,
}

impl CaseRun<'_> {
    /// The response, unless the request failed.
    pub fn send_and_record(&mut self, review: &Arc<Review>) -> Option<Response> {
        let Exchange { received, result, events } = self.exchange(review)?;
        let fact = self.fact_of(review, &result, &events);
        self.log.fact(fact);
        self.log.program_events(events);
        let response = result.ok()?;
        let (_, body) = received.ok()?;
        self.answered.push(Answered {
            review: Arc::clone(review),
            body,
            response: response.clone(),
        });
        Some(response)
    }

    /// Sends `review` again. The timeline shows that only if it fails.
    pub fn repeat(&mut self, review: &Arc<Review>) -> Option<Response> {
        let Exchange { result, events, .. } = self.exchange(review)?;
        let fact = self.fact_of(review, &result, &events);
        if result.is_ok() {
            self.log.quiet_fact(fact);
        } else {
            self.log.fact(fact);
        }
        self.log.program_events(events);
        result.ok()
    }

    fn exchange(&mut self, review: &Review) -> Option<Exchange> {
        let exchange = self.server.exchange(review, self.wait_max, &mut self.log)?;
        self.server.traffic.count(review, &exchange.result);
        Some(exchange)
    }

    /// The fact for `result`, which came with `events`.
    pub fn fact_of(
        &mut self,
        review: &Arc<Review>,
        result: &ReviewResult,
        events: &[ProgramEvent],
    ) -> Fact {
        let review = Arc::clone(review);
        let has_crashed = self.reports_crashes && has_crash(events);
        match result {
            Ok(response) => {
                let warnings = match response {
                    Response::Allowed { warnings, .. } => warnings.clone(),
                    _ => Vec::new(),
                };
                Fact::Responded { review, summary: response.summary(), warnings, has_crashed }
            }
            Err(error) => {
                let is_explained = match error {
                    RequestError::Protocol(_) => false,
                    RequestError::Status { .. } | RequestError::Internal { .. } => {
                        has_crashed || self.has_upstream_fault
                    }
                    RequestError::Send(_) => {
                        has_crashed || self.reports_crashes && !self.server.is_running()
                    }
                };
                Fact::Failed { review, error: error.clone(), is_explained, hang: None }
            }
        }
    }
}
