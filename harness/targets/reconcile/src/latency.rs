//! The latency of a request or a watch event. A finding stores only the seed, so this calculation
//! must never change.

use crate::stable_hash::StableHash;

/// The seed picks one of these for requests and one for watches, so either can outrun the other.
const LATENCIES_MAX_MS: [u64; 4] = [1, 3, 10, 40];

/// `turn` is how many times `what` has been sent before.
pub(super) fn latency_ms(seed: u64, sort: &str, what: &str, turn: u64) -> u64 {
    let pick = StableHash::default().number(seed).text(sort).finish();
    let max = LATENCIES_MAX_MS[pick as usize % LATENCIES_MAX_MS.len()];
    1 + StableHash::default().number(seed).text(what).number(turn).finish() % max
}

#[cfg(test)]
mod tests {
    use super::latency_ms;

    #[test]
    fn findings_of_release_0_1_0_keep_their_schedules() {
        for (seed, sort, what, expected) in [
            (1, "call", "/api/v1/namespaces/default/configmaps", [1, 1, 1, 1, 1, 1]),
            (1, "watch", "configmaps", [2, 1, 2, 3, 1, 2]),
            (7, "call", "/apis/example.com/v1/sites", [1, 1, 2, 8, 2, 6]),
            (9, "call", "sites", [33, 36, 39, 2, 29, 3]),
        ] {
            let latencies = [0, 1, 2, 3, 4, 5].map(|turn| latency_ms(seed, sort, what, turn));
            assert_eq!(latencies, expected, "seed {seed}, {sort} {what}");
        }
    }
}
