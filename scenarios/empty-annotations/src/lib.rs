//! A controller annotates a binding that has no annotations: `assignment to entry in nil map`.

mod broker;
mod cases;
mod checks;
mod controller;
mod subject;
#[cfg(test)]
mod tests;

pub use cases::mutator;
pub use controller::Release;

use cases::{ANNOTATIONS, search_then, six, with_annotations, without_annotations};
use crashloop_core::{Case, Scenario, Trouble, Variant};
use crashloop_manifest::Mutant;
use crashloop_peers::{Violated, Wire, first_violation};
use serde_json::{Value, json};
use subject::Catalog;

const NIL_MAP: &str = "assignment to entry in nil map";

/// The scenario, with its variants.
pub fn scenario() -> Scenario {
    let start = |release| move || Catalog::start(release, Wire::Loopback);
    let searched = |name, about, release| {
        Variant::new(name, about, start(release), search_then(mutator(), six(without_annotations)))
    };
    let with_dummy = six(with_annotations(json!({ "dummy": "yes" })));
    let with_empty_map = six(with_annotations(json!({})));
    Scenario {
        name: "empty-annotations",
        incident: "a controller writes into the annotations of a binding that has none",
        checks: checks::checks().iter().map(|check| check.info()).collect(),
        variants: vec![
            searched("buggy", "a provision annotates the waiting bindings", Release::BUGGY)
                .fails("no-crash", NIL_MAP),
            searched(
                "before-trigger",
                "the release before, with no such step",
                Release::BEFORE_TRIGGER,
            ),
            Variant::new(
                "dummy-annotation",
                "buggy, but every binding has an annotation",
                start(Release::BUGGY),
                search_then(mutator().keeping(ANNOTATIONS), with_dummy),
            ),
            Variant::new(
                "empty-map",
                "buggy, and every binding has annotations: {}",
                start(Release::BUGGY),
                move |index, _| (index == 0).then(|| Case::new(with_empty_map.clone())),
            )
            .fails("no-crash", NIL_MAP),
            searched("fixed", "a nil map is allocated first", Release::FIXED),
        ],
    }
}

/// For fuzzers: creates a binding and then its instance, and gives the check that fails, if any.
pub fn probe(release: Release) -> Result<impl FnMut(&Value) -> Violated, Trouble> {
    let mut catalog = Catalog::start(release, Wire::Direct)?;
    Ok(move |binding: &Value| {
        let steps = cases::pair(Mutant::unchanged(binding.clone()), 1, false);
        first_violation(&mut catalog, steps.into()).expect("no socket is involved")
    })
}
