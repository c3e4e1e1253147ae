//! Ten publishers share one CloudEvents client, whose one MQTT message is their scratch space.

mod agent;
mod link;
mod storm;

pub use agent::{Agent, healthy_spec, probe};
pub use storm::{Defect, Fact, Load, Sdk, Soak, Update, checks, sdks, storm};

use crashloop_core::Scenario;

/// The scenario, with its variants.
pub fn scenario() -> Scenario {
    let of_the_storm: Vec<_> = checks().iter().map(|check| check.info()).collect();
    let of_the_agent = agent::check_infos().into_iter().filter(|it| !of_the_storm.contains(it));
    let storms = storm::variants().map(|variant| variant.judged_by(of_the_storm.clone()));
    Scenario {
        name: "publish-storm",
        incident: "ten publishers share one MQTT message as their scratch space",
        checks: of_the_storm.iter().copied().chain(of_the_agent).collect(),
        variants: storms.into_iter().chain(agent::variants()).collect(),
    }
}
