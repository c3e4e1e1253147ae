//! A database operator in Java: fabric8's informers watch over WebSocket, and each Store gets a
//! StatefulSet with a claim template.

use std::process::Command;
use std::sync::LazyLock;

use crashloop_controller::Setup;
use crashloop_core::Search;

use crate::operators::holds_on;
use crate::support::{figure, for_one_finding, hasty, is_full, path, run, setup};

/// The class path of the operator, once it is built.
static CLASS_PATH: LazyLock<String> = LazyLock::new(|| {
    let (sources, built) =
        (path("tests/operators/fabric8"), concat!(env!("CARGO_TARGET_TMPDIR"), "/fabric8"));
    let (libraries, class_path) =
        (format!("-DoutputDirectory={built}"), format!("{built}:{built}/*"));
    for command in [
        &["mvn", "--quiet", "--batch-mode", "dependency:copy-dependencies", &libraries][..],
        &["javac", "-cp", &class_path, "-d", built, "StoreOperator.java"],
    ] {
        let status = Command::new(command[0]).args(&command[1..]).current_dir(&sources).status();
        assert!(status.expect("Java and Maven are installed").success(), "{command:?}");
    }
    class_path
});

fn operator(flaw: &str) -> Setup {
    let files = ["crd.yaml", "sample.yaml"].map(|file| path("tests/operators/fabric8").join(file));
    // Each case starts a JVM, and the optimising compiler would take most of its time.
    let command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-cp",
        &CLASS_PATH,
        "StoreOperator",
        flaw,
    ];
    setup(&command, &files)
}

#[test]
#[ignore = "needs Java, Maven, kube-apiserver and etcd"]
fn a_fabric8_operator_that_creates_a_stateful_set_holds_on_both_clusters() {
    for is_real in [false, true] {
        let (mut setup, mut search) = (operator("none"), Search::new(1));
        setup.is_real = is_real;
        search.cases_max = Some(if is_full() { 80 } else { 4 });
        holds_on(&setup, &search);
        assert!(figure(&search, "mutated objects") > 0.0);
    }
}

#[test]
#[ignore = "needs Java and Maven"]
fn a_crash_of_a_fabric8_operator_is_found() {
    let mut search = for_one_finding(1);
    // Each try at shrinking would start another JVM, and the Go controllers cover shrinking.
    search.shrink_runs_max = 0;
    let outcome = run(&hasty(operator("needs-spec")), &search);
    let finding = outcome.findings.first().unwrap_or_else(|| panic!("{outcome:#?}"));
    assert!(
        finding.check == "no-crash" && finding.summary.contains("NullPointerException"),
        "{finding}"
    );
}
