//! An agent that calls an HTTP service for each command.

use crate::support::{PAHO, PLAIN, assert_held, cases, first_finding, run, setup};
use crashloop_mqtt::Setup;
use tempfile::NamedTempFile;

fn caller(flags: &[&str]) -> (Setup, NamedTempFile) {
    let reply = NamedTempFile::new().unwrap();
    std::fs::write(&reply, r#"{"name": "lamp"}"#).unwrap();
    let command = ["python3", PAHO, "{broker_port}", "--upstream", "{upstream:names}"];
    let mut setup = setup(&[&command, flags].concat(), PLAIN);
    setup.upstreams = vec![("names".to_owned(), reply.path().to_owned())];
    (setup, reply)
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn an_agent_that_logs_an_outage_and_goes_on_holds() {
    let (setup, _reply) = caller(&[]);
    let outcome = run(setup, &cases(1, 75));
    assert_held(&outcome);
    assert!(outcome.tags["changed upstream reply"].cases > 9);
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn an_agent_that_trusts_the_reply_is_caught() {
    let (setup, _reply) = caller(&["--trusting"]);
    let finding = first_finding(setup, false);
    assert_eq!(finding.check, "no-crash", "{finding}");
    assert!(finding.steps[0].starts_with("upstream names answers"), "{finding}");
}
