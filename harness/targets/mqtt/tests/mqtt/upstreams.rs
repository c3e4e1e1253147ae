//! An agent that calls an HTTP service for each command.

use crate::support::{PAHO, PLAIN, assert_held, cases, first_finding, run, setup};
use crashloop_mqtt::Setup;
use tempfile::NamedTempFile;

fn caller(flags: &[&str]) -> (Setup, NamedTempFile) {
    let response = NamedTempFile::new().unwrap();
    std::fs::write(&response, r#"{"name": "lamp"}"#).unwrap();
    let command = ["python3", PAHO, "{broker_port}", "--upstream", "{upstream:names}"];
    let mut setup = setup(&[&command, flags].concat(), PLAIN);
    setup.upstreams = vec![("names".to_owned(), response.path().to_owned())];
    (setup, response)
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn an_agent_that_logs_an_outage_and_goes_on_holds() {
    let (setup, _response) = caller(&[]);
    let outcome = run(setup, &cases(1, 32));
    assert_held(&outcome);
    assert!(outcome.tags["changed upstream response"].cases >= 7);
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn an_agent_that_trusts_the_response_is_caught() {
    let (setup, _response) = caller(&["--trusting"]);
    let finding = first_finding(setup, false);
    assert_eq!(finding.check, "no-crash", "{finding}");
    assert!(finding.steps[0].starts_with("upstream names answers"), "{finding}");
}
