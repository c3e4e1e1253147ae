//! Storms in virtual time, with each packet passed through the real broker.

use super::{Fact, Sdk, Update, checks, storm};
use crate::link::Link;
use crashloop_core::{Case, Check, Choices, Event, Happening, History, Step, Subject, Trouble};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::time::Duration;

const PUBLISHERS: u16 = 10;
const LONG_ROUNDS: u32 = 600;
const SHORT_ROUNDS: u32 = 2;
const SHORT_STORMS: u64 = 60;
/// Far within the window in which the broker drops nothing.
const IN_FLIGHT_MAX: usize = 50;

#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Publish(Update);

impl Step for Publish {}

impl fmt::Display for Publish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "publisher {} sends {} at {} s", self.0.publisher, self.0, self.0.round)
    }
}

/// The ten minutes of the report, then short storms under other kinds of schedule.
pub(crate) fn case(index: u64, choices: &mut Choices) -> Option<Case<Publish>> {
    let rounds = if index == 0 { LONG_ROUNDS } else { SHORT_ROUNDS };
    let round = |round| (0..PUBLISHERS).map(move |publisher| Publish(Update { publisher, round }));
    let steps = (0..rounds).flat_map(round).collect();
    (index <= SHORT_STORMS).then(|| Case::seeded(steps, choices.any()))
}

pub(crate) struct Storm {
    sdk: Sdk,
    link: Link,
    /// Packets that the subscriber has yet to get, and when they were written.
    in_flight: (usize, Duration),
}

impl Storm {
    pub fn new(sdk: Sdk) -> Result<Self, Trouble> {
        Ok(Self { sdk, link: Link::open("#")?, in_flight: (0, Duration::ZERO) })
    }

    /// The subscriber catches up at points that the schedule fixes, so timing decides nothing.
    fn deliver(&mut self, event: Event<Fact>, history: &mut History<Fact>) -> Result<(), Trouble> {
        let (count, since) = self.in_flight;
        if event.at > since || count == IN_FLIGHT_MAX || matches!(event.what, Happening::Crash(_)) {
            self.catch_up(history)?;
        }
        match event.fact() {
            Some(Fact::Written(message)) => {
                self.link.publish(message)?;
                self.in_flight = (self.in_flight.0 + 1, event.at);
            }
            _ => history.record(event),
        }
        Ok(())
    }

    fn catch_up(&mut self, history: &mut History<Fact>) -> Result<(), Trouble> {
        let (count, since) = std::mem::take(&mut self.in_flight);
        for _ in 0..count {
            history.fact(since, "subscriber", Fact::received(self.link.receive()?));
        }
        Ok(())
    }
}

impl Subject for Storm {
    type Step = Publish;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks()
    }

    fn run(&mut self, case: &Case<Publish>, history: &mut History<Fact>) -> Result<(), Trouble> {
        let (sdk, updates) = (self.sdk, case.steps.iter().map(|step| step.0).collect::<Vec<_>>());
        if updates.last().is_some_and(|last| last.round + 1 == LONG_ROUNDS) {
            history.tag("ten minutes long");
        }
        let program = move |journal| storm(sdk, &updates, Fact::Written, journal);
        let deliver = |event, history: &mut _| self.deliver(event, history);
        crashloop_race::simulate(&case.schedule, history, program, deliver)?;
        self.catch_up(history)
    }
}
