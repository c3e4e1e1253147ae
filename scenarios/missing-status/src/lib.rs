//! A sync hook's reply has no status, and the controller writes into it: a crash loop with no end.

mod cases;
mod checks;
mod controller;
mod hook;
mod reply;
mod subject;
#[cfg(test)]
mod tests;

pub use controller::Release;
pub use hook::healthy_reply;

use cases::NullChildren::{Sent, Withheld};
use cases::Step;
use crashloop_core::{Scenario, Trouble, Variant};
use crashloop_peers::{Violated, Wire, first_violation};
use subject::Composite;

/// The scenario, with its variants.
pub fn scenario() -> Scenario {
    let variant = |name, about, release, nulls| {
        let start = move || Composite::start(release, Wire::Loopback);
        Variant::new(name, about, start, cases::search(nulls))
    };
    Scenario {
        name: "missing-status",
        incident: "a controller writes into the status that a hook's reply left out",
        checks: checks::checks().iter().map(|check| check.info()).collect(),
        variants: vec![
            variant("buggy", "the reply is taken as it comes", Release::BUGGY, Withheld)
                .fails("no-crash", "assignment to entry in nil map"),
            variant(
                "upstream-fix",
                "an omitted status is an empty one",
                Release::UPSTREAM_FIX,
                Withheld,
            ),
            variant(
                "upstream-fix-null-child",
                "the same, given a null child",
                Release::UPSTREAM_FIX,
                Sent,
            )
            .fails("no-crash", "nil pointer dereference"),
            variant("fixed", "a null child is a failure of the hook", Release::FIXED, Sent),
        ],
    }
}

/// For fuzzers: has the hook answer 200 with a body, and gives the check that fails, if any.
pub fn probe(release: Release) -> Result<impl FnMut(&[u8]) -> Violated, Trouble> {
    let mut composite = Composite::start(release, Wire::Direct)?;
    Ok(move |body: &[u8]| {
        let steps = vec![Step::Verbatim { code: 200, body: body.to_vec() }];
        first_violation(&mut composite, steps).expect("no socket is involved")
    })
}
