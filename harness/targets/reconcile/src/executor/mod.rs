//! Taking the steps of a case, and keeping the controller running.

use std::pin::pin;
use std::time::Duration;

use crashloop_core::Trouble;
use futures::future::{Either, select};

use crate::overrun::is_overrun;
use crate::state::{Active, CONTROLLER, FAULT, JUDGE, Life, Shared, State, USER};
use crate::user::{Reply, User, is_terminating};
use crate::{Action, Changed, Fact, FaultProxy, ObjectName, Outage, Step, When};

/// This many exits with no step or failed request in between count as a crash loop.
const EXITS_MAX: u32 = 3;
/// The kubelet forgets earlier exits once a container has run for this long.
const UPTIME_HEALTHY: Duration = Duration::from_secs(600);

impl FaultProxy {
    /// Starts the controller, takes the steps, heals the faults and waits for it to settle. The
    /// controller is left running.
    pub async fn execute(&self) -> Result<(), Trouble> {
        let proxy = &*self.0;
        let mut executor = StepExecutor { proxy, user: User::new(proxy), exits: 0, is_over: false };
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
    /// The controller cannot be kept running.
    pub is_over: bool,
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
        let revision = proxy.state().write_log.revision;
        proxy.state().traffic.provoke(proxy.host.now());
        match step {
            Step::Apply { object, .. } => {
                let value = object.value();
                let name = ObjectName::of(&value);
                proxy.state().held_requests = Some(Vec::new());
                let (action, reply) = self.user.apply(value).await?;
                let name = reply.as_ref().map_or(name, ObjectName::of);
                let mutation = (!object.edits.is_empty()).then(|| object.to_string());
                self.changed(index, action, name, mutation, reply);
                proxy.state().past_revision = revision;
            }
            Step::Delete { object, .. } => {
                proxy.state().held_requests = Some(Vec::new());
                let reply = self.user.delete(object).await?;
                self.changed(index, Action::Delete, object.clone(), None, reply);
                proxy.state().past_revision = revision;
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
        for request in state.held_requests.take().unwrap_or_default() {
            self.proxy.record(CONTROLLER, request);
        }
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
            pause *= 2;
        }
        Ok(())
    }

    /// Waits until step `next` is due. Expired outages end once the controller is idle.
    async fn come_to_rest(&mut self, next: usize) {
        let proxy = self.proxy;
        let timeouts = &proxy.settings.timeouts;
        proxy.announce(|state| state.taken = state.taken.max(next));
        loop {
            let began = proxy.host.now();
            self.wait(|state, now| match state.life {
                _ if state.triggered == Some(next) || is_overrun(state) => now,
                Life::Starting => state.since + timeouts.start_max,
                Life::Up => {
                    let limit = began.max(state.since) + timeouts.step_max;
                    state.traffic.rest_at(now, timeouts).min(limit)
                }
                Life::Down | Life::Dying { .. } => now,
            })
            .await;
            if self.is_over || proxy.state().triggered == Some(next) || !self.resume() {
                return;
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
            if !self.is_over && proxy.state().outages.is_empty() {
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
                (due(&state, now), matches!(state.life, Life::Dying { .. }))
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
                let has_crashed = proxy.state().has_crashed;
                let fact = if has_crashed { Fact::CrashLoop } else { Fact::Restless { last } };
                return proxy.record(JUDGE, fact);
            }
        }
        let is_kept_down = proxy.state().suffers(|outage| *outage == Outage::Down);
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
            state.traffic.provoke(now);
        });
        self.proxy.host.start().await;
    }
}

fn begin(state: &mut State, step: usize, outage: &Outage, changes_left: u32) {
    state.outages.push(Active { step, outage: Some(outage.clone()), changes_left });
    match outage {
        Outage::Down => state.doom(false),
        Outage::Lag { .. } => {}
        Outage::Cut { resource, expiry } => {
            let cuts = state.cuts.entry(resource.clone()).or_default();
            cuts.count += 1;
            cuts.pending = *expiry;
        }
    }
}

#[cfg(test)]
mod tests;
