//! Tries each fault on each request that the controller makes in a fault-free run.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Called, Effect, Expiry, Fact, NthCall, Outage, Plan, Run, Step, When};

impl Plan {
    /// Learns the controller's requests from a run of the [`lifecycle`](Self::lifecycle).
    pub fn learn(&mut self, lifecycle: &Run) {
        self.calls = calls_by_step(lifecycle);
    }

    /// Learns only the requests that several runs agree on, in a fixed order. How often a real
    /// process reconciles depends on timing, and shards that calibrate separately must still plan
    /// the same cases. So of several runs, a request that is repeated after one change counts once.
    pub fn learn_agreed(&mut self, lifecycles: &[Run]) {
        let mut runs: Vec<_> = lifecycles.iter().map(calls_by_step).collect();
        // A conflict indicates a reconcile from a stale cache.
        runs.iter_mut().flatten().for_each(|calls| calls.retain(|call| call.code != Some(409)));
        if runs.len() > 1 {
            for calls in runs.iter_mut().flatten() {
                let mut seen = BTreeSet::new();
                calls.retain(|call| seen.insert(call.words.clone()));
            }
        }
        self.calls = runs.pop().unwrap_or_default();
        for (step, calls) in self.calls.iter_mut().enumerate() {
            let count = |calls: &[Called], call: &Called| {
                calls.iter().filter(|it| it.class == call.class).count()
            };
            let mut agreed = Vec::new();
            for call in std::mem::take(calls) {
                let mut others =
                    runs.iter().map(|run| run.get(step).map_or(0, |it| count(it, &call)));
                if others.all(|theirs| count(&agreed, &call) < theirs) {
                    agreed.push(call);
                }
            }
            agreed.sort_by(|a, b| a.class.cmp(&b.class));
            *calls = agreed;
        }
    }

    /// The lifecycle up to each of its steps, with one fault. Nothing comes after the fault that
    /// would give the controller a fresh reason to put things right.
    pub fn faulted(&self) -> Vec<Vec<Step>> {
        let (clean, lifecycle) = (self.clean().steps, self.lifecycle().steps);
        let outages = self.outages();
        let mut cases = Vec::new();
        for (length, calls) in self.calls.iter().enumerate().take(lifecycle.len() + 1) {
            let (taken, rest) = lifecycle.split_at(length);
            for (on, call) in numbered(calls) {
                for effect in effects(call, self.takes_signals) {
                    let fault = [Step::Fault { on: on.clone(), effect }];
                    cases.push(match effect {
                        // A stale read can return an older state only after a restart.
                        Effect::Stale => {
                            let deleted = &lifecycle[..lifecycle.len() - 1];
                            [deleted, &[Step::restart()], &fault].concat()
                        }
                        _ if length == 0 => [&fault, &clean[..]].concat(),
                        Effect::Delay => [taken, &fault, &rest[..rest.len().min(1)]].concat(),
                        _ => [taken, &fault].concat(),
                    });
                }
                let overtaking = taken.last().map(|last| overtaking(last, rest.first()));
                for step in overtaking.into_iter().flatten() {
                    cases.push([taken, &[step.at(When::Before(on.clone()))]].concat());
                }
            }
            for (changes, unseen) in
                [1, 2].into_iter().filter_map(|n| Some((n, rest.get(..n as usize)?)))
            {
                for of in outages.iter().cloned() {
                    let outage = Step::Outage { of, changes, when: When::AtRest };
                    cases.push([taken, &[outage], unseen].concat());
                }
            }
        }
        cases
    }

    /// Each outage that the controller can suffer.
    pub(super) fn outages(&self) -> Vec<Outage> {
        let watches = self.calls.iter().flatten().filter(|call| call.class.verb == "watch");
        let watched: BTreeSet<_> = watches.map(|call| &call.class.resource).collect();
        let of_watches = watched.into_iter().flat_map(|resource| {
            let cuts = [Some(Expiry::InStream), None]
                .map(|expiry| Outage::Cut { resource: resource.clone(), expiry });
            cuts.into_iter().chain([Outage::Lag { resource: resource.clone() }])
        });
        [Outage::Down].into_iter().chain(of_watches).collect()
    }
}

/// First the requests of the start, then those after each change.
fn calls_by_step(lifecycle: &Run) -> Vec<Vec<Called>> {
    let mut steps = vec![Vec::new()];
    for fact in lifecycle.facts().take_while(|fact| **fact != Fact::Healed) {
        match (fact, steps.last_mut()) {
            (Fact::Changed(_), _) => steps.push(Vec::new()),
            (Fact::Called(call), Some(calls)) => calls.push(call.clone()),
            _ => {}
        }
    }
    steps
}

/// What may happen to the object of `last` while the controller is still busy with it.
fn overtaking(last: &Step, next: Option<&Step>) -> Vec<Step> {
    let mut steps: Vec<_> =
        next.filter(|next| matches!(next, Step::Apply { .. })).cloned().into_iter().collect();
    if let Step::Apply { .. } = last {
        steps.extend(last.target().map(Step::delete));
    }
    steps
}

fn numbered(calls: &[Called]) -> impl Iterator<Item = (NthCall, &Called)> {
    let mut counts = BTreeMap::new();
    calls.iter().map(move |call| {
        (call.class.nth(*counts.entry(&call.class).and_modify(|nth| *nth += 1).or_insert(1)), call)
    })
}

/// The faults that can make a difference to a request.
pub(super) fn effects(call: &Called, takes_signals: bool) -> Vec<Effect> {
    let is_write = call.class.is_write();
    let names_object = matches!(call.class.verb.as_str(), "get" | "update" | "patch" | "delete");
    let effects = [
        (Effect::Kill, is_write),
        (Effect::Terminate, is_write && takes_signals),
        (Effect::Fail, true),
        (Effect::LoseReply, is_write),
        (Effect::Conflict, call.is_guarded),
        (Effect::Gone, names_object && call.code == Some(200)),
        (Effect::Throttle, true),
        (Effect::Delay, true),
        (Effect::Stale, call.allows_stale),
    ];
    effects.into_iter().filter_map(|(effect, fits)| fits.then_some(effect)).collect()
}
