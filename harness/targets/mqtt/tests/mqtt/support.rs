//! Searching an agent, as the command does.

use crashloop_core::{Case, Cutoff, Finding, Notes, Origin, Outcome, Search, Verdict};
use crashloop_manifest::WrittenDocument;
use crashloop_mqtt::{Agent, Input, Recorder, Sample, Setup, Step};
use crashloop_program::Launch;
use serde_json::json;
use std::time::Duration;

pub const PAHO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/paho_agent.py");
pub const PLAIN: &str = "{topic: commands/lamp, payload: {name: lamp, level: 3}}";
pub const EVENT: &str = "
topic: commands/lamp
event: {specversion: '1.0', id: a-1, source: hub, type: test.command, data: {name: lamp}}";

/// Whether to run the full counts, not the few that CI has time for.
pub fn is_full() -> bool {
    std::env::var_os("CRASHLOOP_FULL").is_some()
}

pub fn setup(command: &[&str], samples: &str) -> Setup {
    let mut setup = Setup::new(Launch::new(command.iter().copied()));
    setup.launch.service_account_token = None;
    for document in WrittenDocument::read_bytes("samples.yaml", samples.as_bytes()).unwrap() {
        setup.samples.extend(Sample::all_in(&document).unwrap());
    }
    setup.starts = 1;
    setup
}

/// The example `small-agent`, which `cargo test` builds.
pub fn small_agent(arguments: &str, samples: &str) -> Setup {
    let tests = std::env::current_exe().unwrap();
    let program = tests.ancestors().nth(2).unwrap().join("examples/small-agent");
    assert!(program.exists(), "run `cargo build -p crashloop-mqtt --examples` first");
    let command = [program.to_str().unwrap(), "{broker}"].into_iter().chain(arguments.split(' '));
    setup(&command.collect::<Vec<_>>(), samples)
}

/// For an agent that is expected to time out. A spurious time-out would have to come twice.
pub fn impatient(mut setup: Setup) -> Setup {
    setup.settle = Some(Duration::from_millis(1500));
    setup
}

pub fn cases(seed: u64, cases: u64) -> Search {
    let mut search = Search::new(seed);
    search.cases_max = Some(cases);
    search
}

pub fn run(setup: Setup, search: &Search) -> Outcome {
    let origin = Origin::new("mqtt", "agent");
    crashloop_mqtt::search(&setup, &Recorder::start(&[]), search, &origin, 1).unwrap()
}

#[track_caller]
pub fn assert_held(outcome: &Outcome) {
    let findings: Vec<String> = outcome.findings.iter().map(Finding::to_string).collect();
    assert_eq!(outcome.verdict(), Verdict::Held, "{:?}\n{}", outcome.doubts(), findings.join("\n"));
}

/// How many items of `stage` were tried.
pub fn tried(outcome: &Outcome, stage: &str) -> u64 {
    outcome.stages.iter().find(|it| it.name == stage).map_or(0, |it| it.tried)
}

/// How many cases put `check` to the test, and passed.
pub fn held(outcome: &Outcome, check: &str) -> u64 {
    outcome.checks.iter().find(|tally| tally.name == check).unwrap().held
}

#[track_caller]
pub fn first_finding(setup: Setup, shrinks: bool) -> Finding {
    let mut search = cases(1, 80);
    search.findings_max = 1;
    search.shrink_runs_max *= usize::from(shrinks);
    let outcome = run(setup, &search);
    outcome.findings.first().cloned().unwrap_or_else(|| panic!("no finding: {outcome:#?}"))
}

/// The sample [`PLAIN`], with this name in it.
pub fn command(name: &str) -> Box<Input> {
    let payload = json!({ "name": name, "level": 3 }).to_string();
    let input = json!({ "topic": "commands/lamp", "name": "sample 1", "payload": payload });
    serde_json::from_value(input).unwrap()
}

/// One case, which is confirmed if it fails but not shrunk.
pub fn run_case(setup: Setup, steps: &[Step]) -> Outcome {
    let (recorder, notes) = (Recorder::start(&[]), Notes::default());
    let mut agent =
        Agent::new(setup, &Default::default(), &recorder, notes, Cutoff::default()).unwrap();
    let mut search = cases(1, 1);
    search.shrink_runs_max = 0;
    search.run_one(&Origin::new("mqtt", "agent"), &mut agent, Case::new(steps.to_vec())).unwrap()
}
