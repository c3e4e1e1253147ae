//! Taking the steps of a case, and keeping the controller running.

use std::pin::pin;
use std::time::Duration;

use crashloop_core::Trouble;
use futures::future::select;

use crate::overrun::is_overrun;
use crate::state::{Active, CONTROLLER, FAULT, JUDGE, Life, Shared, State, USER};
use crate::user::{Reply, User, is_terminating};
use crate::{Action, Changed, Fact, FaultProxy, ObjectName, Outage, Step, When};

/// So many exits with no step or failed call between are a loop.
const EXITS_MAX: u32 = 3;

impl FaultProxy {
    /// Starts the controller, takes the steps, heals the faults and waits for it to settle. The
    /// controller is left running.
    pub async fn execute(&self) -> Result<(), Trouble> {
        let trial = &*self.0;
        let mut executor = StepExecutor { trial, user: User::new(trial), exits: 0, is_over: false };
        executor.arm_from(0);
        executor.start().await;
        for (index, step) in trial.steps.iter().enumerate() {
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
        executor.settle().await
    }
}

pub(super) struct StepExecutor<'a> {
    pub trial: &'a Shared,
    pub user: User<'a>,
    exits: u32,
    /// The controller cannot be kept running.
    pub is_over: bool,
}

impl StepExecutor<'_> {
    /// Arms the faults up to the next other step, and that step too if it waits for a call.
    fn arm_from(&self, first: usize) {
        let mut state = self.trial.state();
        state.armed.retain(|(step, _)| self.trial.steps[*step].when().is_none());
        for (index, step) in self.trial.steps.iter().enumerate().skip(first) {
            state.armed.extend(step.awaited().map(|call| (index, call.clone())));
            if step.when().is_some() {
                break;
            }
        }
    }

    async fn take(&mut self, index: usize, step: &Step) -> Result<(), Trouble> {
        let trial = self.trial;
        if let (Step::Apply { .. }, Some(name)) = (step, step.target()) {
            self.outwait_deletion(index, &name).await?;
        }
        self.arm_from(index + 1);
        self.exits = 0;
        let revision = trial.state().write_log.revision;
        trial.state().traffic.provoke(trial.host.now());
        match step {
            Step::Apply { object, .. } => {
                let value = object.value();
                let name = ObjectName::of(&value);
                let (action, reply) = self.user.apply(value).await?;
                let name = reply.as_ref().map_or(name, ObjectName::of);
                let mutation = (!object.edits.is_empty()).then(|| object.to_string());
                self.changed(index, action, name, mutation, reply);
                trial.state().past_revision = revision;
            }
            Step::Delete { object, .. } => {
                let reply = self.user.delete(object).await?;
                self.changed(index, Action::Delete, object.clone(), None, reply);
                trial.state().past_revision = revision;
            }
            Step::Outage { of, changes, .. } => {
                trial.fired(index, of.sort(), of.to_string());
                trial.announce(|state| begin(state, index, of, *changes));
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
        let mut state = self.trial.state();
        state.traffic.objects = self.user.applied.len();
        state.traffic.last_activity = self.trial.host.now();
        for active in &mut state.outages {
            active.changes_left = active.changes_left.saturating_sub(1);
        }
        let change = Changed { step, action, object, mutation, refusal: reply.err() };
        self.trial.record(USER, Fact::Changed(change));
    }

    /// A user who deletes an object and creates it again waits until the name is free.
    async fn outwait_deletion(&mut self, index: usize, name: &ObjectName) -> Result<(), Trouble> {
        let mut pause = Duration::from_millis(2);
        while pause < self.trial.settings.patience.step_max
            && self.user.get(name).await?.is_some_and(|live| is_terminating(&live))
        {
            self.trial.announce(|state| state.taken = index + 1);
            let until = self.trial.host.now() + pause;
            self.wait(|_, _| until).await;
            pause *= 2;
        }
        Ok(())
    }

    /// Waits until step `next` is due. Outages that have run their course end at the first rest.
    async fn come_to_rest(&mut self, next: usize) {
        let trial = self.trial;
        let patience = &trial.settings.patience;
        trial.announce(|state| state.taken = state.taken.max(next));
        loop {
            let began = trial.host.now();
            self.wait(|state, now| match state.life {
                _ if state.triggered == Some(next) || is_overrun(state) => now,
                Life::Starting => state.since + patience.start_max,
                Life::Up => {
                    let limit = began.max(state.since) + patience.step_max;
                    state.traffic.rest_at(now, patience).min(limit)
                }
                Life::Down | Life::Dying { .. } => now,
            })
            .await;
            if self.is_over || trial.state().triggered == Some(next) || !self.resume() {
                return;
            }
        }
    }

    /// Ends the outages that have run their course, and says whether there were any.
    fn resume(&self) -> bool {
        self.trial.announce(|state| {
            let spent: Vec<_> = state.outages.extract_if(.., |it| it.changes_left == 0).collect();
            for Active { outage, .. } in &spent {
                let what = outage.as_ref().map_or("a reply is late".to_owned(), Outage::to_string);
                self.trial.record(FAULT, Fact::Resumed(what));
                state.traffic.provoke(self.trial.host.now());
            }
            !spent.is_empty()
        })
    }

    async fn heal(&mut self) {
        let trial = self.trial;
        // The end of one outage can set off a fault that begins another.
        while !self.is_over {
            trial.state().outages.iter_mut().for_each(|active| active.changes_left = 0);
            self.come_to_rest(trial.steps.len()).await;
            if !self.is_over && trial.state().outages.is_empty() {
                trial.record(JUDGE, Fact::Healed);
                return trial.announce(|state| {
                    state.is_healed = true;
                    state.armed.clear();
                    state.traffic.recount(trial.host.now());
                });
            }
        }
    }

    /// Keeps the controller running until the time that `due` gives, from the state and the time.
    pub async fn wait(&mut self, due: impl Fn(&State, Duration) -> Duration) {
        let trial = self.trial;
        loop {
            let stirred = trial.stir.notified();
            self.tend().await;
            let now = trial.host.now();
            let (left, is_dying) = {
                let state = trial.state();
                (due(&state, now).saturating_sub(now), matches!(state.life, Life::Dying { .. }))
            };
            if self.is_over || left.is_zero() && !is_dying {
                return;
            }
            select(pin!(stirred), trial.host.sleep(left)).await;
        }
    }

    async fn tend(&mut self) {
        let trial = self.trial;
        let life = trial.state().life;
        if let Life::Dying { by_itself } = life {
            trial.host.kill().await;
            trial.announce(|state| state.life = Life::Down);
            self.exits += u32::from(by_itself && !trial.state().has_met_failure);
            if self.exits == EXITS_MAX {
                self.is_over = true;
                let last = "it exits soon after each start".to_owned();
                let has_crashed = trial.state().has_crashed;
                let fact = if has_crashed { Fact::CrashLoop } else { Fact::Restless { last } };
                return trial.record(JUDGE, fact);
            }
        }
        let is_kept_down = trial.state().suffers(|outage| *outage == Outage::Down);
        if trial.state().life == Life::Down && !is_kept_down && !self.is_over {
            trial.host.sleep(trial.settings.patience.restart).await;
            self.start().await;
        }
    }

    async fn start(&self) {
        let now = self.trial.host.now();
        self.trial.record(CONTROLLER, Fact::Started);
        self.trial.announce(|state| {
            state.life = Life::Starting;
            state.since = now;
            state.is_under_way = false;
            state.has_met_failure = false;
            state.traffic.provoke(now);
        });
        self.trial.host.start().await;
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
