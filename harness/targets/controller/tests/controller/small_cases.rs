//! One flaw at a time, in one operator.

use crashloop_controller::Setup;
use crashloop_core::{Finding, Search, Verdict};

use crate::operators::{holds, manager, side_by_side};
use crate::support::{first_finding, hasty, path, run};

fn flawed(flaw: &str) -> Setup {
    hasty(manager(&["-portless", "-flaw", flaw], &["crd.yaml", "sample.yaml"]))
}

/// The sound operator, under a CRD with another pattern for `spec.refresh`.
fn with_pattern(name: &str, pattern: &str) -> Setup {
    let strict = std::fs::read_to_string(path("tests/operators/manager/crd.yaml")).unwrap();
    let (before, after) = strict.split_once("^([0-9]{1,4}[smh]){1,3}$").unwrap();
    let crd = format!("{}/{name}-boards.yaml", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&crd, [before, pattern, after].concat()).unwrap();
    hasty(manager(&["-portless"], &[&crd, "sample.yaml"]))
}

#[test]
#[ignore = "needs Go"]
fn each_flaw_is_found_and_shrunk() {
    let flaws = [
        ("indexes-first", "no-crash", "index out of range", "without spec", 1),
        ("tombstone", "no-crash", "DeletedFinalStateUnknown", "is cut and expires", 3),
        ("skips-step", "same-end-state", "ConfigMap default/lobby", "", 2),
        ("needs-child", "no-stuck-finalizer", "boards.example/unpublish", "delete Board", 3),
        ("forgets-child", "no-orphan", "ConfigMap default/lobby", "delete Board", 2),
        ("spins", "no-hot-loop", " default/lobby, ", "apply Board", 1),
    ];
    side_by_side(flaws, |(flaw, check, summary, step, steps_max)| {
        let fits = |finding: &Finding| {
            finding.check == check
                && finding.summary.contains(summary)
                && finding.steps.iter().any(|it| it.contains(step))
                && finding.steps.len() <= steps_max
        };
        // The program keeps its own schedule, so on a busy machine a search can end elsewhere.
        let findings = (0..2).map(|_| first_finding(&flawed(flaw), 1).0);
        assert!(findings.inspect(|it| println!("{it}")).any(|it| fits(&it)), "{flaw}");
    });
}

#[test]
#[ignore = "needs Go"]
fn an_object_that_cannot_be_decoded_blocks_the_others() {
    let (finding, _) = first_finding(&with_pattern("lax", ".*"), 1);
    assert_eq!(finding.check, "others-go-on", "{finding}");
    assert!(finding.steps.iter().any(|step| step.contains("spec.refresh")), "{finding}");
}

#[test]
#[ignore = "needs Go"]
fn the_twins_hold() {
    side_by_side(["", "no-finalizer"], |twin| holds(&flawed(twin), 40));
}

#[test]
#[ignore = "needs Go"]
fn a_controller_that_never_reacts_is_inconclusive() {
    let (outcome, _) = run(&flawed("ignores-boards"), &Search::new(1));
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert!(outcome.doubts()[0].contains("wrote nothing"), "{:?}", outcome.doubts());
}

#[test]
#[ignore = "needs Go"]
fn a_budget_that_ends_before_any_fault_is_inconclusive() {
    let mut search = Search::new(1);
    search.cases_max = Some(4);
    let (outcome, _) = run(&flawed(""), &search);
    assert_eq!(outcome.doubts(), ["the budget ended before any fault was injected"]);
    assert!(outcome.fields.contains("Board spec.notices"), "{:?}", outcome.fields);
}

/// Go writes the sample's `5m` back as `5m0s`.
#[test]
#[ignore = "needs Go"]
fn a_controller_whose_first_write_is_always_refused_is_inconclusive() {
    let mut search = Search::new(1);
    search.cases_max = Some(2);
    let (outcome, _) = run(&with_pattern("narrow", "^[0-9]+m$"), &search);
    assert_eq!(outcome.verdict(), Verdict::Inconclusive);
    assert!(outcome.doubts().concat().contains("refuses to update"), "{:?}", outcome.doubts());
}
