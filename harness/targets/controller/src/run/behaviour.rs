//! What guidance sees of a run, step by step: the controller's calls, and what it has made.

use std::collections::BTreeMap;

use crashloop_core::{Happening, Impact, lock};
use crashloop_guidance::{Echoes, Observer, Reached};
use crashloop_manifest::Mutant;
use crashloop_reconcile::{Called, Fact, Snapshot, Step};

use super::host::ProcessHost;

impl ProcessHost {
    pub fn begin_observing(&self) {
        if let Some(observer) = &self.observer {
            let mut observer = lock(observer);
            observer.begin_case(&mut lock(&self.supervisor));
            observer.expect(Echoes::of(self.steps.iter().filter_map(object_of)));
        }
    }

    /// Credits all that has happened since the last call to the change that began it.
    pub fn observe_step(&self) {
        let Some(observer) = &self.observer else { return };
        let (mut observer, mut step) = (lock(observer), None);
        {
            let record = &mut *lock(&self.record);
            let first = std::mem::replace(&mut record.events_observed, record.events.len());
            for event in &record.events[first..] {
                match &event.what {
                    Happening::Fact(Fact::Changed(change)) => {
                        step = Some(change.step);
                        change.refusal.iter().for_each(|refusal| observer.refused(refusal));
                    }
                    Happening::Fact(Fact::Called(Called { class, code: Some(code), .. })) => {
                        observer
                            .saw("calls", &format!("{} {}: {code}", class.verb, class.resource));
                    }
                    Happening::Fact(Fact::Restless { .. } | Fact::CutOff(_)) => observer.failed(),
                    Happening::Crash(it) if Impact::of(it) != Some(Impact::LoggedError) => {
                        observer.failed();
                    }
                    _ => {}
                }
            }
        }
        let reached = observer.look(&mut lock(&self.supervisor), step);
        lock(&self.record).reached.push(reached);
    }

    /// The same for the last step. The end state is credited by owner, which is exact even in a batch.
    pub fn observe_end(&self) {
        self.observe_step();
        let Some(observer) = &self.observer else { return };
        let mut observer = lock(observer);
        let record = &mut *lock(&self.record);
        let mut steps = BTreeMap::new();
        for fact in record.events.iter().filter_map(|event| event.fact()) {
            match fact {
                Fact::Changed(change) => drop(steps.insert(change.object.to_string(), change.step)),
                Fact::Settled(end) => {
                    self.credit_end_state(end, &steps, &mut record.reached, &mut observer);
                }
                _ => {}
            }
        }
    }

    /// `steps` has the last step that changed each of the user's objects.
    fn credit_end_state(
        &self,
        end: &Snapshot,
        steps: &BTreeMap<String, usize>,
        reached: &mut [Reached],
        observer: &mut Observer,
    ) {
        for shape in end.shapes() {
            if shape.is_child {
                observer.saw("kinds", shape.kind);
            }
            let step = shape.owner.and_then(|owner| steps.get(owner)).copied();
            let Some(reached) = reached.iter_mut().find(|it| it.step == step) else { continue };
            let echoes = Echoes::of(step.and_then(|at| object_of(self.steps.get(at)?)));
            for (path, state) in shape.fields {
                // Digits are indices, or parts of names.
                let path = echoes.cut(path).replace(|c: char| c.is_ascii_digit(), "");
                reached.add((shape.kind, path, state));
            }
        }
    }
}

fn object_of(step: &Step) -> Option<&Mutant> {
    match step {
        Step::Apply { object, .. } => Some(object),
        _ => None,
    }
}
