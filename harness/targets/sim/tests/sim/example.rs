//! The example operator, and its eight bugs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use crashloop_core::{Finding, Replay, Reproduction, Verdict};
use crashloop_sim::Simulation;
use futures::StreamExt;
use k8s_openapi::api::core::v1::{Namespace, Service};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};

use crate::operator::bug::Bug;
use crate::operator::site::{GATEWAY, Site};
use crate::operator::{controller, simulation};
use crate::support::{is_full, put, reconciling};

fn saved(bug: Bug) -> PathBuf {
    format!("{}/tests/findings/{bug:?}.json", env!("CARGO_MANIFEST_DIR")).into()
}

#[test]
#[ignore = "needs a minute unless it is optimised"]
fn the_sound_operator_holds_under_every_sort_of_fault() {
    let cases = if is_full() { 10_000 } else { 120 };
    let report = simulation(None).seed(1).cases(cases).search().unwrap();
    println!("{report}");
    assert_eq!((report.verdict, report.cases), (Verdict::Held, cases));
    assert_eq!(report.varying, ["data.token of Secret"]);
    let sorts =
        ["500", "429", "deletes", "lost", "late", "killed", "down", "lags", "expires", "overtakes"];
    for sort in sorts {
        assert!(report.to_string().contains(sort), "no fault of the sort {sort:?} fired");
    }
}

#[test]
#[ignore = "needs a minute unless it is optimised"]
fn each_bug_is_found_and_shrunk_to_at_most_six_steps() {
    for (bug, check) in Bug::ALL {
        for seed in 1..=if is_full() { 20 } else { 1 } {
            let mut simulation = simulation(Some(bug)).seed(seed);
            if bug == Bug::RetriesInPlace {
                // Its worker also blocks the site's own cleanup, and that would be found first.
                simulation = simulation.skip("no-stuck-finalizer");
            }
            let report = simulation.search().unwrap();
            // An error that is never retried can also be that of the cleanup.
            let fits =
                |it: &str| it == check || bug == Bug::NeverRetries && it == "no-stuck-finalizer";
            let finding = report.findings.iter().find(|finding| fits(&finding.check));
            let finding = finding.unwrap_or_else(|| panic!("{bug:?}: {report}"));
            let (steps, seconds) = (finding.case.steps.len(), report.seconds);
            println!("{bug:?}, seed {seed}: case {}, {steps} steps, {seconds:.2}s", report.cases);
            assert!(steps <= 6, "{report}");
            assert_eq!(finding.reproduction, Reproduction::Exact, "{report}");
        }
    }
}

#[test]
#[ignore = "needs ten seconds unless it is optimised"]
fn a_saved_finding_fails_on_its_bug_and_holds_once_that_is_fixed() {
    for (bug, check) in Bug::ALL {
        let replay = simulation(Some(bug)).try_replay(&Finding::load(saved(bug)).unwrap()).unwrap();
        assert!(
            matches!(&replay, Replay::Fails { check: it, .. } if it == check),
            "{bug:?}: {replay}"
        );
        simulation(None).replay(saved(bug));
    }
}

/// The operator, after someone added a call at start-up, and another watch.
async fn edited(client: Client, bug: Bug) {
    Api::<Namespace>::all(client.clone()).get(GATEWAY).await.unwrap();
    let services = watcher(Api::<Service>::all(client.clone()), Default::default());
    tokio::spawn(services.default_backoff().for_each(|_| async {}));
    controller::run(client, Some(bug)).await;
}

#[test]
fn a_saved_finding_still_fails_after_unrelated_edits() {
    for bug in [Bug::NeverRetries, Bug::AssumesToken, Bug::FinalizerLast] {
        let edited =
            Simulation::new(move |client| edited(client, bug)).crd::<Site>().namespace(GATEWAY);
        let finding = Finding::load(saved(bug)).unwrap();
        let replay = edited.try_replay(&finding).unwrap();
        let Replay::Fails { violation, identical: false, .. } = &replay else { panic!("{replay}") };
        assert_eq!(violation.signature, finding.signature);
    }
}

#[test]
#[should_panic(expected = "INCONCLUSIVE: the case needs the 1st patch of sites")]
fn a_replay_whose_fault_cannot_fire_does_not_pass() {
    reconciling(|site, client| async move { put(&client, site.content()).await })
        .replay(saved(Bug::FinalizerLast));
}

#[test]
fn a_failed_check_saves_a_finding_that_replays_exactly() {
    let out = tempfile::tempdir().unwrap();
    let buggy = simulation(Some(Bug::UnwrapsDomain)).seed(1).out(out.path());
    let failure = catch_unwind(AssertUnwindSafe(|| buggy.check())).unwrap_err();
    let message = failure.downcast::<String>().unwrap();
    assert!(
        message.starts_with("VIOLATED no-crash: panic: called `Option::unwrap()`"),
        "{message}"
    );
    assert!(message.contains("again after each restart (controller.rs:"), "{message}");
    assert!(message.contains("given apply Site default/shop without spec.domain\n"), "{message}");
    let file = message.split(".replay(\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap();
    let replay = buggy.try_replay(&Finding::load(file).unwrap()).unwrap();
    assert!(matches!(replay, Replay::Fails { identical: true, .. }), "{replay}");
}

#[test]
fn the_readme_shows_a_real_finding() {
    let readme = include_str!("../../../../../README.md");
    let shown =
        readme.split("```").find(|block| block.starts_with("text\nVIOLATED no-orphan")).unwrap();
    let finding = Finding::load(saved(Bug::FinalizerLast)).unwrap().to_string();
    for line in shown.lines().skip(1).filter(|line| line.trim() != "…") {
        assert!(finding.contains(line), "{line:?} is not in {finding}");
    }
}
