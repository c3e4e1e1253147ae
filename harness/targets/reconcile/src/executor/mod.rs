//! Taking the steps of a case, and keeping the controller running.

mod advance;
mod disturb;
mod takeover;

use std::pin::pin;
use std::time::Duration;

use crashloop_core::Trouble;
use crashloop_manifest::{Mutant, adds_program_key, asks_to_keep};
use futures::future::{Either, select};

use crate::drift::Tampering;
use crate::lease::Standing;
use crate::overrun::is_overrun;
use crate::state::{Active, CONTROLLER, FAULT, JUDGE, Life, Shared, State, USER};
use crate::user::{Reply, User, is_terminating};
use crate::{
    Action, Changed, Disturbance, Fact, FaultProxy, Intent, ObjectName, Outage, Step, When,
};

/// This many exits with no step or failed request in between count as a crash loop.
const EXITS_MAX: u32 = 3;
/// The kubelet forgets earlier exits once a container has run for this long.
const UPTIME_HEALTHY: Duration = Duration::from_secs(600);

impl FaultProxy {
    /// Starts the controller, takes the steps, heals the faults and waits for it to settle. The
    /// controller is left running.
    pub async fn execute(&self) -> Result<(), Trouble> {
        let proxy = &*self.0;
        let is_upgrade =
            |step: &Step| matches!(step, Step::Disturb { by: Disturbance::Upgrade, .. });
        let mut executor = StepExecutor {
            proxy,
            user: User::new(proxy),
            exits: 0,
            is_over: false,
            awaits_upgrade: proxy.steps.iter().any(is_upgrade),
            advances: 0,
            has_healed_workloads: false,
            has_instruction: false,
            tampering: None,
        };
        executor.arm_from(0);
        executor.start().await;
        for (index, step) in proxy.steps.iter().enumerate() {
            match step.when() {
                None => continue,
                Some(When::AtOnce) => {}
                Some(_) => executor.come_to_rest(index).await,
            }
            if executor.is_over {
                return Ok(());
            }
            executor.take(index, step).await?;
        }
        executor.heal().await;
        executor.await_retries().await;
        executor.settle().await
    }
}

pub(super) struct StepExecutor<'a> {
    pub proxy: &'a Shared,
    pub user: User<'a>,
    exits: u32,
    /// The controller cannot be kept running, or the case cannot be judged.
    pub is_over: bool,
    /// Until an upgrade, each start is of the previous release.
    awaits_upgrade: bool,
    /// How often in a row the workloads have been moved on.
    advances: u32,
    has_healed_workloads: bool,
    /// Whether an object may have asked to be paused or kept.
    has_instruction: bool,
    /// The last thing that someone did to a child, unless the user has changed anything since.
    pub tampering: Option<Tampering>,
}

