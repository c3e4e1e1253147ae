//! Ten publishers share one CloudEvents client, whose one MQTT message is their scratch space.

mod link;
mod storm;

pub use storm::{Defect, Fact, Load, Sdk, Soak, Update, checks, sdks, storm};

use crashloop_core::Scenario;

/// The scenario, with its variants.
pub fn scenario() -> Scenario {
    Scenario {
        name: "publish-storm",
        incident: "ten publishers share one MQTT message as their scratch space",
        checks: checks().iter().map(|check| check.info()).collect(),
        variants: storm::variants().into(),
    }
}
