use crate::support::{Project, Ran, is_full};
use std::collections::BTreeMap;

/// Each variant, and the check and cause of a finding that it must have. With none, it holds.
const ENDINGS: [(&str, &str); 28] = [
    (
        "publish-storm/buggy",
        "no-crash: panic: runtime error: invalid memory address or nil pointer",
    ),
    ("publish-storm/upstream-fix", ""),
    ("publish-storm/upstream-fix-preset", "whole-messages: a corrupt message"),
    ("publish-storm/fixed", ""),
    ("publish-storm/undecodable-spec", "Object 'Kind' is missing in 'null'"),
    ("publish-storm/undecodable-spec-fixed", ""),
    ("publish-storm/no-endpoints", "no endpoints available for service"),
    ("publish-storm/no-endpoints-fixed", ""),
    ("webhook-startup/buggy", "HTTP/2 after start-up: stream reset: INTERNAL_ERROR"),
    ("webhook-startup/sleep", "HTTP/1.1 after start-up: connection closed"),
    ("webhook-startup/lock-only", "nil pointer dereference (hook.rs:"),
    ("webhook-startup/register-first", ""),
    ("webhook-startup/register-first-fresh", "comes-up: the webhook server never listens"),
    ("webhook-startup/upstream-fix", ""),
    ("webhook-startup/upstream-fix-early-request", "during start-up"),
    ("webhook-startup/fixed", ""),
    ("concurrent-register/buggy", "no-crash: fatal error: concurrent map writes"),
    ("concurrent-register/split-lock", "one-owner: 2 threads registered"),
    ("concurrent-register/fixed", ""),
    ("empty-annotations/buggy", "no-crash: panic: assignment to entry in nil map"),
    ("empty-annotations/before-trigger", ""),
    ("empty-annotations/dummy-annotation", ""),
    ("empty-annotations/empty-map", "no-crash: panic: assignment to entry in nil map"),
    ("empty-annotations/fixed", ""),
    ("missing-status/buggy", "no-crash: panic: assignment to entry in nil map"),
    ("missing-status/upstream-fix", ""),
    ("missing-status/upstream-fix-null-child", "nil pointer dereference"),
    ("missing-status/fixed", ""),
];

fn assert_ends_as_expected(project: &Project, seed: u64) -> Ran {
    let ran = project.line(&format!("run --seed {seed} --out out-{seed}")).exits(0);
    let report = project.json(&format!("out-{seed}/report.json"));
    let results = report["results"].as_array().unwrap();
    assert_eq!(results.len(), ENDINGS.len());
    for (result, (subject, cause)) in results.iter().zip(ENDINGS) {
        let (scenario, variant) = subject.split_once('/').unwrap();
        assert_eq!((&result["scenario"], &result["variant"]), (&scenario.into(), &variant.into()));
        let verdict = if cause.is_empty() { "held" } else { "violated" };
        assert_eq!((&result["verdict"], &result["expected"]), (&verdict.into(), &verdict.into()));
        let names_it = report["findings"].as_array().unwrap().iter().any(|it| {
            let words =
                format!("{}: {}", it["check"].as_str().unwrap(), it["summary"].as_str().unwrap());
            it["subject"]["name"] == scenario
                && it["subject"]["variant"] == variant
                && words.contains(cause)
        });
        assert_eq!(names_it, !cause.is_empty(), "seed {seed}, {subject}: {}", ran.stdout);
    }
    ran
}

#[test]
fn every_variant_ends_as_expected_for_its_cause_and_every_finding_replays_exactly() {
    let project = Project::new();
    let ran = assert_ends_as_expected(&project, 1).says("with a sleep of 16 s");
    assert!(!ran.stdout.contains('\u{1b}') && ran.stderr.is_empty(), "a pipe gets plain text");
    assert!(project.read("out-1/junit.xml").contains(r#"tests="28" "#));
    assert!(project.read("out-1/report.html").contains("28 of 28 variants ended as expected"));
    let replayed = project.line("replay out-1").exits(1);
    assert_eq!(
        replayed.stdout.matches("reproduced exactly").count(),
        project.findings("out-1").len()
    );
}

#[test]
#[ignore = "a second seed; with CRASHLOOP_FULL and --release, seeds 1 to 100"]
fn every_variant_ends_as_expected_on_other_seeds() {
    let seeds = if is_full() { 1..=100 } else { 2..=2 };
    seeds.for_each(|seed| drop(assert_ends_as_expected(&Project::new(), seed)));
}

#[test]
fn one_seed_gives_byte_identical_findings_in_any_process_with_any_number_of_jobs() {
    let files = |flags: &str| {
        let project = Project::new();
        let variants =
            "--variant lock-only --variant split-lock --variant no-endpoints --variant empty-map";
        project.line(&format!("run {variants} {flags}")).exits(0);
        let read = |file: String| (file.clone(), project.read(&file));
        project.findings("reports/latest").into_iter().map(read).collect::<BTreeMap<_, _>>()
    };
    let first = files("--seed 5 --jobs 1");
    assert_eq!(first, files("--seed 5 --jobs 4"));
    assert_ne!(first, files("--seed 6"));
}

#[test]
fn a_finding_reads_as_a_list_of_thread_steps() {
    let ran = Project::new().line("run concurrent-register --variant split-lock --seed 1").exits(0);
    let finding = ran.stdout.lines().skip_while(|line| !line.starts_with("VIOLATED"));
    let finding: Vec<_> = finding.take_while(|line| !line.starts_with("replay: ")).collect();
    insta::assert_snapshot!(finding.join("\n"));
}

#[test]
fn a_budget_too_small_to_judge_a_variant_is_inconclusive() {
    let project = Project::new();
    project
        .line("run concurrent-register --variant fixed --cases 2")
        .exits(3)
        .says("budget ran out");
}

#[test]
fn list_names_every_variant() {
    let listed = Project::new().line("list").exits(0).stdout;
    for (scenario, variant) in ENDINGS.iter().filter_map(|(subject, _)| subject.split_once('/')) {
        assert!(listed.contains(scenario) && listed.contains(&format!("variant {variant} ")));
    }
}

#[test]
fn wrong_usage_is_refused_with_its_cause() {
    let project = Project::new();
    project.write("file", "kept");
    project.line("run nope").refuses("unknown scenario \"nope\"; choose from: publish-storm");
    project.line("run missing-status --variant sleep").refuses("unknown variant \"sleep\"");
    project.line("run --check nope").refuses("unknown check \"nope\"");
    project.line("run --out file").refuses("--out: cannot write file");
    project.line("run --out file/below").refuses("--out: cannot write file/below");
    project.line("run --shard 1/2").refuses("--shard needs one fixed set of cases");
    project.line("run --time soon").refuses("write a duration as");
    assert_eq!(project.read("file"), "kept");
}
