//! `crashloop webhook`, on programs built on the real controller-runtime.

use crate::docs::commands;
use crate::support::{Project, is_full, root};
use serde_json::Value;
use std::time::Instant;

const KUBEBUILDER: &str = "harness/targets/webhook/tests/kubebuilder";
const CONFIG: &str = "-f config/webhook -f config/crd -f config/samples";

fn with_manifests(file: &str) -> Project {
    let project = Project::new();
    project.copy(file, "manifests.yaml");
    project
}

/// The program of an incident, built as `./server`.
fn incident(name: &str, flags: &[&str]) -> Project {
    let folder = format!("scenarios/{name}/upstream");
    let project = with_manifests(&format!("{folder}/manifests.yaml"));
    project.build_go(&folder, "server", flags);
    project
}

fn findings(project: &Project) -> Vec<Value> {
    project.findings("reports/latest").iter().map(|file| project.json(file)).collect()
}

fn says(finding: &Value, words: &str) -> bool {
    finding["summary"].as_str().unwrap().contains(words)
}

/// Makes cold starts, in batches, until a finding says `words`. Returns it, and the seconds taken.
fn first_saying(project: &Project, starts: u32, words: &str) -> (Value, f64) {
    let began = Instant::now();
    let line =
        format!("webhook -f manifests.yaml --starts {starts} --cases 1 -- ./server -port {{port}}");
    for _ in 0..100 {
        project.line(&line);
        if let Some(found) = findings(project).into_iter().find(|it| says(it, words)) {
            return (found, began.elapsed().as_secs_f64());
        }
    }
    panic!("no finding says {words:?}");
}

#[test]
fn bad_input_is_refused_before_anything_starts() {
    let project = with_manifests("harness/targets/webhook/tests/fixtures/pods.yaml");
    project.line("webhook -- true").refuses("no webhook to test");
    project.line("webhook -f manifests.yaml").refuses("no command to run");
    project.line("webhook -f manifests.yaml -- ./absent").refuses("cannot start ./absent");
    project.line("webhook -f manifests.yaml --check tidy -- true").refuses("unknown check");
}

#[test]
fn a_program_that_never_listens_is_inconclusive() {
    let project = with_manifests("harness/targets/webhook/tests/fixtures/pods.yaml");
    (project.line("webhook -f manifests.yaml --time 500ms -- sleep 600").exits(3))
        .says("1 sample: Pod web")
        .says("it never listened on port");
}

#[test]
#[ignore = "needs Go and a control plane"]
fn a_kubebuilder_program_needs_no_flags() {
    let project = Project::new();
    project.build_go(KUBEBUILDER, "bin/manager", &["./cmd"]);
    std::os::unix::fs::symlink(root().join(KUBEBUILDER).join("config"), project.path("config"))
        .unwrap();
    let page = std::fs::read_to_string(root().join("docs/commands/webhook.md")).unwrap();
    for (words, code) in commands(&page).iter().take(2) {
        let ran = project.crashloop(words).exits(*code);
        ran.says("/convert is taken for it").says("does not offer HTTP/2");
    }
    let [finding] = &findings(&project)[..] else { panic!("{:#?}", findings(&project)) };
    assert!(says(finding, "nil pointer dereference (backup_webhook.go:"), "{finding:#}");
    assert!(
        finding["steps"][0]
            .as_str()
            .unwrap()
            .contains("CREATE Backup nightly without spec.retention")
    );
    let file = &project.findings("reports/latest")[0];
    project.line(&format!("replay {file} -- ./bin/manager --flawed")).exits(1);
    project.line(&format!("replay {file} -- ./bin/manager")).exits(0);

    let flags = "--jobs 2 --cases 200 --cluster real -- ./bin/manager --enable-http2";
    let ran = project.line(&format!("webhook {CONFIG} {flags}")).exits(0).says("one job only");
    assert!(!ran.stdout.contains("does not offer HTTP/2"));
    for seed in 0..if is_full() { 20 } else { 0 } {
        project
            .line(&format!("webhook {CONFIG} --seed {seed} --cases 2000 -- ./bin/manager"))
            .exits(0);
    }
}

#[test]
#[ignore = "needs Go"]
fn both_incidents_are_found_in_the_buggy_version() {
    let incidents =
        [("webhook-startup", 8, "nil pointer"), ("concurrent-register", 50, "concurrent map")];
    for (name, starts, words) in incidents {
        let project = incident(name, &[]);
        let find = |_| {
            let (finding, seconds) = first_saying(&project, starts, words);
            assert_eq!(finding["steps"][0], "a cold start", "{finding:#}");
            seconds
        };
        let mut seconds: Vec<f64> = (0..if is_full() { 9 } else { 1 }).map(find).collect();
        seconds.sort_by(f64::total_cmp);
        println!(
            "{name}: found after a median {:.1} s, of {seconds:.1?}",
            seconds[seconds.len() / 2]
        );
    }
}

/// The fixed version can still start its server twice, or take a request before it has injected.
#[test]
#[ignore = "needs Go"]
fn in_the_fixed_version_no_path_stays_broken_and_no_map_aborts() {
    for name in ["webhook-startup", "concurrent-register"] {
        let project = incident(name, &["-modfile", "fixed.mod"]);
        let starts = if is_full() { 500 } else { 25 };
        let flags = format!("--starts {starts} --cases 50 -- ./server -port {{port}}");
        let ran = project.line(&format!("webhook -f manifests.yaml {flags}"));
        assert!(matches!(ran.code, Some(0 | 1)), "{}{}", ran.stdout, ran.stderr);
        for finding in findings(&project) {
            println!("{name}: {}, {}", finding["summary"], finding["reproduction"]);
            assert!(
                finding["check"] == "no-crash" && !says(&finding, "concurrent map"),
                "{finding:#}"
            );
            assert_eq!(finding["steps"][0], "a cold start", "{finding:#}");
        }
    }
}

#[test]
#[ignore = "needs Go and a C compiler"]
fn the_report_of_a_race_build_is_a_finding() {
    let project = incident("concurrent-register", &["-race"]);
    let (finding, _) = first_saying(&project, 8, "data race");
    assert!(finding["detail"].as_str().unwrap().contains("WARNING: DATA RACE"), "{finding:#}");
}
