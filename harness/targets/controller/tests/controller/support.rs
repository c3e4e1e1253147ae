//! Building a controller, and searching it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use crashloop_controller::{Coverage, Manifests, Setup, Survey};
use crashloop_core::{Finding, Origin, Outcome, Search};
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

pub fn run(setup: &Setup, search: &Search) -> (Outcome, Coverage) {
    run_jobs(setup, search, 1)
}

pub fn run_jobs(setup: &Setup, search: &Search, jobs: usize) -> (Outcome, Coverage) {
    let survey = Survey::take(setup, &search.stop).unwrap();
    survey.search(search, &Origin::new("controller", "test"), jobs).unwrap()
}

/// The first finding, which must come within 400 cases.
pub fn first_finding(setup: &Setup, seed: u64) -> (Finding, Coverage) {
    let mut search = Search::new(seed);
    (search.cases_max, search.findings_max) = (Some(400), 1);
    // A busy machine must not cut the shrinking short.
    search.shrink_time_max = Duration::from_secs(600);
    let (mut outcome, coverage) = run(setup, &search);
    assert!(!outcome.findings.is_empty(), "{:?}: {outcome:#?}", setup.launch.command);
    (outcome.findings.remove(0), coverage)
}

/// For a controller that never pauses, which spares the long wait before a finding.
pub fn hasty(mut setup: Setup) -> Setup {
    setup.settle = Some(Duration::from_secs(3));
    setup
}
