//! The two other faults in the agent's log: an undecodable spec event, and a webhook with no endpoints.

mod cases;
mod checks;
mod program;
mod subject;

pub use cases::healthy_spec;
pub use program::Agent;

use crashloop_core::{CheckInfo, Trouble, Variant};
use crashloop_peers::{Violated, Wire, first_violation};
use subject::Edge;

pub(crate) fn check_infos() -> Vec<CheckInfo> {
    checks::checks().iter().map(|check| check.info()).collect()
}

pub(crate) fn variants() -> [Variant; 4] {
    let start = |agent| move || Edge::start(agent, Wire::Loopback);
    let undecodable =
        |name, about, agent| Variant::new(name, about, start(agent), cases::undecodable());
    let outage = |name, about, agent| Variant::new(name, about, start(agent), cases::outage);
    [
        undecodable("undecodable-spec", "a spec event with no manifest is dropped", Agent::BUGGY)
            .fails("specs-answered", "Object 'Kind' is missing in 'null'"),
        undecodable("undecodable-spec-fixed", "it gets a failed status", Agent::FIXED),
        outage("no-endpoints", "a manifest is tried once", Agent::BUGGY)
            .fails("specs-applied", "no endpoints available for service"),
        outage("no-endpoints-fixed", "it is retried with back-off", Agent::FIXED),
    ]
    .map(|variant| variant.judged_by(check_infos()))
}

/// For fuzzers: sends a spec event with this data, and gives the check that fails, if any.
pub fn probe(agent: Agent) -> Result<impl FnMut(&[u8]) -> Violated, Trouble> {
    let mut edge = Edge::start(agent, Wire::Direct)?;
    Ok(move |data: &[u8]| {
        let steps = vec![cases::Step::Verbatim(data.to_vec())];
        first_violation(&mut edge, steps).expect("no socket is involved")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crashloop_core::Search;
    use crashloop_manifest::Mutator;
    use proptest::test_runner::{Config, RngSeed, TestRunner};
    use std::cell::RefCell;

    #[test]
    fn the_search_finds_the_dropped_event_within_200_cases_and_shrinks_it_to_one_edit() {
        let scenario = crate::scenario();
        let variant = scenario.variant("undecodable-spec").unwrap();
        let finding = &scenario.search(variant, &Search::new(1)).unwrap().findings[0];
        assert!((2..=200).contains(&finding.first_case), "{finding}");
        assert_eq!(finding.steps, ["a spec event, its data without manifest"]);
    }

    #[test]
    fn each_shape_of_the_report_is_logged_as_null() {
        let mut probe = probe(Agent::BUGGY).unwrap();
        for data in ["", "null", "{}", r#"{"manifests":[]}"#] {
            let (_, violation) = probe(data.as_bytes()).unwrap();
            assert!(violation.summary.ends_with("is missing in 'null'"), "{violation:?}");
        }
    }

    #[test]
    fn the_fix_holds_for_any_data() {
        let probe = RefCell::new(probe(Agent::FIXED).unwrap());
        let config =
            Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let holds = |data: serde_json::Value| {
            proptest::prop_assert_eq!(probe.borrow_mut()(data.to_string().as_bytes()), None);
            Ok(())
        };
        TestRunner::new(config).run(&Mutator::json(healthy_spec("a")).strategy(), holds).unwrap();
    }
}
