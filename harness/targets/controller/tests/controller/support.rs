//! Building a controller, and searching it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crashloop_controller::{Error, Manifests, Setup};
use crashloop_core::{Finding, Origin, Outcome, Replay, Search, Verdict};
use crashloop_manifest::Bundle;
use crashloop_program::Launch;

pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Builds the Go program in `folder`, once.
pub fn go(folder: &Path, name: &str) -> String {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let binary = format!("{}/go-{name}", env!("CARGO_TARGET_TMPDIR"));
    let mut built = BUILT.lock().unwrap();
    if built.insert(binary.clone()) {
        let build = Command::new("go").args(["build", "-o", &binary]).current_dir(folder).status();
        assert!(build.expect("go is installed").success());
    }
    binary
}

pub fn setup(command: &[&str], files: &[PathBuf]) -> Setup {
    let mut launch = Launch::new(command.iter().copied());
    launch.service_account_token = None;
    Setup::new(launch, Manifests::new(&Bundle::load(files, &[]).unwrap(), &[]).unwrap())
}

/// The Go controller of an incident, whose one upstream is named by the flag of that name.
pub fn incident(name: &str, upstream: &str, is_fixed: bool) -> Setup {
    let folder = path(&format!("../../../scenarios/{name}/upstream"));
    let flags = [format!("-{upstream}={{upstream:{upstream}}}"), format!("-fixed={is_fixed}")];
    let mut setup =
        setup(&[&go(&folder, name), &flags[0], &flags[1]], &[folder.join("manifests.yaml")]);
    setup.upstreams = vec![(upstream.to_owned(), folder.join(format!("{upstream}.yaml")))];
    setup
}

/// The example of this crate, with these arguments.
pub fn small(arguments: &[&str]) -> Setup {
    let binary = std::env::current_exe().unwrap().with_file_name("../examples/small-controller");
    let command = [&[binary.to_str().unwrap()], arguments].concat();
    setup(&command, &[path("examples/small-controller/sample.yaml")])
}

/// Whether to run the full counts, not the few that CI has time for.
pub fn is_full() -> bool {
    std::env::var_os("CRASHLOOP_FULL").is_some()
}

/// A case with the program's strings has many objects and is slow, so CI leaves those to `guided.rs`.
pub fn cases(seed: u64, cases: u64) -> Search {
    let mut search = Search::new(seed);
    search.is_guided = is_full();
    search.cases_max = Some(cases);
    search
}

pub fn try_run(setup: &Setup, search: &Search, jobs: usize) -> Result<Outcome, Error> {
    crashloop_controller::search(setup, search, &Origin::new("controller", "test"), jobs)
}

pub fn run(setup: &Setup, search: &Search) -> Outcome {
    try_run(setup, search, 1).unwrap()
}

/// Why the search cannot begin.
pub fn refusal(setup: &Setup) -> String {
    try_run(setup, &cases(1, 1), 1).unwrap_err().to_string()
}

pub fn replay(setup: &Setup, finding: &Finding) -> Replay {
    crashloop_controller::replay(finding, setup, &Arc::default()).unwrap()
}

/// A count or a measurement of `search`, or 0.
pub fn figure(search: &Search, name: &str) -> f64 {
    search.notes.figures().iter().find(|it| it.name == name).map_or(0.0, |it| it.value)
}

/// A search for one finding, which must come within 400 cases.
pub fn for_one_finding(seed: u64) -> Search {
    let mut search = cases(seed, 400);
    search.findings_max = 1;
    search
}

pub fn first_finding(setup: &Setup, search: &Search) -> Finding {
    let mut outcome = run(setup, search);
    assert_eq!(outcome.verdict(), Verdict::Violated, "{:?}: {outcome:#?}", setup.launch.command);
    outcome.findings.remove(0)
}

/// For a controller that never pauses, which spares the long wait before a finding.
pub fn hasty(mut setup: Setup) -> Setup {
    setup.settle = Some(Duration::from_secs(3));
    setup
}
