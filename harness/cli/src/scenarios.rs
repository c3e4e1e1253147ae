//! The rebuilt incidents.

use crate::options::unknown;
use crashloop_core::Scenario;

pub fn all() -> Vec<Scenario> {
    vec![
        crashloop_publish_storm::scenario(),
        crashloop_webhook_startup::scenario(),
        crashloop_concurrent_register::scenario(),
        crashloop_empty_annotations::scenario(),
        crashloop_missing_status::scenario(),
    ]
}

pub fn named(name: &str) -> Result<Scenario, String> {
    let found = all().into_iter().find(|scenario| scenario.name == name);
    found.ok_or_else(|| unknown("scenario", name, all().iter().map(|scenario| scenario.name)))
}
