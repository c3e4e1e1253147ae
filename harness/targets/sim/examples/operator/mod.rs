//! The example operator, and its simulation.

pub mod bug;
pub mod controller;
pub mod site;

use crashloop_sim::Simulation;

use self::bug::Bug;
use self::site::{GATEWAY, Site};

pub fn simulation(bug: Option<Bug>) -> Simulation {
    Simulation::new(move |client| controller::run(client, bug))
        .crd::<Site>()
        .namespace(GATEWAY)
        .sample(Site::sample())
}
