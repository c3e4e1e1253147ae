//! One recorded run, and the trait that produces it.

use std::collections::BTreeSet;
use std::time::Duration;

use crashloop_core::{Case, Event, Happening, Impact, Trouble};
use serde::{Deserialize, Serialize};

use crate::{Called, Changed, Fact, Snapshot, Step};

/// Runs a [`FaultProxy`](super::FaultProxy) on a fresh cluster with a fresh controller.
pub trait CaseRunner {
    /// Runs one case. If `narrated`, someone will read the history.
    fn run(&mut self, case: &Case<Step>, wait: Wait, narrated: bool) -> Result<Run, Trouble>;

    /// Reruns a fault-free workload, waiting long enough to be sure that it has settled.
    fn run_settled(&mut self, case: &Case<Step>, wait: Wait) -> Result<Run, Trouble> {
        self.run(case, wait, false)
    }

    /// What a finding must hold for its case to be run again in the same cluster.
    fn context(&self) -> Option<serde_json::Value> {
        None
    }

    /// Whether runs are deterministic: the same case always gives the same history.
    fn is_exact(&self) -> bool;
}

/// Which [`Timeouts`](super::Timeouts) a run gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Wait {
    /// Enough for the usual case. A controller that is merely slow may seem to fail.
    Short,
    /// Longer than any requeue delay that a correct controller would ask for.
    Long,
}

/// The history of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// What the [`Host`](super::Host) was given to record.
    pub events: Vec<Event<Fact>>,
    /// Why the run is inconclusive, such as requests that the API server does not model.
    pub doubts: Vec<String>,
}

impl Run {
    /// Its facts, in order.
    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.events.iter().filter_map(Event::fact)
    }

    /// The time from each start of the controller to its first request, added up.
    pub fn start_up(&self) -> Duration {
        let (mut total, mut started) = (Duration::ZERO, None);
        for event in &self.events {
            match (event.fact(), started) {
                (Some(Fact::Started), _) => started = Some(event.at),
                (Some(Fact::Called(_)), Some(at)) => {
                    total += event.at.saturating_sub(at);
                    started = None;
                }
                _ => {}
            }
        }
        total
    }

    /// Why this run of healthy samples shows that nothing would be tested, if it does.
    pub fn idleness(&self) -> Option<String> {
        if self.has_crashed() || !self.doubts.is_empty() {
            return None;
        }
        if !self.has_watched() {
            return Some(self.why_blind());
        }
        self.facts().find_map(|fact| match fact {
            Fact::Changed(Changed { object, refusal: Some(why), .. }) => {
                Some(format!("the sample {object} was refused: {why}"))
            }
            _ => None,
        })
    }

    /// Whether the controller wrote anything after the first change.
    pub fn has_reacted(&self) -> bool {
        let mut since_change = self.facts().skip_while(|fact| !matches!(fact, Fact::Changed(_)));
        since_change.any(|fact| matches!(fact, Fact::Called(call) if call.class.is_write()))
    }

    /// A write that was rejected every time. With healthy samples, this means that the cluster
    /// lacks something, such as a namespace or a CRD, so the controller's next steps are not
    /// tested.
    pub fn refusal(&self) -> Option<String> {
        let accepted: BTreeSet<_> =
            self.calls().filter(|it| it.refusal.is_none()).map(|it| &it.words).collect();
        let refused = self.calls().find(|call| !accepted.contains(&call.words))?;
        let why = refused.refusal.as_ref()?;
        Some(format!("even with no faults, the API server refuses to {}: {why}", refused.words))
    }

    /// The objects that the controller requested by name, did not find, and never created.
    pub fn never_found(&self) -> Vec<String> {
        fn target(call: &Called) -> &str {
            call.words.split_once(' ').map_or("", |(_, target)| target)
        }
        let (missed, met): (Vec<_>, Vec<_>) = self.calls().partition(|it| it.code == Some(404));
        let missed: BTreeSet<_> =
            missed.into_iter().filter(|it| !it.class.is_write()).map(target).collect();
        missed.difference(&met.into_iter().map(target).collect()).map(ToString::to_string).collect()
    }

    /// The requests of the controller.
    pub fn calls(&self) -> impl Iterator<Item = &Called> {
        self.facts().filter_map(|fact| match fact {
            Fact::Called(call) => Some(call),
            _ => None,
        })
    }

    pub(super) fn is_cut_off(&self) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::CutOff(_)))
    }

    /// Whether the controller listed or watched anything.
    pub fn has_watched(&self) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Called(call) if call.class.is_list_or_watch()))
    }

    pub(super) fn why_blind(&self) -> String {
        let exit = self.facts().find(|fact| matches!(fact, Fact::Exited(_)));
        let exit = exit.map(|exit| format!(", and {exit}")).unwrap_or_default();
        format!("the controller watches nothing{exit}")
    }

    /// Whether the controller crashed. An error text with no stack is not enough.
    pub fn has_crashed(&self) -> bool {
        self.events.iter().any(|event| {
            matches!(&event.what, Happening::Crash(it) if Impact::of(it) != Some(Impact::LoggedError))
        })
    }

    /// The changes that took place.
    pub fn changes(&self) -> impl Iterator<Item = &Changed> {
        self.facts().filter_map(|fact| match fact {
            Fact::Changed(change) if change.refusal.is_none() => Some(change),
            _ => None,
        })
    }

    /// The end state, unless an earlier failure would explain any difference in it. A stuck
    /// finalizer counts as such a failure only if its own check reports it.
    pub(super) fn end(&self, allows_stuck: bool) -> Option<&Snapshot> {
        let explains = |fact: &Fact| match fact {
            Fact::Stuck { .. } => !allows_stuck,
            fact => matches!(fact, Fact::NoEndState(_) | Fact::Unreached(_)),
        };
        if self.has_crashed() || !self.doubts.is_empty() || self.facts().any(explains) {
            return None;
        }
        self.settled()
    }

    pub(super) fn settled(&self) -> Option<&Snapshot> {
        self.facts().find_map(|fact| match fact {
            Fact::Settled(end) => Some(end),
            _ => None,
        })
    }

    pub(super) fn has_met_fault(&self) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Fired { .. }))
    }

    /// The steps of `case` whose fault fired.
    pub(super) fn fired_steps<'a>(&self, case: &'a Case<Step>) -> Vec<&'a Step> {
        let fired = self.facts().filter_map(|fact| match fact {
            Fact::Fired { step, .. } => case.steps.get(*step),
            _ => None,
        });
        fired.collect()
    }

    pub(super) fn has_fired(&self, index: usize) -> bool {
        self.facts().any(|fact| matches!(fact, Fact::Fired { step, .. } if *step == index))
    }
}
