//! Watching a fresh process come up: as a case of its own, and to have it up for other cases.

use super::log::CaseLog;
use super::server::Server;
use crate::client::CONNECTIONS;
use crate::fact::Fact;
use crate::review::{RequestError, Review, ReviewResult};
use crashloop_program::net::SendError;
use crashloop_program::{Failure, FailureLog, Program};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The tag of a cold start.
pub(crate) const COLD_START: &str = "cold start";
const RETRY_PAUSE: Duration = Duration::from_millis(5);
/// A second server, or a goroutine, can fail just after the paths have responded.
const LINGER: Duration = Duration::from_millis(10);

/// The error of each path that has one.
type Errors = BTreeMap<String, RequestError>;

/// Why the process was started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StartKind {
    /// As a case. Its first requests come all at once, to catch it half set up.
    Cold,
    /// To replace one that is unfit for the next case.
    Restart,
}

/// One start, from the moment that the process exists.
pub(super) struct Startup<'a> {
    server: &'a mut Server,
    kind: StartKind,
    log: CaseLog,
    smoke_reviews: Vec<Arc<Review>>,
    /// The paths that failed although the readiness probe had passed.
    failed_when_ready: Errors,
}

impl<'a> Startup<'a> {
    pub fn new(server: &'a mut Server, kind: StartKind) -> Self {
        let smoke_reviews = match kind {
            StartKind::Cold => server.profile.smoke_reviews.clone(),
            StartKind::Restart => server.profile.served_smoke_reviews(),
        };
        let log = CaseLog::new(&server.clock);
        Self { server, kind, log, smoke_reviews, failed_when_ready: Errors::new() }
    }

    /// Waits until every path responds, or has had its time, and marks the process as up if all do.
    /// If it dies, that is only a crash, unless `reports_crashes` is false.
    pub fn watch(mut self, reports_crashes: bool) -> CaseLog {
        let began = self.server.clock.now();
        let is_open = self.wait_for_port();
        let broken = if is_open { self.wait_for_paths() } else { self.all_refused() };
        tracing::info!(
            "the start took {:.1?}, and left {} paths broken",
            self.server.clock.since(began),
            broken.len()
        );
        if self.server.is_cut_off() {
            // We have killed it, so these failures are not its own.
            if is_open {
                broken.keys().for_each(|path| self.log.unanswered(path));
            }
            return self.log;
        }
        let is_cold = self.kind == StartKind::Cold;
        let events = self.server.supervisor.observe(if is_cold { LINGER } else { Duration::ZERO });
        self.log.program_events(events);
        if is_cold {
            self.log.tag(COLD_START);
        }
        let is_running = self.server.is_running();
        if !is_running && reports_crashes {
            return self.log;
        }
        if is_running && is_open && broken.keys().all(|it| self.server.profile.absent.contains(it))
        {
            self.server.supervisor.mark_up();
        }
        self.failed_when_ready.retain(|path, _| !broken.contains_key(path));
        if self.server.profile.has_named_probe {
            self.log.fact(Fact::Readiness { failed: self.failed_when_ready.into_iter().collect() });
        } else if is_cold && !self.failed_when_ready.is_empty() {
            self.server.traffic.early_probes += 1;
        }
        self.log.fact(Fact::Started {
            broken: broken.into_iter().collect(),
            waited: self.server.clock.since(began),
        });
        self.log
    }

    fn all_refused(&self) -> Errors {
        let paths = self.smoke_reviews.iter().map(|review| review.path().to_owned());
        paths.map(|path| (path, RequestError::Send(SendError::Refused))).collect()
    }

    fn probe(&self) -> Probe {
        Probe {
            heeds_conventional: self.server.profile.heeds_conventional_probe,
            failures: self.server.supervisor.failures().clone(),
        }
    }

    /// Returns whether the port opened.
    fn wait_for_port(&mut self) -> bool {
        let probe = self.probe();
        let (known, registry) = (self.server.client.port(), Arc::clone(&self.server.registry));
        let is_cold = self.kind == StartKind::Cold;
        let mut was_ready_first = false;
        let wait_max = self.server.profile.start_time_max;
        let opened = self.server.supervisor.program_mut().poll(wait_max, |program| {
            // The probe is asked first, so a port that is then closed was closed when it passed.
            let is_ready = is_cold && !was_ready_first && probe.ask(program) == Some(true);
            // A program that registers a URL may choose another port in each start.
            let open = program.listening_ports();
            let port = [known].into_iter().chain(registry.ports()).find(|it| open.contains(it));
            was_ready_first |= is_ready && port.is_none();
            port
        });
        if was_ready_first {
            self.failed_when_ready = self.all_refused();
        }
        let Ok(Some(port)) = opened else { return false };
        if port != known {
            self.server.client.reset(port);
        }
        if self.server.client.trust().has_met_another() {
            self.server.await_trust(self.server.profile.settle.unwrap_or(wait_max));
        }
        true
    }