impl StepExecutor<'_> {
    /// Arms the faults up to the next non-fault step, and that step too if it waits for a request.
    fn arm_from(&self, first: usize) {
        let mut state = self.proxy.state();
        state.armed.retain(|(step, _)| self.proxy.steps[*step].when().is_none());
        for (index, step) in self.proxy.steps.iter().enumerate().skip(first) {
            state.armed.extend(step.awaited().map(|call| (index, call.clone())));
            if step.when().is_some() {
                break;
            }
        }
    }

    async fn take(&mut self, index: usize, step: &Step) -> Result<(), Trouble> {
        let proxy = self.proxy;
        if let (Step::Apply { .. }, Some(name)) = (step, step.target()) {
            self.outwait_deletion(index, &name).await?;
        }
        self.arm_from(index + 1);
        self.exits = 0;
        self.advances = 0;
        self.tampering = None;
        proxy.state().write_log.has_changed_workload = false;
        let revision = proxy.state().write_log.revision;
        proxy.state().traffic.provoke(proxy.host.now());
        proxy.host.step_begins();
        match step {
            Step::Apply { object, intent, .. } => {
                let value = object.value();
                let name = ObjectName::of(&value);
                proxy.state().held_requests = Some(Vec::new());
                let (action, reply) = self.user.apply(value, *intent).await?;
                let name = reply.as_ref().map_or(name, ObjectName::of);
                let mutation = (!object.edits.is_empty()).then(|| object.to_string());
                if reply.is_ok() && *intent == Intent::Apply {
                    self.note_instruction(object);
                }
                self.changed(index, action, name, mutation, reply);
                proxy.state().past_revision = revision;
            }
            Step::Delete { object, .. } => {
                proxy.state().held_requests = Some(Vec::new());
                let reply = self.user.delete(object).await?;
                self.changed(index, Action::Delete, object.clone(), None, reply);
                proxy.state().past_revision = revision;
            }
            Step::Disturb { by, .. } => self.disturb(index, by).await?,
            Step::Outage { of: Outage::LeaseLost, changes, .. } => {
                self.lose_lease(index, *changes).await;
            }
            Step::Outage { of, changes, .. } => {
                proxy.fired(index, of.sort(), of.to_string());
                proxy.announce(|state| begin(state, index, of, *changes));
                self.tend().await;
            }
            Step::Fault { .. } => {}
        }
        Ok(())
    }

    /// An object that asks to be paused or kept has no end state that we could expect.
    fn note_instruction(&mut self, object: &Mutant) {
        let has_deletion = || self.proxy.steps.iter().any(|it| matches!(it, Step::Delete { .. }));
        let is_instruction = adds_program_key(&object.sample, &object.edits)
            || asks_to_keep(&object.edits) && has_deletion();
        if is_instruction && !std::mem::replace(&mut self.has_instruction, true) {
            let reason = "an edit may have asked the controller to pause, or to keep something";
            self.proxy.record(JUDGE, Fact::NoEndState(reason.to_owned()));
        }
    }

    fn changed(
        &self,
        step: usize,
        action: Action,
        object: ObjectName,
        mutation: Option<String>,
        reply: Reply,
    ) {
        let mut state = self.proxy.state();
        state.traffic.objects = self.user.applied.len();
        state.traffic.last_activity = self.proxy.host.now();
        for active in &mut state.outages {
            active.changes_left = active.changes_left.saturating_sub(1);
        }
        if reply.is_ok() {
            state.refusals.user_did(action);
        }
        let change = Changed { step, action, object, mutation, refusal: reply.err() };
        self.proxy.record(USER, Fact::Changed(change));
        drop(state);
        self.proxy.release_held_requests();
    }

    /// A user who deletes an object and creates it again waits until the name is free.
    async fn outwait_deletion(&mut self, index: usize, name: &ObjectName) -> Result<(), Trouble> {
        let mut pause = Duration::from_millis(2);
        while pause < self.proxy.settings.timeouts.step_max
            && self.user.get(name).await?.is_some_and(|live| is_terminating(&live))
        {
            self.proxy.announce(|state| state.taken = index + 1);
            let until = self.proxy.host.now() + pause;
            self.wait(|_, _| until).await;
            self.advance().await;
            pause *= 2;
        }
        Ok(())
    }

    /// Waits until step `next` is due. Each time the controller is idle, the workloads move on, or
    /// else the expired outages end.
    async fn come_to_rest(&mut self, next: usize) {
        let proxy = self.proxy;
        let timeouts = &proxy.settings.timeouts;
        proxy.announce(|state| state.taken = state.taken.max(next));
        loop {
            let began = proxy.host.now();
            self.wait(|state, now| match state.life {
                _ if state.triggered == Some(next) || is_overrun(state) => now,
                Life::Starting if !state.election.is_standing_by() => {
                    state.since + timeouts.start_max
                }
                Life::Starting | Life::Up => {
                    let limit = began.max(state.since) + timeouts.step_max;
                    state.traffic.rest_at(now, timeouts).min(limit)
                }
                Life::Down | Life::Dying { .. } => now,
            })
            .await;
            if self.is_over || proxy.state().triggered == Some(next) {
                return;
            }
            if !self.advance().await {
                if self.is_over || !self.resume() {
                    return;
                }
                self.hand_back_lease().await;
            }
        }
    }

    /// Ends the outages that have run their course, and says whether there were any.
    fn resume(&self) -> bool {
        self.proxy.announce(|state| {
            let spent: Vec<_> = state.outages.extract_if(.., |it| it.changes_left == 0).collect();
            for Active { outage, .. } in &spent {
                let what = outage.as_ref().map_or("a reply is late".to_owned(), Outage::to_string);
                self.proxy.record(FAULT, Fact::Resumed(what));
                state.traffic.provoke(self.proxy.host.now());
            }
            !spent.is_empty()
        })
    }

    async fn heal(&mut self) {
        let proxy = self.proxy;
        // The end of one outage can set off a fault that begins another.
        while !self.is_over {
            proxy.state().outages.iter_mut().for_each(|active| active.changes_left = 0);
            self.come_to_rest(proxy.steps.len()).await;
            if self.is_over || self.heal_workloads() {
                continue;
            }
            if proxy.state().outages.is_empty() {
                proxy.record(JUDGE, Fact::Healed);
                return proxy.announce(|state| {
                    state.is_healed = true;
                    state.armed.clear();
                    state.traffic.recount(proxy.host.now());
                });
            }
        }
    }

    /// Keeps the controller running until the time that `due` gives, from the state and the time.
    pub async fn wait(&mut self, due: impl Fn(&State, Duration) -> Duration) {
        let proxy = self.proxy;
        let mut is_idle = false;
        loop {
            let stirred = proxy.stir.notified();
            self.tend().await;
            if self.is_over {
                return;
            }
            let now = proxy.host.now();
            let (due, is_dying) = {
                let state = proxy.state();
                (
                    state.kill_at.unwrap_or_else(|| due(&state, now)),
                    matches!(state.life, Life::Dying { .. }),
                )
            };
            let pause = if due > now || is_dying {
                proxy.host.sleep(due.saturating_sub(now))
            } else if due < now && !is_idle {
                // On a busy machine the time can pass before we look, while the controller has
                // not had its turn either.
                proxy.host.until_idle()
            } else {
                return;
            };
            is_idle = matches!(select(pin!(stirred), pause).await, Either::Right(_));
        }
    }

    async fn tend(&mut self) {
        let proxy = self.proxy;
        let kill_at = proxy.state().kill_at;
        if kill_at.is_some_and(|at| at <= proxy.host.now()) {
            proxy.announce(|state| state.doom(false));
        }
        let life = proxy.state().life;
        if let Life::Dying { by_itself } = life {
            proxy.host.kill().await;
            proxy.announce(|state| state.life = Life::Down);
            if proxy.host.now().saturating_sub(proxy.state().since) >= UPTIME_HEALTHY {
                self.exits = 0;
            }
            self.exits += u32::from(by_itself && !proxy.state().has_met_failure);
            if self.exits == EXITS_MAX {
                self.is_over = true;
                let last = "it exits soon after each start".to_owned();
                let fact = if self.awaits_upgrade {
                    Fact::CutOff("the previous release exits soon after each start".to_owned())
                } else if proxy.state().has_crashed {
                    Fact::CrashLoop
                } else {
                    Fact::Restless { last }
                };
                return proxy.record(JUDGE, fact);
            }
        }
        let is_kept_down = {
            let state = proxy.state();
            state.suffers(|outage| *outage == Outage::Down)
                || state.election.standing == Standing::CannotRenew
        };
        if proxy.state().life == Life::Down && !is_kept_down && !self.is_over {
            proxy.host.sleep(proxy.settings.timeouts.restart).await;
            self.start().await;
        }
    }

    async fn start(&self) {
        let now = self.proxy.host.now();
        self.proxy.record(CONTROLLER, Fact::Started);
        self.proxy.announce(|state| {
            state.life = Life::Starting;
            state.since = now;
            state.is_under_way = false;
            state.has_met_failure = false;
            state.is_previous_release = self.awaits_upgrade;
            state.election.is_candidate = false;
            state.election.is_former_leader = false;
            state.traffic.provoke(now);
        });
        if self.awaits_upgrade {
            self.proxy.host.start_previous_release().await;
        } else {
            self.proxy.host.start().await;
        }
    }
}

fn begin(state: &mut State, step: usize, outage: &Outage, changes_left: u32) {
    state.outages.push(Active { step, outage: Some(outage.clone()), changes_left });
    match outage {
        Outage::Down => state.doom(false),
        Outage::Lag { .. } | Outage::LeaseLost => {}
        Outage::Cut { resource, expiry } => {
            let cuts = state.cuts.entry(resource.clone()).or_default();
            cuts.count += 1;
            cuts.pending = *expiry;
        }
    }
}

#[cfg(test)]
mod tests;
