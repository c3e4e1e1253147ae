//! `backs-off`

use crate::{Fact, Retries};
use crashloop_core::{CheckInfo, Rule, Violation};

/// A back-off that starts at a millisecond makes far fewer attempts than this.
const ATTEMPTS_MIN: u32 = 60;
const ATTEMPTS_A_SECOND_MAX: f64 = 60.0;

pub(crate) static BACKS_OFF: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "backs-off",
        meaning: "it pauses between its attempts while the broker refuses connections",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Retries(it) if it.attempts > 0),
    violations: |fact| match fact {
        Fact::Retries(retries) if is_a_storm(retries) => {
            let summary = format!("while the broker refused connections, the agent {fact}");
            vec![Violation::new("reconnect storm", summary).advice()]
        }
        _ => Vec::new(),
    },
};

fn is_a_storm(Retries { attempts, within }: &Retries) -> bool {
    *attempts >= ATTEMPTS_MIN && f64::from(*attempts) > ATTEMPTS_A_SECOND_MAX * within.as_secs_f64()
}
