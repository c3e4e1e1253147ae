//! Operators as people write them, which know nothing of crashloop.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use crashloop_controller::Setup;
use crashloop_core::{Search, Shard, Verdict};

use crate::support::{
    figure, first_finding, for_one_finding, go, hasty, is_full, path, replay, run, setup,
};

const SIDE_BY_SIDE_MAX: usize = 10;

/// Most of a run is waiting, and what is not makes the machine slow for the others.
pub fn side_by_side<T: Send>(items: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    let mut items = items.into_iter().peekable();
    while items.peek().is_some() {
        std::thread::scope(|scope| {
            items.by_ref().take(SIDE_BY_SIDE_MAX).for_each(|item| drop(scope.spawn(|| test(item))));
        });
    }
}

pub fn holds_on(setup: &Setup, search: &Search) {
    let outcome = run(setup, search);
    let findings: Vec<_> = outcome.findings.iter().map(ToString::to_string).collect();
    let verdict = outcome.verdict();
    assert_eq!(verdict, Verdict::Held, "{}\n{:?}", findings.join("\n"), outcome.doubts());
}

/// On 2 seeds for `cases` cases, or on 20 for half as many again.
pub fn holds(setup: &Setup, cases: u64) {
    side_by_side(0..if is_full() { 20 } else { 2 }, |seed| {
        let search = crate::support::cases(seed, if is_full() { cases * 3 / 2 } else { cases });
        holds_on(setup, &search);
        assert!(figure(&search, "mutated objects") > 0.0 && figure(&search, "fault plans") > 0.0);
    });
}

/// The operator of Boards, with these flags and these of its manifests.
pub fn manager(flags: &[&str], files: &[&str]) -> Setup {
    let folder = path("tests/operators/manager");
    let files: Vec<_> = files.iter().map(|file| folder.join(file)).collect();
    setup(&[&[go(&folder, "manager").as_str()], flags].concat(), &files)
}

/// One after the other, since its ports are fixed.
#[test]
#[ignore = "needs Go, kube-apiserver and etcd"]
fn a_scaffolded_manager_is_spared_what_its_own_webhook_denies() {
    for (is_real, cases) in [(false, 12), (true, 4)] {
        let mut setup =
            manager(&["-flaw=indexes-first"], &["crd.yaml", "webhook.yaml", "sample.yaml"]);
        setup.is_real = is_real;
        let mut search = Search::new(1);
        search.cases_max = Some(cases);
        holds_on(&setup, &search);
        assert!(
            figure(&search, "mutated objects") > 0.0
                && figure(&search, "mutated objects refused") > 0.0
        );
    }
}

#[test]
#[ignore = "needs Go"]
fn shards_that_calibrate_side_by_side_plan_the_same_cases() {
    let setup = manager(&["-portless"], &["crd.yaml", "sample.yaml"]);
    let plans = Mutex::new(BTreeSet::new());
    side_by_side(0..if is_full() { 30 } else { 4 }, |_| {
        // This shard has none of the cases, and so ends once it has planned them.
        let mut search = crate::support::cases(5, 200);
        search.shard = Shard { index: 200, count: 201 };
        run(&setup, &search);
        plans.lock().unwrap().insert(search.notes.plan().unwrap());
    });
    assert_eq!(plans.into_inner().unwrap().len(), 1);
}

#[test]
#[ignore = "needs Python and tests/operators/kopf/requirements.txt"]
fn a_kopf_operator_holds() {
    let script = path("tests/operators/kopf/boards.py");
    let files = ["crd.yaml", "sample.yaml"].map(|file| path("tests/operators/manager").join(file));
    let command = ["python3", "-m", "kopf", "run", "--all-namespaces", script.to_str().unwrap()];
    holds(&setup(&command, &files), 12);
}

/// `CRASHLOOP_FULL` gives it its 30 s, and crashloop no hint of them.
#[test]
#[ignore = "needs Go"]
fn a_controller_that_never_retries_fails_and_one_that_retries_late_is_waited_for() {
    let pause = if is_full() { "-pause=30s" } else { "-pause=6s" };
    let mut setup = manager(&["-portless", pause], &["crd.yaml", "sample.yaml"]);
    setup.settle = (!is_full()).then_some(Duration::from_secs(20));
    let careless = manager(&["-portless", "-flaw=never-retries"], &["crd.yaml", "sample.yaml"]);
    let finding = first_finding(&hasty(careless), &for_one_finding(1));
    let replay = replay(&setup, &finding);
    assert_eq!(replay.verdict(), Verdict::Held, "{finding}\n{replay}");
}
