//! Guidance, on a hook that crashes behind conditions which only its script names.

use crashloop_core::{Origin, Outcome, Search, Verdict};
use crashloop_manifest::Bundle;
use crashloop_metacontroller::{Hook, Manifests};
use crashloop_program::Launch;
use std::path::Path;
use std::time::Duration;

const NESTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nested");

fn run(flags: &[&str], search: &Search) -> Outcome {
    let bundle = Bundle::load(&[Path::new(NESTED).join("manifests.yaml")], &[]).unwrap();
    let script = format!("{NESTED}/hook.py");
    let mut launch = Launch::new(["python3", &script].iter().chain(flags).copied());
    launch.service_account_token = None;
    let hook = Hook::new(launch, Manifests::new(&bundle).unwrap());
    hook.search(search, &Origin::new("hook", "nested"), 1).unwrap()
}

#[test]
#[ignore = "needs Python"]
fn a_crash_behind_three_conditions_is_found_and_the_fixed_twin_holds_on_that_corpus() {
    let corpus = tempfile::tempdir().unwrap();
    let mut search = Search::new(1);
    search.corpus = Some(corpus.path().to_owned());
    // The finding ends the search long before this.
    (search.cases_max, search.time_max) = (None, Some(Duration::from_secs(300)));
    search.findings_max = 1;
    let outcome = run(&[], &search);
    let finding = outcome.findings.first().unwrap_or_else(|| panic!("no finding: {outcome:#?}"));
    assert!(finding.summary.contains("KeyError: 'prefix'"), "{finding}");

    let mut search = Search::new(1);
    search.corpus = Some(corpus.path().to_owned());
    search.cases_max = Some(60);
    let outcome = run(&["--fixed"], &search);
    assert_eq!(outcome.verdict(), Verdict::Held, "{outcome:#?}");
    let notes = search.notes.all();
    assert!(notes.iter().all(|note| !note.contains("skipped")), "{notes:?}");
    assert!(outcome.total.cases > 60, "the corpus was not run: {outcome:#?}");
}
