//! Waiting for what the agent owes: a connection, its subscriptions, an answer, its own messages.

use super::answer::Answer;
use super::profile::{Probe, Profile};
use super::trial::{Flow, Halt, Trial, Waited};
use crate::{Duty, Fact};
use std::time::{Duration, Instant};

const PATIENCE_MIN: Duration = Duration::from_secs(5);
/// Some clients wait ten seconds before they reconnect.
const RECONNECT_PATIENCE: Duration = Duration::from_secs(12);
const RETRY_MIN: Duration = Duration::from_millis(250);
/// By this much a control run must outlast the agent, to show that it had more to publish.
const CONTROL_MARGIN: Duration = Duration::from_millis(500);

impl Trial<'_> {
    pub fn patience(&self, profile: &Profile) -> Duration {
        self.agent.setup.settle.unwrap_or_else(|| PATIENCE_MIN.max(20 * profile.latency))
    }

    fn patience_for(&self, duty: Duty, profile: &Profile) -> Duration {
        let own_pace = 2 * profile.period.unwrap_or_default();
        let full = match duty {
            // Back-off doubles with each reset, and some clients reconnect only to publish.
            Duty::Reconnect | Duty::Resubscribe => {
                let once = self.agent.setup.settle.unwrap_or(RECONNECT_PATIENCE);
                once * self.resets.clamp(1, 2) + own_pace
            }
            Duty::Publish => self.patience(profile) + own_pace,
            Duty::Acknowledge | Duty::Answer => self.patience(profile),
        };
        // Once a time-out is confirmed, waiting it out again would only eat the budget.
        let is_known = self.agent.confirmed.contains(&duty) && self.agent.setup.settle.is_none();
        if is_known { (full / 4).max(2 * self.agent.slowest).min(full) } else { full }
    }

    /// Waits until the agent runs, is connected and has its subscriptions.
    pub fn recover(&mut self, profile: &Profile) -> Flow {
        loop {
            let (resets, was_running) = (self.resets, !self.agent.life.has_ended);
            if !was_running {
                self.start()?;
                if self.resets > 0 && self.agent.life.connects > 0 {
                    self.record(Fact::Kept(Duty::Reconnect));
                }
            }
            self.await_connection(profile)?;
            if resets == self.resets && !(was_running && self.agent.life.has_ended) {
                return Ok(());
            }
        }
    }

    fn await_connection(&mut self, profile: &Profile) -> Flow {
        let is_connected = |trial: &Self| {
            let life = &trial.agent.life;
            life.reset_unanswered.is_none()
                && (life.subscriptions_owed == 0 || trial.agent.tap.connections() > 0)
        };
        let is_subscribed = |trial: &Self| {
            trial.agent.tap.subscriptions().count() >= trial.agent.life.subscriptions_owed
        };
        let duties = [
            (Duty::Reconnect, &is_connected as &dyn Fn(&Self) -> bool),
            (Duty::Resubscribe, &is_subscribed),
        ];
        let resets = self.resets;
        for (duty, is_done) in duties {
            let (started, patience) = (Instant::now(), self.patience_for(duty, profile));
            match self.wait(patience, |trial| is_done(trial) || trial.resets != resets)? {
                Waited::TimedOut => {
                    return self.miss(duty, started, self.lacking(profile), profile);
                }
                Waited::Met if self.resets == resets => {}
                _ => return Ok(()),
            }
            self.agent.slowest = self.agent.slowest.max(started.elapsed());
        }
        if self.resets > std::mem::replace(&mut self.resets_survived, resets) {
            self.record(Fact::Kept(Duty::Reconnect));
        }
        Ok(())
    }

    fn lacking(&self, profile: &Profile) -> String {
        let has = |filter: &String| self.agent.tap.subscriptions().any(|it| it.filter == *filter);
        let lacking = profile.filters.iter().filter(|filter| !has(filter));
        lacking.map(|filter| format!("no subscription to {filter}")).collect::<Vec<_>>().join("\n")
    }

    /// Sends a good message until the agent treats it as it should, and gives all that it answered.
    pub fn probe(
        &mut self,
        probe: &Probe,
        expected: Option<&Answer>,
        profile: &Profile,
    ) -> Flow<Vec<Answer>> {
        let duty = if expected.is_some() { Duty::Answer } else { Duty::Acknowledge };
        if self.agent.life.has_ended || self.topic_now(&probe.input.topic).is_none() {
            return Ok(Vec::new());
        }
        self.note("probe", &probe.input);
        self.heard = Some(Vec::new());
        let (mut started, ticket) = (Instant::now(), self.publish(&probe.input, 1)?);
        let answers = |trial: &Self| trial.heard.iter().flatten().map(|it| it.0.clone()).collect();
        let is_acknowledged =
            |trial: &Self| !probe.is_acknowledged || trial.agent.tap.acknowledged >= ticket;
        let is_answered = |trial: &Self| {
            expected.is_none_or(|expected| {
                trial.heard.iter().flatten().any(|it| expected.is_met_by(&it.0))
            })
        };
        let (patience, mut is_first, mut has_reconnected) =
            (self.patience_for(duty, profile), true, false);
        loop {
            let retry = RETRY_MIN.max(4 * profile.latency).max(started.elapsed() / 4);
            match self.wait(retry, |trial| is_acknowledged(trial) && is_answered(trial))? {
                Waited::Met => break,
                Waited::Ended => return Ok(Vec::new()),
                // It has hung up of its own accord, as it may.
                Waited::TimedOut
                    if !has_reconnected && self.topic_now(&probe.input.topic).is_none() =>
                {
                    self.await_connection(profile)?;
                    (started, has_reconnected) = (Instant::now(), true);
                }
                Waited::TimedOut if started.elapsed() >= patience => {
                    let heard: Vec<Answer> = answers(self);
                    let duty = if is_answered(self) { Duty::Acknowledge } else { Duty::Answer };
                    return self.miss(duty, started, contrast(probe, expected, &heard), profile);
                }
                Waited::TimedOut => {}
            }
            // Its answer may rest on another message, as an update does on a create.
            self.heard.iter_mut().for_each(|heard| heard.truncate(1));
            for other in &profile.probes {
                self.publish(&other.input, 1)?;
            }
            is_first = false;
        }
        if is_first {
            self.agent.recorder.latency(started.elapsed());
        }
        self.record(Fact::Kept(duty));
        let heard = answers(self);
        self.heard = None;
        Ok(heard)
    }

    /// An agent that publishes unasked must go on doing so.
    pub fn await_unprompted(&mut self, profile: &Profile) -> Flow {
        let Some(period) = profile.period else { return Ok(()) };
        let (started, life) = (Instant::now(), &self.agent.life);
        if self.agent.publishes_max.is_some_and(|max| life.published >= max) {
            self.agent.life.is_spoilt = true;
            return Ok(());
        }
        let published = life.published;
        let is_recent =
            !self.is_faulted && life.last_published.is_some_and(|it| it.elapsed() < period);
        let patience = self.patience_for(Duty::Publish, profile);
        match self.wait(patience, |trial| is_recent || trial.agent.life.published > published)? {
            Waited::Met => self.record(Fact::Kept(Duty::Publish)),
            Waited::TimedOut => self.miss(Duty::Publish, started, String::new(), profile)?,
            Waited::Ended => {}
        }
        Ok(())
    }

    fn miss<T>(
        &mut self,
        duty: Duty,
        since: Instant,
        detail: String,
        profile: &Profile,
    ) -> Flow<T> {
        let missed = Fact::Missed { duty, waited: since.elapsed(), detail };
        let at = self.began.elapsed();
        self.look()?;
        if self.agent.tap.dropped() > self.dropped_before {
            self.history.tag("the agent fell so far behind that the broker dropped messages");
            return Err(Halt::Over);
        }
        // A process from an earlier case needs no control: the second try gets a fresh one.
        let may_be_done = duty == Duty::Publish || profile.filters.is_empty();
        if may_be_done && self.is_fresh && !self.had_more_to_publish(since, profile)? {
            self.note("agent", "has no more to publish, as in a run with no faults");
        } else {
            self.history.fact(at, missed.lane(), missed);
            self.missed = Some(duty);
        }
        Err(Halt::Over)
    }

    /// Whether the agent, left in peace, publishes more and for longer than it did before `silence`.
    fn had_more_to_publish(&mut self, silence: Instant, profile: &Profile) -> Flow<bool> {
        let life = &self.agent.life;
        let (count, age) = (life.published, silence - life.first_connected.unwrap_or(silence));
        let patience = self.patience_for(Duty::Reconnect, profile);
        self.heal();
        let outlasts = self.aside(|trial| {
            trial.start()?;
            loop {
                let life = &trial.agent.life;
                let lasted =
                    life.last_published.zip(life.first_connected).map(|(to, from)| to - from);
                if life.published > count && lasted > Some(age + CONTROL_MARGIN) {
                    return Ok(true);
                }
                let published = life.published;
                if trial.wait(patience, |trial| trial.agent.life.published > published)?
                    != Waited::Met
                {
                    trial.agent.publishes_max = Some(published);
                    return Ok(false);
                }
            }
        })?;
        Ok(outlasts == Some(true))
    }
}

fn contrast(probe: &Probe, expected: Option<&Answer>, heard: &[Answer]) -> String {
    let mut lines = format!("sent: {}", probe.input);
    if let Some(expected) = expected {
        let now = heard.last().map_or_else(|| "nothing".to_owned(), Answer::to_string);
        lines += &format!("\nanswer before: {expected}\nanswer now: {now}");
    }
    lines
}
