//! Rules for a cold start. Which paths a race hits varies, so they are no part of a signature.

use crate::fact::Fact;
use crate::review::RequestError;
use crashloop_core::{CheckInfo, Rule, Violation};

const PATHS_NAMED_MAX: usize = 6;

pub(super) static PATHS_COME_UP: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "paths-come-up",
        meaning: "after each start, every path comes to respond",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Started { .. }),
    violations: |fact| {
        let Fact::Started { broken, waited } = fact else { return Vec::new() };
        let Some((_, error)) = broken.first() else { return Vec::new() };
        let seconds = waited.as_secs_f64();
        let summary =
            format!("{} still failed {seconds:.1} s after the start: {error}", paths(broken));
        let signature = if error.is_absence() { error.signature() } else { "fails".to_owned() };
        vec![Violation::new(signature, summary)]
    },
};

pub(super) static HONEST_READINESS: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "honest-readiness",
        meaning: "once the probe named by --ready passes, every path responds",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Readiness { .. }),
    violations: |fact| {
        let Fact::Readiness { failed } = fact else { return Vec::new() };
        let Some((_, error)) = failed.first() else { return Vec::new() };
        let summary = format!("the probe said ready, and then {} failed: {error}", paths(failed));
        vec![Violation::new("ready too early", summary)]
    },
};

fn paths(errors: &[(String, RequestError)]) -> String {
    let named: Vec<&str> = errors.iter().take(PATHS_NAMED_MAX).map(|(path, _)| &**path).collect();
    match errors.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
