//! The clean run, which makes the [`Profile`].

use super::News;
use super::answer::Answer;
use super::form::Form;
use super::profile::{Probe, Profile};
use super::trial::{Flow, Trial, Waited};
use crate::Message;
use crate::tap::matches;
use std::time::{Duration, Instant};

/// An agent has finished starting when its subscriptions have stood for this long.
const STEADY: Duration = Duration::from_millis(300);
/// How long an agent that has no subscriptions is watched for a second message.
const PERIOD_MAX: Duration = Duration::from_millis(2500);
const FIRST_SIGN_WAIT: Duration = Duration::from_secs(10);
const FIRST_ANSWER_WAIT: Duration = Duration::from_secs(2);
const AFTER_AN_ANSWER: Duration = Duration::from_millis(20);
/// What it does this many times in a row, it is taken to do always.
const ROUNDS: usize = 3;
const MODELS_MAX: usize = 3;

type Heard = Vec<(Answer, Message)>;

impl Trial<'_> {
    pub fn learn(&mut self) -> Flow {
        self.heard = Some(Vec::new());
        self.start()?;
        let mut profile = self.watch_it_start()?;
        let mut published = self.heard.replace(Vec::new()).unwrap_or_default();
        self.watch_it_idle(&mut profile)?;
        published.extend(self.heard.take().unwrap_or_default());
        profile.forms = self.forms(&profile, &published)?;
        if !profile.forms.is_empty() {
            // Each good message is a case of its own later, so what it breaks is not judged here.
            let mut answers = self.try_forms(&mut profile)?;
            if self.has_a_heartbeat(&mut profile)? {
                answers = self.try_forms(&mut profile)?;
            }
            if self.agent.setup.samples.is_empty() && published.is_empty() && !answers.is_empty() {
                profile.forms.splice(..0, self.forms(&profile, &answers)?);
                self.try_forms(&mut profile)?;
            }
            self.agent.life.is_spoilt = true;
        }
        for note in profile.notes() {
            (self.agent.listener)(News::Note(&note));
        }
        self.agent.profile.get_or_init(|| profile);
        Ok(())
    }

    fn filters(&self) -> Vec<String> {
        self.agent.tap.subscriptions().map(|it| it.filter.clone()).collect()
    }

    fn watch_it_start(&mut self) -> Flow<Profile> {
        let time_max = self.agent.setup.settle.unwrap_or(FIRST_SIGN_WAIT);
        let is_subscribed = |trial: &Self| trial.agent.tap.subscriptions().next().is_some();
        if self.wait(time_max, |it| is_subscribed(it) || it.agent.life.published > 0)?
            != Waited::Met
        {
            return self
                .give_up("the agent connected, but neither subscribed nor published".into());
        }
        self.wait(time_max, |trial| {
            let samples = &trial.agent.setup.samples;
            samples.is_empty() || samples.iter().any(|it| trial.topic_now(it.topic()).is_some())
        })?;
        let (started, mut filters) = (Instant::now(), self.filters());
        while self.wait(STEADY, |trial| trial.filters().len() > filters.len())? == Waited::Met
            && started.elapsed() < time_max
        {
            filters = self.filters();
        }
        Ok(Profile { v5: self.agent.tap.has_v5_subscriber(), filters, ..Profile::default() })
    }

    fn watch_it_idle(&mut self, profile: &mut Profile) -> Flow {
        let (started, published) = (Instant::now(), self.agent.life.published);
        let has_published = |trial: &Self| trial.agent.life.published > published;
        if profile.filters.is_empty() {
            self.wait(PERIOD_MAX, |trial| has_published(trial) || !trial.filters().is_empty())?;
        }
        if !self.filters().is_empty() {
            self.wait(STEADY, |_| false)?;
        }
        profile.period = has_published(self).then(|| started.elapsed() + STEADY);
        profile.unprompted = self.heard.iter().flatten().map(|it| it.0.topic.clone()).collect();
        profile.is_brief = self.agent.life.has_ended;
        if !profile.is_brief {
            (profile.filters, profile.v5) = (self.filters(), self.agent.tap.has_v5_subscriber());
        }
        Ok(())
    }

    /// What seemed a slow answer may be a message that it publishes anyway. Left alone, it shows.
    fn has_a_heartbeat(&mut self, profile: &mut Profile) -> Flow<bool> {
        if profile.latency < STEADY / 2 {
            return Ok(false);
        }
        let period = 2 * profile.latency;
        let heard = self.aside(|trial| {
            // The last of its real answers may still be on their way.
            trial.wait(profile.latency, |_| false)?;
            trial.heard = Some(Vec::new());
            trial.wait(period, |_| false)?;
            Ok(trial.heard.take().unwrap_or_default())
        })?;
        let known = profile.unprompted.len();
        profile.unprompted.extend(heard.into_iter().flatten().map(|it| it.0.topic));
        let has_one = profile.unprompted.len() > known;
        profile.period = profile.period.or(has_one.then_some(period));
        Ok(has_one)
    }

    fn forms(&mut self, profile: &Profile, published: &Heard) -> Flow<Vec<Form>> {
        let Profile { filters, v5, .. } = profile;
        let samples = &self.agent.setup.samples;
        if samples.is_empty() {
            let mut models: Vec<&(Answer, Message)> = Vec::new();
            for heard in published {
                if models.len() < MODELS_MAX && models.iter().all(|it| it.0.topic != heard.0.topic)
                {
                    models.push(heard);
                }
            }
            let models: Vec<Message> = models.into_iter().map(|it| it.1.clone()).collect();
            return Ok(Form::made_up(filters, &models, *v5));
        }
        let mut forms = Vec::new();
        for (sample, number) in samples.iter().zip(1..) {
            if filters.iter().any(|filter| matches(sample.topic(), filter)) {
                forms.extend(Form::of_sample(number, sample, *v5));
            } else {
                let note = format!(
                    "sample {number} is left out: nothing subscribes to {}",
                    sample.topic()
                );
                (self.agent.listener)(News::Note(&note));
            }
        }
        if forms.is_empty() {
            let filters = if filters.is_empty() { "nothing".into() } else { filters.join(", ") };
            self.history
                .doubt(format!("no sample reaches the agent, which subscribes to {filters}"));
        }
        Ok(forms)
    }

    /// Finds the probes among the good messages, and gives the answers of the first round.
    fn try_forms(&mut self, profile: &mut Profile) -> Flow<Heard> {
        let probe =
            |form: &Form| Probe { input: form.input(), is_acknowledged: false, answer: None };
        let mut probes: Vec<Option<Probe>> = profile.forms.iter().map(probe).map(Some).collect();
        let (mut answers, mut latencies) = (Vec::new(), Vec::new());
        let mut time_max =
            self.agent.setup.settle.unwrap_or(FIRST_ANSWER_WAIT).min(FIRST_SIGN_WAIT);
        for round in 0..ROUNDS {
            for slot in &mut probes {
                let Some(probe) = slot.as_mut() else { continue };
                let is_awaited = round == 0 || probe.answer.is_some();
                let time = if is_awaited { time_max } else { Duration::ZERO };
                let Some((heard, took)) = self.aside(|it| it.try_probe(probe, time, profile))?
                else {
                    *slot = None;
                    self.aside(Self::start)?;
                    continue;
                };
                let now: Vec<Answer> = heard.iter().map(|(answer, _)| answer.clone()).collect();
                probe.answer = match round {
                    0 => now.first().cloned(),
                    _ => probe.answer.as_ref().and_then(|answer| answer.common(&now)),
                };
                latencies.extend(took);
                if round == 0 && heard.is_empty() {
                    let slowest = latencies.iter().max().copied().unwrap_or_default();
                    time_max = time_max.min(STEADY + 4 * slowest);
                }
                answers.extend(heard.into_iter().filter(|_| round == 0));
            }
        }
        latencies.sort();
        profile.latency = latencies.get(latencies.len() / 2).copied().unwrap_or_default();
        profile.probes = self.choose(probes.into_iter().flatten().collect());
        Ok(answers)
    }

    /// What the agent publishes in answer, and how long it took to answer or else to acknowledge.
    fn try_probe(
        &mut self,
        probe: &mut Probe,
        time_max: Duration,
        profile: &Profile,
    ) -> Flow<(Heard, Option<Duration>)> {
        if self.agent.life.has_ended {
            self.start()?;
        }
        self.wait(FIRST_SIGN_WAIT, |trial| trial.filters().len() >= profile.filters.len())?;
        self.heard = Some(Vec::new());
        let (sent, ticket) = (Instant::now(), self.publish(&probe.input, 1)?);
        let is_answer = |it: &(Answer, Message)| !profile.unprompted.contains(&it.0.topic);
        let is_answered = |trial: &Self| trial.heard.iter().flatten().any(is_answer);
        let is_acknowledged = |trial: &Self| trial.agent.tap.acknowledged >= ticket;
        let first = self.wait(time_max, |trial| is_answered(trial) || is_acknowledged(trial))?;
        let mut took = (first == Waited::Met).then(|| sent.elapsed());
        if self.wait(time_max.saturating_sub(sent.elapsed()), is_answered)? == Waited::Met {
            took = Some(sent.elapsed());
        }
        self.wait(AFTER_AN_ANSWER, |_| false)?;
        self.look()?;
        probe.is_acknowledged |= is_acknowledged(self);
        Ok((self.heard.take().into_iter().flatten().filter(is_answer).collect(), took))
    }

    /// At QoS 1 or 2, a message that the user calls good must be acknowledged, even if none yet was.
    fn choose(&self, mut probes: Vec<Probe>) -> Vec<Probe> {
        let shows_life = |probe: &Probe| probe.is_acknowledged || probe.answer.is_some();
        if !probes.iter().any(shows_life) && !self.agent.setup.samples.is_empty() {
            for probe in &mut probes {
                let mut subscriptions = self.agent.tap.subscriptions();
                probe.is_acknowledged =
                    subscriptions.any(|it| it.qos > 0 && matches(&probe.input.topic, &it.filter));
            }
        }
        probes.retain(shows_life);
        probes.sort_by_key(|probe| probe.answer.is_none());
        probes
    }
}
