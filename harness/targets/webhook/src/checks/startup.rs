//! Rules for a cold start. Which paths a race hits varies, so they are no part of a signature.

use super::Rule;
use crate::call::Fault;
use crate::fact::Fact;
use crashloop_core::{CheckInfo, Violation};

const PATHS_NAMED_MAX: usize = 6;

pub(super) const PATHS_COME_UP: Rule = Rule {
    info: CheckInfo {
        name: "paths-come-up",
        meaning: "after each start, every path comes to answer",
    },
    is_essential: false,
    violations: |fact| {
        let Fact::Started { broken, waited } = fact else { return None };
        let violation = broken.first().map(|(_, fault)| {
            let (paths, seconds) = (paths(broken), waited.as_secs_f64());
            let summary = format!("{paths} still failed {seconds:.1} s after the start: {fault}");
            let signature = if fault.is_absence() { fault.signature() } else { "fails".to_owned() };
            Violation::new(signature, summary)
        });
        Some(violation.into_iter().collect())
    },
};

pub(super) const HONEST_READINESS: Rule = Rule {
    info: CheckInfo {
        name: "honest-readiness",
        meaning: "once the probe named by --ready passes, every path answers",
    },
    is_essential: false,
    violations: |fact| {
        let Fact::Readiness { failed } = fact else { return None };
        let violation = failed.first().map(|(_, fault)| {
            let summary =
                format!("the probe said ready, and then {} failed: {fault}", paths(failed));
            Violation::new("ready too early", summary)
        });
        Some(violation.into_iter().collect())
    },
};

fn paths(faults: &[(String, Fault)]) -> String {
    let named: Vec<&str> = faults.iter().take(PATHS_NAMED_MAX).map(|(path, _)| &**path).collect();
    match faults.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
