//! Searching a program, as the command does.

use crashloop_core::{Finding, Origin, Outcome, Replay, Search, Verdict};
use crashloop_manifest::{Bundle, read_str};
use crashloop_program::{Launch, Mode};
use crashloop_webhook::{Manifests, ManifestsError, Setup};
use std::process::Command;
use std::sync::{Arc, LazyLock};

pub const PODS: &str = include_str!("../fixtures/pods.yaml");
pub const WIDGETS: &str = include_str!("../fixtures/widgets.yaml");

/// Whether to run the full counts, not the few that CI has time for.
pub fn is_full() -> bool {
    std::env::var_os("CRASHLOOP_FULL").is_some()
}

/// [`PODS`], with a certificate that cert-manager renews.
pub fn renewed() -> String {
    let annotation =
        "name: guard\n  annotations: {cert-manager.io/inject-ca-from: system/serving}\n";
    PODS.replacen("name: guard\n", annotation, 1)
}

pub fn manifests(yaml: &str) -> Result<Manifests, ManifestsError> {
    Manifests::new(Bundle::sort(read_str("manifests.yaml", yaml).unwrap())?)
}

pub fn command(words: &[&str]) -> Setup {
    let mut setup = Setup::new(Launch::new(words.iter().copied()));
    setup.launch.service_account_token = None;
    setup.starts = Some(1);
    setup
}

/// The path of the example, which `cargo test` builds.
pub fn program() -> String {
    let tests = std::env::current_exe().unwrap();
    let program = tests.ancestors().nth(2).unwrap().join("examples/small-webhook");
    assert!(program.exists(), "run `cargo build -p crashloop-webhook --examples` first");
    program.to_str().unwrap().to_owned()
}

pub fn small_webhook(flaw: &str) -> Setup {
    command(&[&program(), flaw])
}

/// The Go program `tests/gate`, on the virtual clock.
pub fn gate(flaw: &str) -> Setup {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let binary = concat!(env!("CARGO_TARGET_TMPDIR"), "/gate");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gate");
        let status = Command::new("go").args(["-C", source, "build", "-o", binary]).status();
        assert!(status.unwrap().success());
        binary.to_owned()
    });
    let mut setup = command(&[&BUILT, flaw]);
    setup.launch.clock = Mode::On;
    setup
}

pub fn cases(seed: u64, cases: u64) -> Search {
    let mut search = Search::new(seed);
    search.cases_max = Some(cases);
    search
}

/// What a search found, and what it said.
pub struct Explored {
    pub outcome: Outcome,
    pub notes: Vec<String>,
}

pub fn search(yaml: &str, setup: &Setup, budget: &Search) -> Explored {
    search_in_jobs(yaml, setup, budget, 1)
}

pub fn search_in_jobs(yaml: &str, setup: &Setup, budget: &Search, jobs: usize) -> Explored {
    let origin = Origin::new("webhook", "small");
    let outcome =
        crashloop_webhook::search(&manifests(yaml).unwrap(), setup, budget, &origin, jobs);
    Explored { outcome: outcome.unwrap(), notes: budget.notes.all() }
}

pub fn replay(finding: &Finding, setup: &Setup) -> Replay {
    crashloop_webhook::replay(finding, setup, &Arc::default()).unwrap()
}

/// How many of the cases of `stage` were tried.
pub fn tried(outcome: &Outcome, stage: &str) -> u64 {
    outcome.stages.iter().find(|it| it.name == stage).map_or(0, |it| it.tried)
}

/// How many cases `check` held in.
pub fn held(outcome: &Outcome, check: &str) -> u64 {
    outcome.checks.iter().find(|it| it.name == check).map_or(0, |it| it.held)
}

/// The first finding, which must be of `check`, and say `words`.
#[track_caller]
pub fn first_finding(yaml: &str, setup: &Setup, check: &str, words: &str) -> Finding {
    let mut budget = cases(1, 3000);
    budget.findings_max = 1;
    let Explored { mut outcome, notes } = search(yaml, setup, &budget);
    assert!(!outcome.findings.is_empty(), "{outcome:#?} {notes:#?}");
    let finding = outcome.findings.remove(0);
    assert!(finding.check == check && finding.summary.contains(words), "{finding}");
    finding
}

#[track_caller]
pub fn assert_holds(explored: &Explored) {
    let Explored { outcome, notes } = explored;
    let findings: Vec<String> = outcome.findings.iter().map(Finding::to_string).collect();
    assert_eq!(
        outcome.verdict(),
        Verdict::Held,
        "{}{:?} {notes:#?}",
        findings.join("\n"),
        outcome.doubts()
    );
}

/// The saved finding fails again on `flawed`, and holds on `sound`.
#[track_caller]
pub fn assert_replays(finding: &Finding, flawed: &Setup, sound: &Setup) {
    let saved = Finding::parse(finding.to_json().as_bytes(), "finding.json".as_ref()).unwrap();
    for (setup, verdict) in [(flawed, Verdict::Violated), (sound, Verdict::Held)] {
        let replayed = replay(&saved, setup);
        assert_eq!(replayed.verdict(), verdict, "{replayed}");
    }
}
