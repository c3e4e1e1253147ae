//! Programs that make their own certificate, or register their own webhooks.

use crate::support::*;
use crashloop_core::{Origin, Replay, Verdict};
use crashloop_webhook::Setup;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::time::Duration;

/// With a new port and certificate in each start. Its URL names `address`, or else its own.
fn registering(flaw: &str, address: &str) -> Setup {
    let mut setup = small_webhook(flaw);
    setup.launch.env.push(("REGISTERS".into(), address.into()));
    setup
}

#[test]
fn one_that_registers_itself_needs_no_manifests_in_any_job() {
    let mut setup = registering("draws-its-path", "");
    setup.starts = Some(4);
    let explored = search_in_jobs("", &setup, &cases(1, 30), 2);
    assert_holds(&explored);
    assert!(explored.outcome.tags["CREATE pods"].cases > 20);
    let note = "the program registers MutatingWebhookConfiguration own";
    assert!(explored.notes.iter().any(|it| it == note), "{:#?}", explored.notes);
}

#[test]
fn its_findings_replay_though_its_path_differs_in_each_start() {
    let (sample, flawed) = (PODS.rsplit_once("---").unwrap().1, registering("absent-parent", ""));
    let finding = first_finding(sample, &flawed, "valid-reply", "/mutate/*: ");
    assert!(matches!(replay(&finding, &flawed), Replay::Fails { is_different: false, .. }));
    assert_eq!(replay(&finding, &registering("none", "")).verdict(), Verdict::Held);
}

#[test]
fn the_address_in_its_url_is_not_contacted_unless_the_program_listens_there() {
    let bystander = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut setup = registering("none", &bystander.local_addr().unwrap().to_string());
    setup.starts = Some(0);
    assert_holds(&search("", &setup, &cases(1, 3)));
    bystander.set_nonblocking(true).unwrap();
    assert_eq!(bystander.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_certificate_of_its_own_is_trusted_only_once_its_ca_is_published() {
    assert_holds(&search(PODS, &small_webhook("injects-its-ca"), &cases(1, 12)));
    let mut hiding = small_webhook("hides-its-ca");
    hiding.settle = Some(Duration::from_millis(100));
    let doubts = search(PODS, &hiding, &cases(1, 3)).outcome.doubts();
    assert!(doubts.iter().any(|it| it.contains("no TLS with the program")), "{doubts:?}");
}

#[test]
fn one_that_registers_nothing_is_an_error() {
    let (setup, origin) = (command(&["true"]), Origin::new("webhook", "true"));
    let result =
        crashloop_webhook::search(&manifests("").unwrap(), &setup, &cases(1, 8), &origin, 1);
    assert!(result.unwrap_err().to_string().contains("no webhook to test"));
}

#[test]
#[ignore = "needs a control plane"]
fn it_registers_with_a_real_cluster_too() {
    let mut setup = registering("none", "");
    setup.real_cluster = true;
    assert_holds(&search("", &setup, &cases(1, 3)));
}

#[test]
fn one_may_exit_to_be_restarted_once_it_has_stored_a_certificate() {
    assert_holds(&search(PODS, &small_webhook("issues-and-exits"), &cases(1, 3)));
    first_finding(PODS, &small_webhook("stores-and-exits"), "no-crash", "exited with status 0");
    first_finding(PODS, &small_webhook("issues-at-each-start"), "no-crash", "exited with status 0");
}
