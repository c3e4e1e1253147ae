//! `crashloop hook`, on the examples in Rust and Python, their faulty twins, and hooks of other styles.

use crate::support::{Project, Ran, is_full};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::Command;

const HOOKS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../targets/metacontroller");
const FAULTY: &str = "-- python3 faulty.py";

/// Each fault, the check that it violates, and words of its finding.
const FAULTS: [(&str, &str, &str); 23] = [
    ("absent-annotations", "no-crash", "without metadata.annotations"),
    ("empty-list", "no-crash", "IndexError"),
    ("fresh-child", "no-crash", "KeyError: 'readyReplicas'"),
    ("failed-child", "no-crash", "given Pods are unready"),
    ("absent-related", "no-crash", "delete ConfigMap.v1 default/shop-settings"),
    ("exits", "no-crash", "exited with status 3"),
    ("internal-error", "valid-reply", "has status 500"),
    ("swallows", "valid-reply", "an error of the hook's own"),
    ("children-by-name", "valid-reply", "children must be a list of objects"),
    ("no-kind", "valid-reply", "with spec.public = true"),
    ("undeclared-child", "valid-reply", "never reads back"),
    ("numeric-annotation", "valid-reply", "so metacontroller drops them all"),
    ("names-and-selector", "valid-reply", "both names and a selector"),
    ("missing-status", "safe-reply", "has no status"),
    ("null-child", "safe-reply", "has a null in children"),
    ("invalid-child", "valid-writes", "Loadbalancer"),
    ("invalid-status", "valid-writes", "status.ready"),
    ("timestamp", "settles", "changes status.syncedAt"),
    ("random-name", "settles", "created and deleted again and again"),
    ("only-missing-children", "settles", "created and deleted again and again"),
    ("dropped-default", "settles", "spec.externalIPs never matches"),
    ("keeps-children", "finalize-ends", "it keeps its children"),
    ("counts-kinds", "finalize-ends", "no child is left"),
];

/// The same for the hooks of `shop.py`. The first four, one for each check, are always run.
const HABITS: [(&str, &str, &str); 15] = [
    ("creates-once", "repairs-drift", "does not ask for ConfigMap books again"),
    ("ignores-edit", "edit-equals-create", "keeps the old spec.template.spec.containers[0].image"),
    ("shared-selector", "no-crosstalk", "select the Pods of another parent's"),
    ("ready-on-old-pods", "honest-status", "rollout of Deployment books is stuck"),
    ("adopts-edits", "repairs-drift", "takes over someone's edit of data.currency"),
    ("leaves-service", "edit-equals-create", "keeps Service books after an edit"),
    ("version-selector", "valid-writes", "so the edit is never applied"),
    ("fixed-name", "no-crosstalk", "asks for ConfigMap settings for two parents"),
    ("fixed-namespace", "no-crosstalk", "of a parent in neighbour into retail"),
    ("cached-by-name", "no-crosstalk", "belongs to the parent of that name in retail"),
    ("always-ready", "honest-status", "reports Ready while Deployment books has no ready Pod"),
    ("hides-failed-job", "honest-status", "does not show that Job books has failed"),
    ("first-generation", "honest-status", "leaves an observedGeneration at 1"),
    ("assumes-status", "no-crash", "the parent is left without status"),
    ("drains-first", "finalize-ends", "delete the parent's namespace"),
];
/// Enough for the first round of `shop.yaml`.
const SHOP: &str = "hook -f shop.yaml --seed 1 --cases 75";

/// A folder with the example, as the manual has it, and the other hooks beside it.
fn website() -> Project {
    let project = Project::new();
    for folder in ["examples/website", "tests/hooks", "tests/hooks/styles"] {
        for entry in Path::new(HOOKS).join(folder).read_dir().unwrap().flatten() {
            if let Ok(content) = std::fs::read(entry.path()) {
                project.write(entry.file_name().to_str().unwrap(), content);
            }
        }
    }
    project
}

fn with_manifests_changed(from: &str, to: &str) -> Project {
    let project = website();
    let manifests = project.read("manifests.yaml");
    assert!(manifests.contains(from), "no {from:?} in the manifests");
    project.write("manifests.yaml", manifests.replace(from, to));
    project
}

fn with_timeout(timeout: &str) -> Project {
    with_manifests_changed("/sync\"}", &format!("/sync\", timeout: {timeout}}}"))
}

fn hook(project: &Project, arguments: &str) -> Ran {
    project.line(&format!("hook -f manifests.yaml {arguments}"))
}

fn small_hook() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_crashloop")).with_file_name("examples/small-hook")
}

/// Runs a command line that ends with the Rust example, which takes a flaw as its argument.
fn on_small_hook(project: &Project, line: &str, flaw: &str) -> Ran {
    let program = small_hook();
    let mut arguments = Vec::from_iter(line.split_whitespace());
    arguments.extend(["--", program.to_str().unwrap(), flaw]);
    project.crashloop(&arguments)
}

