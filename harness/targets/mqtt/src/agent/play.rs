//! The course of a case: its steps, then healing, and only then the agent's duties.

use super::answer::Answer;
use super::profile::{Probe, Profile};
use super::trial::{Flow, Trial};
use super::{Input, Step};
use crate::tap::{Pace, Reset};
use std::time::{Duration, Instant};

/// The agent is at rest when it has been silent for about this long.
const QUIET_MIN: Duration = Duration::from_millis(8);
const QUIET_MAX: Duration = Duration::from_millis(500);
/// An agent that does not answer gets this long to crash, so that the right case is blamed.
const QUIET_UNANSWERING: Duration = Duration::from_millis(40);
/// A burst is cut down to what the agent can work off in this time.
const BURST_TIME_MAX: Duration = Duration::from_secs(3);

impl Trial<'_> {
    pub fn play(&mut self, steps: &[Step]) -> Flow {
        if self.agent.profile.get().is_none() {
            self.learn()?;
        }
        let profile = self.agent.profile.clone();
        let Some(profile) = profile.get() else { return Ok(()) };
        let life = &mut self.agent.life;
        life.has_ended |= life.is_spoilt || life.subscriptions_owed < profile.filters.len();
        if !matches!(steps.first(), Some(Step::ColdStart)) {
            self.recover(profile)?;
        }
        let probe = probe_for(steps, profile);
        let expected = probe.map(|probe| self.answer_before(steps, probe, profile)).transpose()?;
        for step in steps {
            self.take(step, profile)?;
        }
        self.force_pending_reset(profile)?;
        let was_faulted = self.heal();
        self.recover(profile)?;
        if was_faulted {
            self.rest(profile, true)?;
        }
        if let Some(probe) = probe {
            self.probe(probe, expected.flatten().as_ref(), profile)?;
        }
        self.await_unprompted(profile)?;
        self.look()
    }

    /// Says whether there was anything to heal.
    pub fn heal(&mut self) -> bool {
        self.set_pace(Pace::PROMPT);
        *self.agent.tap.reset() = None;
        self.agent.upstreams.inject(None);
        for call in self.agent.upstreams.take_calls() {
            if call.is_faulted {
                self.history.tag("changed upstream reply");
            }
            self.note("upstream", &call);
            self.agent.called.insert(call.name);
        }
        self.is_faulted || self.is_upstream_down
    }

    /// The answer that the case must end with. All of it counts only if nothing but a reset and that
    /// same message come in between.
    fn answer_before(
        &mut self,
        steps: &[Step],
        probe: &Probe,
        profile: &Profile,
    ) -> Flow<Option<Answer>> {
        let Some(answer) = &probe.answer else { return Ok(None) };
        let is_comparable = steps.iter().any(|step| matches!(step, Step::Reset { .. }))
            && inputs(steps).all(|input| *input == probe.input)
            && !steps.iter().any(|step| matches!(step, Step::Upstream(_)));
        let loose = answer.loosened();
        if !is_comparable {
            return Ok(Some(loose));
        }
        let heard = self.probe(probe, Some(&loose), profile)?;
        self.rest(profile, false)?;
        Ok(answer.common(&heard).or(Some(loose)))
    }

    fn take(&mut self, step: &Step, profile: &Profile) -> Flow {
        let ms = |ms: u32| Duration::from_millis(ms.into());
        if matches!(step, Step::Send { .. } | Step::Duplicate(_) | Step::Listen { .. }) {
            self.recover(profile)?;
        }
        self.note("step", step);
        match step {
            Step::Send { input, times } => {
                let affordable = BURST_TIME_MAX.div_duration_f64(profile.latency) as u16;
                for _ in 0..affordable.max(2).min(*times) {
                    self.publish(input, 1)?;
                }
                self.tag(input, (*times > 1).then_some("burst"));
                self.rest(profile, *times > 1)?;
            }
            Step::Duplicate(input) => {
                self.publish(input, 2)?;
                self.tag(input, Some("duplicate"));
                self.rest(profile, false)?;
            }
            Step::Listen { ms: time } => _ = self.wait(ms(*time), |_| false)?,
            Step::GatherAcks { ms: time } => self.set_pace(Pace::Gathered(ms(*time))),
            Step::DelayAcks { ms: time } => self.set_pace(Pace::Delayed(ms(*time))),
            &Step::Reset { after_packets, sessions_lost } => {
                *self.agent.tap.reset() = Some(Reset { after_packets, sessions_lost });
                self.turn(Duration::ZERO)?;
            }
            Step::Upstream(mock_fault) => {
                self.is_upstream_down |= mock_fault.is_outage();
                self.agent.upstreams.inject(Some(mock_fault));
            }
            Step::ColdStart => {
                self.history.tag("cold start");
                self.start()?;
            }
        }
        Ok(())
    }

    fn tag(&mut self, input: &Input, tag: Option<&str>) {
        for tag in tag.into_iter().chain(input.change.as_ref().map(|_| "mutated message")) {
            self.history.tag(tag);
        }
    }

    /// Waits until the agent has stopped answering and acknowledging.
    fn rest(&mut self, profile: &Profile, has_backlog: bool) -> Flow {
        let answers = profile.probes.iter().any(|probe| probe.answer.is_some());
        let (Pace::Delayed(held) | Pace::Gathered(held)) = self.agent.tap.pace;
        let least = if answers { QUIET_MIN } else { QUIET_UNANSWERING };
        let quiet = held + (2 * profile.latency).clamp(least, QUIET_MAX);
        let time_max = if has_backlog { BURST_TIME_MAX + quiet } else { 10 * quiet };
        // The first sign of life may take longer than the gaps between those that follow.
        (self.heard, self.active) = (Some(Vec::new()), Instant::now() + 2 * QUIET_MIN);
        self.wait(time_max, |trial| trial.active.elapsed() >= quiet)?;
        self.heard = None;
        Ok(())
    }

    /// A reset that its packets have not set off by now comes anyway.
    fn force_pending_reset(&mut self, profile: &Profile) -> Flow {
        for is_forced in [false, true] {
            self.recover(profile)?;
            let Some(reset) = self.agent.tap.reset() else { break };
            reset.after_packets *= u32::from(!is_forced);
            let own_traffic = profile.period.unwrap_or_default();
            let time_max =
                if is_forced || profile.is_brief { self.patience(profile) } else { own_traffic };
            self.wait(time_max, |trial| !trial.agent.tap.is_reset_pending())?;
        }
        Ok(())
    }
}

pub(super) fn inputs(steps: &[Step]) -> impl Iterator<Item = &Input> {
    steps.iter().filter_map(|step| match step {
        Step::Send { input, .. } | Step::Duplicate(input) => Some(&**input),
        _ => None,
    })
}

/// One handler can hang while the others work, so the probe goes where the last message went.
fn probe_for<'a>(steps: &[Step], profile: &'a Profile) -> Option<&'a Probe> {
    let on_topic = |input: &Input| profile.probes.iter().find(|it| it.input.topic == input.topic);
    inputs(steps).last().and_then(on_topic).or(profile.probes.first())
}
