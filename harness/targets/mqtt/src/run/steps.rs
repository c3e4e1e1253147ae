//! The course of a case: its steps, then healing, and only then what is expected of the agent.

use super::case_run::{CaseRun, Flow};
use crate::checks::applying_to;
use crate::fault_broker::{AckPace, Reset};
use crate::profile::{Probe, Profile};
use crate::response::Response;
use crate::step::inputs;
use crate::{Expectation, Fact, Input, Step};
use crashloop_core::Purpose;
use std::time::Duration;

/// The agent is idle when it has been silent for about this long.
const QUIET_MIN: Duration = Duration::from_millis(8);
const QUIET_MAX: Duration = Duration::from_millis(500);
/// An agent that never responds gets this long to crash, so that the right case is blamed.
const QUIET_WITHOUT_RESPONSES: Duration = Duration::from_millis(40);
/// A burst is cut down to what the agent can handle in this time.
const BURST_TIME_MAX: Duration = Duration::from_secs(3);

impl CaseRun<'_> {
    pub fn run_steps(&mut self, steps: &[Step]) -> Flow {
        let profile = self.profile;
        self.record_quietly(Fact::Calibrated {
            responds: !profile.is_brief && !profile.probes.is_empty(),
            responds_with_events: !profile.is_brief
                && profile.probes.iter().flat_map(|it| &it.response).any(|it| it.is_event),
        });
        applying_to(profile).for_each(|check| self.record_quietly(Fact::Applies(check)));
        let has_unsubscribed = self.testbed.process.subscriptions_expected < profile.filters.len();
        if has_unsubscribed || !self.testbed.supervisor.is_up() {
            self.testbed.stop();
        }
        if steps.is_empty() && *self.history.purpose() != Purpose::Search {
            // A failure that needs no step may have shown at any time while calibration watched.
            self.start()?;
            self.listen(profile.startup)?;
        }
        if !steps.first().is_some_and(starts_a_process) {
            self.recover()?;
        }
        let probe = probe_for(steps, profile);
        let expected = match probe {
            Some(probe) => self.response_to_expect(steps, probe)?,
            None => None,
        };
        // Only now, so that no case gets the credit for a start.
        if *self.history.purpose() == Purpose::Search && !steps.is_empty() {
            self.testbed.watch.begin(&mut self.testbed.supervisor, steps, profile);
        }
        for step in steps {
            self.run_step(step)?;
        }
        self.force_pending_reset()?;
        self.heal();
        self.recover()?;
        if self.injected.broker_fault || self.injected.upstream_outage {
            self.await_idle(true)?;
        }
        if let Some(probe) = probe {
            self.probe(probe, expected.as_ref())?;
        }
        self.await_unprompted()?;
        self.observe_process()
    }

    /// The response that the case must end with. Its content counts only if nothing but a reset and
    /// that same message come in between, since other input may change the agent's state.
    fn response_to_expect(&mut self, steps: &[Step], probe: &Probe) -> Flow<Option<Response>> {
        let Some(response) = &probe.response else { return Ok(None) };
        let is_comparable = steps.iter().any(|step| matches!(step, Step::Reset { .. }))
            && inputs(steps).all(|input| *input == probe.input)
            && !steps.iter().any(|step| matches!(step, Step::Upstream(_)));
        let loose = response.loosened();
        if !is_comparable {
            return Ok(Some(loose));
        }
        let before = self.probe(probe, Some(&loose))?;
        self.await_idle(false)?;
        Ok(response.common(&before).or(Some(loose)))
    }

    fn run_step(&mut self, step: &Step) -> Flow {
        let duration = |ms: u32| Duration::from_millis(ms.into());
        let is_traffic =
            matches!(step, Step::Send { .. } | Step::Duplicate(_) | Step::Listen { .. });
        if is_traffic || matches!(step, Step::Cut(_) | Step::Refuse { .. } | Step::Retained(_)) {
            self.recover()?;
        }
        self.note("step", step);
        match step {
            Step::Send { input, times } => {
                let affordable = BURST_TIME_MAX.div_duration_f64(self.profile.latency) as u16;
                self.publish_each(input, affordable.max(2).min(*times));
                let is_burst = *times > 1;
                if is_burst {
                    self.history.tag("burst");
                }
                self.tag_if_mutated(input);
                self.await_idle(is_burst)?;
            }
            Step::Duplicate(input) => {
                self.publish(input, 2);
                self.history.tag("duplicate");
                self.tag_if_mutated(input);
                self.await_idle(false)?;
            }
            Step::Listen { ms } => self.listen(duration(*ms))?,
            Step::GatherAcks { ms } => self.set_pace(AckPace::Gathered(duration(*ms))),
            Step::DelayAcks { ms } => self.set_pace(AckPace::Delayed(duration(*ms))),
            &Step::Reset { after_packets, sessions_lost } => {
                *self.testbed.broker.reset() =
                    Some(Reset { after_packets, sessions_lost, cut: None });
                self.turn(Duration::ZERO)?;
            }
            Step::Upstream(fault) => {
                self.injected.upstream_outage |= fault.is_outage();
                self.testbed.supervisor.upstreams().inject(Some(fault));
            }
            Step::ColdStart => {
                self.history.tag("cold start");
                self.start()?;
            }
            Step::Cut(cut) => self.cut(*cut)?,
            Step::Refuse { refusal, ms } => self.refuse(*refusal, duration(*ms))?,
            Step::Interrupted { input, times, by } => self.interrupt(input, *times, *by)?,
            Step::Retained(input) => self.retain(input)?,
            &Step::Limits { receive_max, packet_bytes_max } => {
                self.set_limits(receive_max, packet_bytes_max)?;
            }
            Step::Churn(input) => self.churn(input)?,
        }
        Ok(())
    }

    fn tag_if_mutated(&mut self, input: &Input) {
        if input.change.is_some() {
            self.history.tag("mutated message");
        }
    }

    /// Waits until the agent has stopped responding and acknowledging.
    pub(super) fn await_idle(&mut self, has_backlog: bool) -> Flow {
        let responds = self.profile.probes.iter().any(|probe| probe.response.is_some());
        let (AckPace::Delayed(held) | AckPace::Gathered(held)) = self.testbed.broker.pace;
        let least = if responds { QUIET_MIN } else { QUIET_WITHOUT_RESPONSES };
        let quiet = held + (2 * self.profile.latency).clamp(least, QUIET_MAX);
        let time_max = if has_backlog { BURST_TIME_MAX + quiet } else { 10 * quiet };
        self.heard = Some(Vec::new());
        // The first packet may take longer than the gaps between those that follow.
        self.last_active = self.now() + 2 * QUIET_MIN;
        self.wait("the agent to be idle", time_max, |run| run.since(run.last_active) >= quiet)?;
        self.heard = None;
        Ok(())
    }

    /// A reset that its packets have not set off by now comes anyway.
    fn force_pending_reset(&mut self) -> Flow {
        for is_forced in [false, true] {
            self.recover()?;
            let Some(reset) = self.testbed.broker.reset() else { break };
            if is_forced {
                reset.after_packets = 0;
            }
            // The agent's own traffic gets one chance to set it off.
            let mut time_max = self.profile.period.unwrap_or_default();
            if is_forced || self.profile.is_brief {
                time_max = self.timeout(Expectation::Respond);
            }
            self.wait("the reset", time_max, |run| !run.testbed.broker.is_reset_pending())?;
        }
        Ok(())
    }
}

fn starts_a_process(step: &Step) -> bool {
    matches!(
        step,
        Step::ColdStart | Step::Interrupted { .. } | Step::Limits { .. } | Step::Churn(_)
    )
}

/// One handler can hang while the others work, so the probe goes where the last message went.
fn probe_for<'a>(steps: &[Step], profile: &'a Profile) -> Option<&'a Probe> {
    let on_topic = |input: &Input| profile.probes.iter().find(|it| it.input.topic == input.topic);
    inputs(steps).last().and_then(on_topic).or(profile.probes.first())
}