/// The seeds, and the cases of each.
fn effort(cases: u32) -> (std::ops::RangeInclusive<u32>, u32) {
    if is_full() { (1..=2, 1000) } else { (1..=1, cases) }
}

#[test]
fn manifests_that_metacontroller_could_not_use_are_refused_with_their_place() {
    for (from, to, cause) in [
        ("resource: services", "resource: servicez", "the resource servicez of v1 is unknown"),
        ("method: InPlace", "method: Inplace", "the update method \"Inplace\" is none of"),
        ("{url: \"http://website-hook.hooks/sync\"}", "{}", "sync.webhook needs a url"),
        ("/sync\"}", "/sync\", timeout: soon}", "sync.webhook.timeout is \"soon\""),
        ("    sync:", "    sync:\n      version: v3", "must be v1 or v2"),
        ("generateSelector: true", "generateSelector: false", "without a label selector"),
        ("replicas: 2", "replicas: -2", "the API server would refuse this sample"),
    ] {
        let project = with_manifests_changed(from, to);
        hook(&project, "-- true").refuses(cause).refuses("manifests.yaml:");
    }
    website().line("hook -- true").refuses("no metacontroller declaration");
}

#[test]
fn a_hook_that_never_listens_is_inconclusive_and_one_that_fails_is_an_error() {
    let project = website();
    hook(&project, "--deadline 300ms -- sleep 600").exits(3).says("never listened");
    hook(&project, "--deadline 300ms -- yes").exits(3).says("never listened");
    hook(&project, "-- true").exits(3).says("nothing was tested");
    project.write("fail.sh", "echo no config; exit 7");
    hook(&project, "-- sh fail.sh").refuses("no config");
}

#[test]
fn the_first_round_finds_a_crash_that_replays_until_it_is_fixed() {
    let project = website();
    (on_small_hook(&project, "hook -f manifests.yaml --cases 40", "assumes-replicas").exits(1))
        .says("VIOLATED no-crash")
        .says("spec.replicas is set");
    let findings = project.findings("reports/latest");
    assert_eq!(findings.len(), 1);
    assert_eq!(
        project.json(&findings[0])["steps"],
        json!(["apply Website shop without spec.replicas"])
    );
    on_small_hook(&project, &format!("replay {}", findings[0]), "assumes-replicas").exits(1);
    on_small_hook(&project, &format!("replay {}", findings[0]), "none").exits(0);
}

#[test]
fn a_correct_hook_passes_and_the_run_says_how_much_it_tried() {
    (on_small_hook(&website(), "hook -f manifests.yaml --cases 40", "none").exits(0))
        .says("4 of 4 lifecycles of the samples")
        .says("mutations of a new parent");
}

#[test]
fn an_edit_does_not_excuse_an_invalid_field_that_has_nothing_to_do_with_it() {
    (on_small_hook(&website(), "hook -f manifests.yaml --cases 100", "misspells-strategy")
        .exits(1))
    .says("VIOLATED valid-writes")
    .says("with spec.replicas = 0");
}

#[test]
fn a_crash_that_only_calibration_meets_keeps_the_run_from_passing() {
    let project = with_manifests_changed("  replicas: 2\n", "");
    let script = r#"test -e "$TMPDIR/ran" && exec "$1"; touch "$TMPDIR/ran"; exec "$1" "$2""#;
    project.write("once.sh", script);
    std::os::unix::fs::symlink(small_hook(), project.path("hook")).unwrap();
    let program = "-- sh once.sh ./hook assumes-replicas";
    let words = "the program crashed in calibration, but in no case";
    hook(&project, &format!("--cases 4 {program}")).exits(3).says(words);
    // Another shard may have the case that shows it.
    hook(&project, &format!("--seed 1 --cases 4 --shard 1/2 {program}")).exits(0).says(words);
}

#[test]
fn a_skipped_crash_does_not_hide_the_connection_that_it_drops() {
    let project = with_manifests_changed("  replicas: 2\n", "");
    let line = "hook -f manifests.yaml --cases 1 --skip no-crash";
    on_small_hook(&project, line, "assumes-replicas").exits(1).says("VIOLATED valid-reply");
}