    /// Returns the paths that stay broken.
    fn wait_for_paths(&mut self) -> Errors {
        self.log.fact(Fact::Startup("the port is open".to_owned()));
        let probe = self.probe();
        let opened = self.server.clock.now();
        // A path's time counts from the open port, and again from the probe's first pass.
        let mut since = opened;
        let mut broken = Errors::new();
        let mut is_ready = false;
        let mut is_first_round = true;
        loop {
            let probed =
                if is_ready { Some(true) } else { probe.ask(self.server.supervisor.program()) };
            let has_become_ready = probed == Some(true) && !is_ready;
            if has_become_ready {
                is_ready = true;
                since = self.server.clock.now();
                self.log.fact(Fact::Startup("the readiness probe passes".to_owned()));
            }
            // A path stays broken only if a request that began after its time was up still fails.
            let sent_after = self.server.clock.since(since);
            let mut due = self.smoke_reviews.clone();
            due.retain(|it| is_first_round || has_become_ready || broken.contains_key(it.path()));
            let results = if is_first_round && self.kind == StartKind::Cold {
                self.send_at_once(&due)
            } else {
                self.send_in_turn(&due)
            };
            is_first_round = false;
            for (review, result) in due.iter().zip(results) {
                if let (true, Err(error)) = (is_ready, &result) {
                    self.failed_when_ready.entry(review.path().to_owned()).or_insert(error.clone());
                }
                self.take_in(review, result, since, &mut broken);
            }
            let events = self.server.supervisor.observe(Duration::ZERO);
            self.log.program_events(events);

            let profile = &self.server.profile;
            let is_starting = if profile.has_named_probe {
                !is_ready && self.server.clock.since(opened) < profile.start_time_max
            } else {
                probed == Some(false) && self.server.clock.since(opened) < profile.settle_time(true)
            };
            let has_time = broken.iter().any(|(path, error)| {
                sent_after
                    < profile.settle_time(error.is_absence() && !profile.absent.contains(path))
            });
            if !(is_starting || has_time) || self.server.is_cut_off() || !self.server.is_running() {
                return broken;
            }
            let pause = RETRY_PAUSE.max(self.server.clock.since(opened) / 10);
            if self.server.clock.is_virtual() {
                self.server.clock.sleep(pause);
            } else {
                self.server.supervisor.program_mut().wait(pause);
            }
        }
    }

    /// Updates `broken`, and records the result if it changes the state of its path.
    fn take_in(
        &mut self,
        review: &Review,
        result: ReviewResult,
        since: Instant,
        broken: &mut Errors,
    ) {
        let path = review.path();
        match result {
            Ok(_) => {
                let profile = &mut self.server.profile;
                profile.absent.remove(path);
                if broken.remove(path).is_some() {
                    profile.slowest_path = profile.slowest_path.max(self.server.clock.since(since));
                    self.log.fact(Fact::Startup(format!("{path} responds")));
                }
            }
            Err(error) => {
                if !broken.contains_key(path) {
                    self.log.fact(Fact::Startup(format!("{review}: {error}")));
                }
                broken.insert(path.to_owned(), error);
            }
        }
    }

    fn send_in_turn(&mut self, reviews: &[Arc<Review>]) -> Vec<ReviewResult> {
        self.server.traffic.requests += reviews.len() as u64;
        let client = &mut self.server.client;
        reviews.iter().map(|it| it.read(&client.send_or_resend(it, Duration::MAX))).collect()
    }

    /// Sends each review on every connection. One failure of a review stands for all of its tries.
    fn send_at_once(&mut self, reviews: &[Arc<Review>]) -> Vec<ReviewResult> {
        self.server.traffic.requests += (reviews.len() * CONNECTIONS) as u64;
        let results = self.server.client.concurrently(|connection, client| {
            // The last path to be registered is the likeliest to be caught half-way.
            let order = (0..reviews.len()).rev().cycle().skip(connection).take(reviews.len());
            Vec::from_iter(order.map(|index| {
                (index, reviews[index].read(&client.send_or_resend(&reviews[index], Duration::MAX)))
            }))
        });
        let mut results: Vec<_> = results.into_iter().flatten().collect();
        results.sort_by_key(|(index, result)| (*index, result.is_ok()));
        results.dedup_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

/// The readiness probe that `--ready` names, or else the conventional one.
struct Probe {
    heeds_conventional: bool,
    failures: FailureLog,
}

impl Probe {
    /// Whether it passes, or `None` if the program serves none.
    fn ask(&self, program: &Program) -> Option<bool> {
        let mut passes = program.is_ready();
        if passes.is_none() && self.heeds_conventional {
            passes = program.seems_ready();
        }
        // Like the kubelet, we close the connection after each probe.
        if passes.is_some() {
            self.failures.note(Failure::Connection);
        }
        passes
    }
}
