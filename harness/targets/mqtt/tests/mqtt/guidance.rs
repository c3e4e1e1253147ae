//! Guidance, on an agent that crashes behind conditions which only its script names.

use crate::support::{assert_held, cases, run, setup};
use crashloop_core::Search;
use std::time::Duration;

const NESTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/nested/agent.py");
const COMMAND: &str = "{topic: commands/hall, payload: {action: read, sensor: light, unit: lux}}";

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn a_crash_behind_three_conditions_is_found_and_the_fixed_twin_holds_on_that_corpus() {
    let corpus = tempfile::tempdir().unwrap();
    let mut search = Search::new(1);
    search.corpus = Some(corpus.path().to_owned());
    // The finding ends the search long before this.
    (search.cases_max, search.time_max) = (None, Some(Duration::from_secs(300)));
    search.findings_max = 1;
    let outcome = run(setup(&["python3", NESTED, "{broker_port}"], COMMAND), &search);
    let finding = outcome.findings.first().unwrap_or_else(|| panic!("no finding: {outcome:#?}"));
    assert!(finding.summary.contains("KeyError: 'temperature'"), "{finding}");

    let mut search = cases(1, 10);
    search.corpus = Some(corpus.path().to_owned());
    let outcome = run(setup(&["python3", NESTED, "{broker_port}", "--fixed"], COMMAND), &search);
    assert_held(&outcome);
    let notes = search.notes.all();
    assert!(notes.iter().all(|note| !note.contains("skipped")), "{notes:?}");
    assert!(outcome.total.cases > 10, "the corpus was not run: {outcome:#?}");
}
