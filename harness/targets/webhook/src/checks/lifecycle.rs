//! Rules for what the kubelet does to a running program.

use crate::fact::{Fact, Fate, Uptake};
use crashloop_core::{CheckInfo, Rule, Violation};

pub(crate) static DRAINS: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "drains",
        meaning: "a request that the program has begun to read is not dropped at SIGTERM",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Terminated { .. }),
    violations: |fact| {
        let Fact::Terminated { review, fate: Fate::Dropped, has_crashed: false } = fact else {
            return Vec::new();
        };
        let path = review.path();
        let summary = format!("at SIGTERM, it drops a request to {path} that it had begun to read");
        // The path is only the one that was tried.
        vec![Violation::new("dropped at SIGTERM", summary).advice().tentative()]
    },
};

pub(crate) static RELOADS_CERTIFICATE: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "reloads-certificate",
        meaning: "once its certificate is renewed on disk, the program serves the new one or exits",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Rotated { .. }),
    violations: |fact| {
        let Fact::Rotated { uptake, waited, is_repeat } = fact else { return Vec::new() };
        let (signature, fault) = match uptake {
            Uptake::Served | Uptake::Exited => return Vec::new(),
            Uptake::Ignored => ("stale", "it still serves the old certificate"),
            Uptake::Unreachable => ("no TLS", "it completes no TLS handshake"),
        };
        let renewal = if *is_repeat { "a second renewal" } else { "a renewal" };
        let summary = format!("{} s after {renewal} on disk, {fault}", waited.as_secs());
        vec![Violation::new(signature, summary).advice().tentative()]
    },
};
