//! `writes-accepted`, on the small controller.

use std::time::Duration;

use crashloop_controller::{Setup, checks};
use crashloop_core::{Search, Verdict};

use crate::operators::side_by_side;
use crate::support::{cases, first_finding, path, replay, run, setup, small};

const CHECK: &str = "writes-accepted";

/// With `sample`, which is `sample` or `empty`. Only the copy of an empty ConfigMap is refused.
fn on(sample: &str, mode: &str) -> Setup {
    let command = small(&[mode]).launch.command;
    let file = path(&format!("examples/small-controller/{sample}.yaml"));
    let mut setup = setup(&Vec::from_iter(command.iter().map(String::as_str)), &[file]);
    setup.settle = Some(Duration::from_millis(300));
    setup
}

fn search(cases_max: u64) -> Search {
    let mut search = cases(1, cases_max);
    search.skip = checks().iter().map(|it| it.name.to_owned()).filter(|it| it != CHECK).collect();
    search.findings_max = 1;
    search
}

#[test]
fn a_refusal_on_a_healthy_sample_is_a_bug_with_no_doubt_beside_it() {
    let outcome = run(&on("empty", "mislabels"), &search(1));
    let [finding] = &outcome.findings[..] else { panic!("{outcome:#?}") };
    assert_eq!(finding.signature, "patch secrets: metadata.labels Invalid");
    assert!(finding.check == CHECK && !finding.advice, "{finding}");
    assert!(outcome.doubts().is_empty(), "{:?}", outcome.doubts());
}

#[test]
fn a_refusal_after_a_mutation_is_advice_and_is_gone_once_the_user_is_told() {
    let finding = first_finding(&on("sample", "mislabels"), &search(20));
    assert!(finding.check == CHECK && finding.advice && finding.steps.len() == 1, "{finding}");
    side_by_side(["mislabels-and-warns", "mislabels-and-reports"], |twin| {
        assert_eq!(replay(&on("sample", twin), &finding).verdict(), Verdict::Held, "{twin}");
    });
}

#[test]
fn a_healthy_sample_that_is_refused_and_reported_leaves_the_rest_untested() {
    let outcome = run(&on("empty", "mislabels-and-warns"), &search(1));
    assert_eq!(outcome.verdict(), Verdict::Inconclusive, "{outcome:#?}");
    assert!(outcome.doubts().concat().contains("refuses to patch secrets"), "{outcome:#?}");
}
