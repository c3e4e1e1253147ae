//! A crash behind strings that only the controller's code names.

use std::process::Command;
use std::time::Duration;

use crashloop_controller::checks;
use crashloop_core::{Search, Verdict};
use crashloop_program::Mode;

use crate::support::{cases, first_finding, path, replay, run, setup};

#[test]
#[ignore = "needs Go"]
fn counters_lead_past_three_nested_conditions_though_many_objects_share_a_process() {
    let folder = path("tests/operators/manager/nested");
    let binary = format!("{}/go-nested-controller", env!("CARGO_TARGET_TMPDIR"));
    let mut build = Command::new("go");
    build.args(["build", "-cover", "-o", &binary]).current_dir(&folder);
    assert!(build.status().expect("go is installed").success());
    let nested = |flaw| {
        let mut setup =
            setup(&[&binary, flaw], &["crd.yaml", "sample.yaml"].map(|it| folder.join(it)));
        setup.launch.clock = Mode::Auto;
        setup
    };

    // The time is only a bound: the search ends at its first finding.
    let mut search = Search::new(1);
    (search.time_max, search.findings_max) = (Some(Duration::from_secs(900)), 1);
    // The stages of the other checks would only make the first round longer.
    let others = checks().into_iter().map(|it| it.name).filter(|name| *name != "no-crash");
    search.skip = others.map(String::from).collect();
    let flawed = nested("-flaw=nested");
    search.coverage = flawed.launch.coverage.clone();
    let finding = first_finding(&flawed, &search);
    assert!(finding.summary.contains("capacity.go"), "{finding}");
    assert_eq!(finding.steps.len(), 1, "{finding}");
    assert_eq!(replay(&nested("-flaw=none"), &finding).verdict(), Verdict::Held);

    let mut with_strings = cases(1, 45);
    with_strings.is_guided = true;
    let outcome = run(&nested("-flaw=none"), &with_strings);
    assert_eq!(outcome.verdict(), Verdict::Held, "{outcome:#?}");
    assert!(outcome.stages.iter().any(|it| it.name == "guided inputs" && it.tried > 0));
}
