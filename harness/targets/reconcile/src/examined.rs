//! A finished run with its comparisons, and how that goes into a history.

use crashloop_core::{Case, Crash, Event, Happening, History, Purpose};

use crate::{Fact, Outage, Run, Step};

/// A finished run, and what comparing it with others showed.
pub struct Examined<'a> {
    /// The run, as it was recorded.
    pub run: &'a Run,
    pub(crate) comparisons: Vec<Event<Fact>>,
    /// Why the run is inconclusive. A failure in such a run may be the harness's fault.
    pub(crate) doubts: Vec<String>,
}

impl<'a> Examined<'a> {
    /// A run that is compared with no other.
    pub fn alone(run: &'a Run) -> Self {
        let mut doubts = run.doubts.clone();
        if doubts.is_empty() && !run.has_watched() && !run.has_crashed() && !run.is_cut_off() {
            doubts.push(run.why_blind());
        }
        Self { run, comparisons: Vec::new(), doubts }
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = &Event<Fact>> {
        let judged = if self.doubts.is_empty() { &self.run.events[..] } else { &[] };
        judged.iter().chain(&self.comparisons)
    }

    /// Records it in `history`, as the run that counts for `case`.
    pub fn record(&self, case: &Case<Step>, history: &mut History<Fact>) {
        self.doubts.iter().for_each(|doubt| history.doubt(doubt));
        if *history.purpose() == Purpose::Replay {
            for (index, step) in case.steps.iter().enumerate() {
                if let Some(call) = step.awaited()
                    && !self.run.has_fired(index)
                {
                    history.doubt(format!(
                        "the case needs {call}, which the controller no longer makes"
                    ));
                }
                let is_disturbance = matches!(
                    step,
                    Step::Disturb { .. } | Step::Outage { of: Outage::LeaseLost, .. }
                );
                if is_disturbance && !self.run.has_fired(index) && !self.run.has_crashed() {
                    history.doubt(format!("this step of the case can no longer be taken: {step}"));
                }
            }
        }
        for event in self.events() {
            match &event.what {
                Happening::Fact(Fact::Changed(change)) if change.refusal.is_none() => {
                    if let Some(Step::Apply { object, .. }) = case.steps.get(change.step) {
                        history.changed(object.fields());
                    }
                }
                Happening::Fact(Fact::Fired { sort, .. }) => history.tag(format!("fault: {sort}")),
                Happening::Fact(Fact::CutOff(reason)) => history.tag(format!("cut off: {reason}")),
                Happening::Crash(crash) => {
                    let mut told = crash.clone();
                    told.message += self.after_restart(crash);
                    history.crash(event.at, &event.lane, told);
                    continue;
                }
                _ => {}
            }
            history.record(event.clone());
        }
    }

    /// What restarts showed of `crash`, to follow its message.
    fn after_restart(&self, crash: &Crash) -> &'static str {
        let events = &self.run.events;
        let restart = events.iter().position(|it| it.fact() == Some(&Fact::RestartAfterCrash));
        let is_again = |event: &Event<Fact>| matches!(&event.what, Happening::Crash(again) if again.signature() == crash.signature());
        match restart {
            _ if self.run.facts().any(|fact| *fact == Fact::CrashLoop) => {
                ", again after each restart"
            }
            Some(restart) if events[restart..].iter().any(is_again) => ", again after each restart",
            Some(_) => ", but not again after a restart",
            None => "",
        }
    }
}
