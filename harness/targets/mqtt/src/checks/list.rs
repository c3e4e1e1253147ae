//! All of the checks, in the order of a report.

use super::backs_off::BACKS_OFF;
use super::bounded_memory::BOUNDED_MEMORY;
use super::expectations::Expectations;
use super::none_lost::NONE_LOST;
use super::occasional::Occasional;
use super::retained_once::RETAINED_ONCE;
use super::unique_events::UniqueEvents;
use super::well_formed::WellFormed;
use super::whole_events::WholeEvents;
use crate::Fact;
use crate::profile::Profile;
use crashloop_core::{Check, CheckInfo, NoCrash};

/// The checks on an agent, as they are listed.
pub fn checks() -> Vec<CheckInfo> {
    all().iter().map(|check| check.info()).collect()
}

pub(crate) fn all() -> Vec<Box<dyn Check<Fact>>> {
    vec![
        Box::new(NoCrash::default()),
        Box::new(Expectations::before_a_reset()),
        Box::new(WellFormed::default()),
        Box::new(WholeEvents::default()),
        Box::new(UniqueEvents::default()),
        Box::new(Expectations::after_a_reset()),
        Box::new(Occasional::new(&NONE_LOST, "messages that are queued while the agent is away")),
        Box::new(Occasional::new(&BACKS_OFF, "an attempt to connect while the broker refuses")),
        Box::new(Occasional::new(&RETAINED_ONCE, "a retained command whose effect can be seen")),
        Box::new(Occasional::new(&BOUNDED_MEMORY, "a load of a thousand messages or more")),
    ]
}

/// Those of the checks with a case of their own that apply to this agent.
pub(crate) fn applying_to(profile: &Profile) -> impl Iterator<Item = &'static str> + use<> {
    let (stays, takes_messages) = (!profile.is_brief, !profile.messages.is_empty());
    let checks = [
        (&NONE_LOST, profile.counted.is_some()),
        (&BACKS_OFF, true),
        (&RETAINED_ONCE, takes_messages),
        (&BOUNDED_MEMORY, takes_messages && cfg!(target_os = "linux")),
    ];
    checks.into_iter().filter(move |(_, applies)| stays && *applies).map(|(rule, _)| rule.info.name)
}

/// Whether `check` gives advice, and takes a slow case of its own.
pub(crate) fn is_occasional_advice(check: &str) -> bool {
    [&BACKS_OFF, &RETAINED_ONCE, &BOUNDED_MEMORY].iter().any(|rule| rule.info.name == check)
}
