//! Waiting for what is expected of the agent: a connection, its subscriptions, a response, and its
//! own messages.

use super::case_run::{CaseRun, Flow, Halt, Waited};
use crate::checks::{Timeouts, WELL_FORMED, is_about_a_timeout};
use crate::fault_broker::{AckPace, Terms};
use crate::profile::Probe;
use crate::response::Response;
use crate::{Expectation, Fact};
use crashloop_core::{Purpose, text};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const RETRY_MIN: Duration = Duration::from_millis(250);
/// By this much a control run must outlast the agent, to show that it had more to publish.
const CONTROL_MARGIN: Duration = Duration::from_millis(500);

impl CaseRun<'_> {
    pub(super) fn timeout(&self, expectation: Expectation) -> Duration {
        let settle = self.testbed.setup.settle;
        let period = self.profile.period.unwrap_or_default();
        let timeouts = Timeouts { settle, latency: self.profile.latency, period };
        let full = timeouts.of(expectation, self.injected.resets);
        let is_about_reconnecting =
            matches!(expectation, Expectation::Reconnect | Expectation::Resubscribe);
        let time = match self.history.purpose() {
            // The time-out is confirmed, and waiting it out again would leave little time to shrink.
            Purpose::Shrink { check, .. } if is_about_a_timeout(check) && settle.is_none() => {
                (full / 4).max(2 * self.testbed.observed.reconnect_time_max).min(full)
            }
            // Some agents notice a loss only at their next heartbeat, and then wait to reconnect.
            Purpose::Confirm if is_about_reconnecting && settle.is_none() => 2 * full,
            _ => full,
        };
        if is_about_reconnecting { time + self.injected.further_wait } else { time }
    }

    /// Waits until the agent runs, is connected and has its subscriptions.
    pub(super) fn recover(&mut self) -> Flow {
        loop {
            let resets = self.injected.resets;
            let was_running = self.testbed.process.is_running;
            if !was_running {
                self.start()?;
                // To exit and be restarted is one way to reconnect.
                if self.injected.resets > 0 && self.testbed.process.has_connected() {
                    self.record(Fact::Met(Expectation::Reconnect));
                }
            }
            self.await_connection()?;
            let has_just_ended = was_running && !self.testbed.process.is_running;
            if resets == self.injected.resets && !has_just_ended {
                return Ok(());
            }
        }
    }

    /// Returns early if another reset comes, or the process ends.
    fn await_connection(&mut self) -> Flow {
        let resets = self.injected.resets;
        let stages = [
            (Expectation::Reconnect, Self::is_connected as fn(&Self) -> bool),
            (Expectation::Resubscribe, Self::is_subscribed),
        ];
        for (expectation, is_done) in stages {
            if is_done(self) {
                continue;
            }
            let started = self.now();
            let what = format_args!("the agent to {expectation}");
            let is_over = |run: &Self| is_done(run) || run.injected.resets != resets;
            match self.wait(what, self.timeout(expectation), is_over)? {
                Waited::TimedOut => {
                    return self.unmet(expectation, started, self.missing_filters());
                }
                Waited::Met if self.injected.resets == resets => {}
                _ => return Ok(()),
            }
            let took = self.since(started).saturating_sub(self.injected.further_wait);
            let longest = &mut self.testbed.observed.reconnect_time_max;
            *longest = took.max(*longest);
        }
        // Each connection has its own keep-alive and back-off, and a response may need the last one.
        let before = std::mem::take(&mut self.injected.connections_before);
        if self.testbed.broker.connections() < before
            && self.testbed.process.subscriptions_expected > 0
        {
            let are_back = |run: &Self| run.testbed.broker.connections() >= before;
            self.wait("its other connections", self.timeout(Expectation::Reconnect), are_back)?;
        }
        if self.injected.resets_survived < resets {
            self.injected.resets_survived = resets;
            self.record(Fact::Met(Expectation::Reconnect));
        }
        Ok(())
    }

    fn is_connected(&self) -> bool {
        let process = &self.testbed.process;
        // An agent that only publishes may disconnect between its messages.
        let may_be_away = process.subscriptions_expected == 0;
        !process.is_reconnecting && (may_be_away || self.testbed.broker.connections() > 0)
    }

    fn is_subscribed(&self) -> bool {
        self.testbed.broker.subscriptions().count() >= self.testbed.process.subscriptions_expected
    }

    fn missing_filters(&self) -> String {
        let present = self.testbed.filters();
        let missing = self.profile.filters.iter().filter(|filter| !present.contains(filter));
        missing.map(|filter| format!("no subscription to {filter}")).collect::<Vec<_>>().join("\n")
    }

    /// Sends a good message until the agent treats it as it should, and gives all its responses.
    pub(super) fn probe(
        &mut self,
        probe: &Probe,
        expected: Option<&Response>,
    ) -> Flow<Vec<Response>> {
        let is_reachable = |run: &Self| run.reachable_topic(&probe.input.topic).is_some();
        if !self.testbed.process.is_running || !is_reachable(self) {
            return Ok(Vec::new());
        }
        let expectation =
            if expected.is_some() { Expectation::Respond } else { Expectation::Acknowledge };
        self.note("probe", &probe.input);
        self.heard = Some(Vec::new());
        let mut started = self.now();
        let ticket = self.publish(&probe.input, 1);
        let has_acknowledged =
            |run: &Self| !probe.is_acknowledged || run.testbed.broker.acknowledged >= ticket;
        let has_responded = |run: &Self| {
            expected.is_none_or(|expected| {
                run.heard.iter().flatten().any(|it| expected.is_met_by(&it.0))
            })
        };
        let mut is_first_try = true;
        let mut has_reconnected = false;
        loop {
            let retry = RETRY_MIN.max(4 * self.profile.latency).max(self.since(started) / 4);
            let what = format_args!("the agent to {expectation}");
            match self.wait(what, retry, |run| has_acknowledged(run) && has_responded(run))? {
                Waited::Met => break,
                Waited::Ended => return Ok(Vec::new()),
                // It has disconnected by its own choice, as it may.
                Waited::TimedOut if !has_reconnected && !is_reachable(self) => {
                    self.await_connection()?;
                    started = self.now();
                    has_reconnected = true;
                }
                Waited::TimedOut if self.since(started) >= self.timeout(expectation) => {
                    let unmet = if has_responded(self) {
                        Expectation::Acknowledge
                    } else {
                        Expectation::Respond
                    };
                    let detail = contrast(probe, expected, &self.take_responses());
                    return self.unmet(unmet, started, detail);
                }
                Waited::TimedOut => {}
            }
            // Make room for new responses, and keep one to show.
            if let Some(heard) = &mut self.heard {
                heard.truncate(1);
            }
            // The response may depend on another message, as an update does on a create.
            for other in &self.profile.probes {
                self.publish(&other.input, 1);
            }
            is_first_try = false;
        }
        if is_first_try {
            self.testbed.metrics.recorder.latency(self.since(started));
        }
        self.record(Fact::Met(expectation));
        Ok(self.take_responses())
    }

    fn take_responses(&mut self) -> Vec<Response> {
        self.heard.take().into_iter().flatten().map(|(response, _)| response).collect()
    }

    /// An agent that publishes unprompted must go on doing so.
    pub(super) fn await_unprompted(&mut self) -> Flow {
        let Some(period) = self.profile.period else { return Ok(()) };
        let published = self.testbed.process.published;
        if self.testbed.observed.publishes_max.is_some_and(|max| published >= max) {
            self.testbed.supervisor.mark_for_restart();
            return Ok(());
        }
        let started = self.now();
        let is_recent = !self.injected.broker_fault
            && self.testbed.process.last_published.is_some_and(|it| self.since(it) < period);
        let has_published = |run: &Self| is_recent || run.testbed.process.published > published;
        match self.wait(
            "its next own message",
            self.timeout(Expectation::Publish),
            has_published,
        )? {
            Waited::Met => self.record(Fact::Met(Expectation::Publish)),
            Waited::TimedOut => self.unmet(Expectation::Publish, started, String::new())?,
            Waited::Ended => {}
        }
        Ok(())
    }

    /// Records a time-out, unless something else explains it, and ends the case.
    pub(super) fn unmet<T>(
        &mut self,
        expectation: Expectation,
        since: Instant,
        detail: String,
    ) -> Flow<T> {
        let unmet = Fact::Unmet { expectation, waited: self.since(since), detail };
        let at = self.since(self.began);
        // A crash comes first.
        self.observe_process()?;
        if self.testbed.broker.has_dropped() {
            self.history.tag("the agent fell so far behind that the broker dropped messages");
            return Err(Halt::Over);
        }
        if self.testbed.process.was_refused && self.history.has_check(WELL_FORMED.name) {
            self.note("agent", format_args!("{unmet}, after its malformed packet"));
            return Err(Halt::Over);
        }
        // A process from an earlier case needs no control run: the confirmation gets a fresh one.
        let may_be_done = expectation == Expectation::Publish || self.profile.filters.is_empty();
        if may_be_done && self.injected.fresh_start && !self.had_more_to_publish(since)? {
            self.note("agent", "has no more to publish, as in a run with no faults");
        } else {
            self.history.fact(at, unmet.lane(), unmet);
        }
        Err(Halt::Over)
    }

    /// Whether the agent, with no faults, publishes more and for longer than it did before `silence`.
    fn had_more_to_publish(&mut self, silence: Instant) -> Flow<bool> {
        let count = self.testbed.process.published;
        let age = silence - self.testbed.process.first_connected.unwrap_or(silence);
        let timeout = self.timeout(Expectation::Reconnect);
        self.heal();
        let outlasts = self.unrecorded(|run| {
            run.start()?;
            loop {
                let process = &run.testbed.process;
                let published = process.published;
                let lasted =
                    process.last_published.zip(process.first_connected).map(|(to, from)| to - from);
                if published > count && lasted > Some(age + CONTROL_MARGIN) {
                    return Ok(true);
                }
                let has_published = |run: &Self| run.testbed.process.published > published;
                if run.wait("a message of the control run", timeout, has_published)? != Waited::Met
                {
                    run.testbed.observed.publishes_max = Some(published);
                    return Ok(false);
                }
            }
        })?;
        Ok(outlasts == Some(true))
    }

    /// Ends every fault, and records the requests that the mocks have had.
    pub fn heal(&mut self) {
        self.set_pace(AckPace::PROMPT);
        *self.testbed.broker.reset() = None;
        self.testbed.broker.refusal = None;
        // A connection keeps the terms that it was given.
        if std::mem::take(&mut self.testbed.broker.terms) != Terms::default() {
            self.testbed.supervisor.mark_for_restart();
        }
        self.injected.keeps_sessions = false;
        self.testbed.supervisor.upstreams().inject(None);
        self.take_writes();
    }

    /// Records the requests that the mocks have had. Gives those of them, and of the requests to
    /// the API server, that are not safe to repeat.
    pub(super) fn take_writes(&mut self) -> BTreeSet<String> {
        let created = self.testbed.cluster.iter().flat_map(|cluster| cluster.take_created());
        let mut writes: BTreeSet<_> = created.map(|it| format!("a create in {it}")).collect();
        for request in self.testbed.supervisor.upstreams().take_calls() {
            if request.is_faulted {
                self.history.tag("changed upstream response");
            }
            if request.method == "POST" {
                writes.insert(text::normalise(&request.to_string()));
            }
            if !self.is_under_load {
                self.note("upstream", &request);
            }
            self.testbed.watch.called(&request);
            self.testbed.observed.upstreams.insert(request.name);
        }
        writes
    }
}

fn contrast(probe: &Probe, expected: Option<&Response>, responses: &[Response]) -> String {
    let mut lines = format!("sent: {}", probe.input);
    if let Some(expected) = expected {
        let now = responses.last().map_or_else(|| "nothing".to_owned(), Response::to_string);
        lines += &format!("\nresponse before: {expected}\nresponse now: {now}");
    }
    lines
}