#[test]
#[ignore = "needs Python"]
fn each_fault_violates_its_check_alone_and_replays_until_it_is_fixed() {
    let project = website();
    for (fault, check, words) in FAULTS {
        let cases = match (check, fault) {
            ("settles" | "finalize-ends", _) => 1,
            // These need a mutation from after the first round.
            (_, "empty-list" | "exits" | "no-kind" | "invalid-child") => 100,
            _ => 50,
        };
        let ran = hook(&project, &format!("--seed 1 --cases {cases} {FAULTY} {fault}"));
        let ran = ran.exits(1).says(words);
        let findings = project.findings("reports/latest");
        for finding in &findings {
            assert_eq!(project.json(finding)["check"], check, "{fault}: {}", ran.stdout);
        }
        let finding = project.json(&findings[0]);
        assert!(finding["steps"].as_array().unwrap().len() <= 2, "{fault}: {}", ran.stdout);
        project.line(&format!("replay {} {FAULTY} {fault}", findings[0])).exits(1);
        project.line(&format!("replay {} -- python3 hook.py", findings[0])).exits(0);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_finding_shows_the_parent_beside_its_sample_and_the_request() {
    let project = website();
    hook(&project, &format!("--cases 20 {FAULTY} absent-annotations")).exits(1);
    let exhibits = &project.json(&project.findings("reports/latest")[0])["exhibits"];
    assert!(project.read("reports/latest/report.html").contains("Website metadata.annotations\n"));
    assert!(exhibits[0]["sample"].as_str().unwrap().contains("annotations"));
    assert!(!exhibits[0]["text"].as_str().unwrap().contains("annotations"));
    assert!(exhibits[1]["text"].as_str().unwrap().contains("\"Deployment.apps/v1\": {}"));
}

#[test]
#[ignore = "needs Python"]
fn correct_hooks_hold() {
    let project = website();
    let (seeds, cases) = effort(120);
    for seed in seeds {
        for arguments in [
            "-f manifests.yaml --jobs 2 -- python3 hook.py",
            "-f ordered.yaml -- python3 styles.py",
            "-f database.yaml -- python3 styles.py",
            "-f expose.yaml -- python3 styles.py",
            "-f readers.yaml -- python3 styles.py",
            "-f mirror.yaml -- python3 styles.py",
            "-f quota.yaml --upstream quota=quota.json -- python3 styles.py",
        ] {
            project.line(&format!("hook --seed {seed} --cases {cases} {arguments}")).exits(0);
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn a_crd_can_be_the_parent() {
    let project = website();
    let careless =
        project.read("styles.py").replace(r#".get("shortNames", [])"#, r#"["shortNames"]"#);
    project.write("careless.py", careless);
    (project.line("hook -f readers.yaml --cases 30 -- python3 careless.py").exits(1))
        .says("without spec.names.shortNames");
    let finding = &project.findings("reports/latest")[0];
    project.line(&format!("replay {finding} -- python3 careless.py")).exits(1);
    project.line(&format!("replay {finding} -- python3 styles.py")).exits(0);
}

#[test]
#[ignore = "needs Python"]
fn a_redirect_is_followed_unless_it_loops_or_leaves_the_hook() {
    let moved = |how: &str| hook(&website(), &format!("--cases 3 -- python3 moved.py {how}"));
    moved("307 /v2").exits(0);
    moved("308 http://127.0.0.1:{port}/v2").exits(0);
    moved("307").exits(1).says("has status 307");
    moved("307 https://127.0.0.1:{port}/v2").exits(3).says("metacontroller would follow");
}

#[test]
#[ignore = "needs Python"]
fn a_finding_holds_no_secret() {
    let project = website();
    let styles = project.read("styles.py");
    project
        .write("styles.py", styles.replace("\"children\": copies}", "\"children\": copies * 2}"));
    project.line("hook -f mirror.yaml --cases 3 -- python3 styles.py").exits(1).says("twice");
    let finding = project.read(&project.findings("reports/latest")[0]);
    assert!(finding.contains("last-applied-configuration"));
    assert!(!finding.contains("open-sesame") && !finding.contains("b3Blbi1zZXNhbWU"), "{finding}");
}

#[test]
#[ignore = "needs Python"]
fn a_hang_is_a_finding_once_its_time_out_has_passed_twice_and_a_doubt_before() {
    let project = with_timeout("1s");
    hook(&project, &format!("{FAULTY} hangs")).exits(1).says("VIOLATED timely-reply");
    (hook(&project, &format!("--cases 100 {FAULTY} hangs-once-public")).exits(1))
        .says("VIOLATED timely-reply")
        .says("with spec.public = true");
    (hook(&with_timeout("1h"), &format!("--deadline 3s {FAULTY} hangs")).exits(3))
        .says("prove a hang");
}

#[test]
#[ignore = "needs Python"]
fn hostile_hooks_get_a_clear_verdict_and_leave_nothing_running() {
    let project = website();
    hook(&project, &format!("{FAULTY} declines")).exits(3).says("status 401 at /sync: no token");
    hook(&project, &format!("--cases 1 {FAULTY} floods-reply")).exits(1).says("larger than");
    hook(&project, &format!("--cases 5 {FAULTY} floods-output")).exits(0);
    hook(&project, &format!("--cases 1 {FAULTY} forks")).exits(0);
    let probe = Command::new("sh").args(["-c", "kill -0 $0", &project.read("forked")]).output();
    assert!(!probe.unwrap().status.success());
}

#[test]
#[ignore = "needs Python"]
fn each_bad_habit_violates_its_check_and_replays_until_it_is_fixed() {
    let project = website();
    for (habit, check, words) in HABITS.into_iter().take(if is_full() { HABITS.len() } else { 4 }) {
        let ran = project.line(&format!("{SHOP} -- python3 shop.py {habit}")).exits(1).says(words);
        let findings = project.findings("reports/latest");
        for finding in &findings {
            assert_eq!(project.json(finding)["check"], check, "{habit}: {}", ran.stdout);
        }
        project.line(&format!("replay {} -- python3 shop.py {habit}", findings[0])).exits(1);
        project.line(&format!("replay {} -- python3 shop.py plain", findings[0])).exits(0);
    }
}

#[test]
#[ignore = "needs Python"]
fn awkward_but_sound_habits_hold() {
    let project = website();
    let habits = [
        ("repairs-hourly", "repairs-drift"),
        ("refuses-edit", "edit-equals-create"),
        ("keeps-user-fields", "no-crosstalk"),
        ("available-on-old-pods", "honest-status"),
        ("retries-job", "honest-status"),
    ];
    for (habit, check) in habits.into_iter().take(if is_full() { habits.len() } else { 4 }) {
        let ran = project.line(&format!("{SHOP} -- python3 shop.py {habit}")).exits(0);
        assert_eq!(tally(&ran, check).split(' ').next(), Some("held"), "{habit}: {}", ran.stdout);
    }
}

#[test]
#[ignore = "needs Python"]
fn jobs_that_follow_each_other_for_ever_are_no_hot_loop_and_no_pass() {
    (website().line("hook -f shop.yaml --cases 1 -- python3 shop.py repeats-job").exits(3))
        .says("was not tested");
}

#[test]
#[ignore = "needs Python"]
fn a_check_that_does_not_apply_to_a_hook_says_so() {
    let ran = website().line("hook -f readers.yaml --cases 60 -- python3 styles.py").exits(0);
    for check in ["no-crosstalk", "honest-status", "invariant"] {
        assert_eq!(tally(&ran, check), "does not apply");
    }
}

/// What the run says of `check`.
fn tally<'a>(ran: &'a Ran, check: &str) -> &'a str {
    ran.stdout.lines().find_map(|line| line.trim().strip_prefix(check)).unwrap().trim()
}

fn with_invariant(kind: &str, rule: &str) -> Project {
    let project = website();
    let head = "apiVersion: crashloop.dev/v1\nkind: Invariant\nmetadata: {name: rule}\nspec:";
    project.write("rule.yaml", format!("{head}\n  match: {{kind: {kind}}}\n  {rule}\n"));
    project
}

const WITH_RULE: &str = "hook -f manifests.yaml -f rule.yaml --seed 1 --cases 25";

#[test]
fn an_invariant_sees_the_pods_of_a_child_and_not_the_unsynced_samples() {
    let rule = "eventually: self.status.ready == self.spec.?replicas.orValue(1) && \
                self.status.ready == objects('Pod').size()";
    let condition = "matchConditions: [{expression: has(self.spec)}]";
    let project = with_invariant("Website", &format!("{condition}\n  {rule}"));
    let ran = on_small_hook(&project, WITH_RULE, "none").exits(0);
    assert!(tally(&ran, "invariant").starts_with("held"), "{}", ran.stdout);
}

#[test]
fn a_broken_invariant_replays_without_its_file() {
    let project = with_invariant("Deployment", "always: self.spec.replicas == 2");
    on_small_hook(&project, WITH_RULE, "none").exits(1).says("rule: Deployment default/");
    let finding = &project.findings("reports/latest")[0];
    std::fs::remove_file(project.path("rule.yaml")).unwrap();
    on_small_hook(&project, &format!("replay {finding}"), "none").exits(1);
}

#[test]
fn an_invariant_that_is_wrong_is_refused_and_one_that_matches_nothing_does_not_pass() {
    let project = with_invariant("Website", "always: self.spec.replica > 0");
    on_small_hook(&project, WITH_RULE, "none").refuses("rule.yaml:6: ").refuses("spec.replica");
    (on_small_hook(&with_invariant("Secret", "always: has(self.data)"), WITH_RULE, "none"))
        .exits(3)
        .says("the invariant rule never matched an object");
}

#[test]
#[ignore = "needs Python"]
fn a_finding_from_before_workloads_ran_replays_with_its_phases() {
    let project = website();
    (project.line(&format!("replay failed-phase.json {FAULTY} stuck-rollout")).exits(1))
        .says("Deployment shop is ready");
    project.line("replay failed-phase.json -- python3 hook.py").exits(0);
}
