//! Manifests that cannot be used, and programs that give nothing to judge.

use crashloop_controller::{Manifests, Setup};
use crashloop_core::{Search, Verdict};
use crashloop_manifest::{Bundle, read_str};
use crashloop_program::Launch;

use crate::support::{path, refusal, run, setup};

const MAP: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {url: '{upstream:hook}'}}";

fn manifests(text: &str, upstreams: &[&str]) -> Result<Manifests, String> {
    let bundle = Bundle::sort(read_str("in.yaml", text).unwrap()).unwrap();
    Manifests::new(&bundle, upstreams).map_err(|it| it.to_string())
}

fn shell(script: &str) -> Setup {
    let files = ["crd.yaml", "sample.yaml"].map(|file| path("tests/operators/manager").join(file));
    setup(&["sh", "-c", script], &files)
}

#[test]
fn a_sample_that_cannot_be_applied_is_refused_with_its_place() {
    let unusable = |text: &str| manifests(&format!("{MAP}\n---\n{text}"), &["hook"]).unwrap_err();
    let unknown = unusable("{apiVersion: a.example/v1, kind: Thing, metadata: {name: b}}");
    assert!(
        unknown.starts_with("in.yaml:3: the kind of the sample Thing b is neither"),
        "{unknown}"
    );
    let invalid =
        format!("{MAP}\n---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: B_}}}}");
    let setup = Setup::new(Launch::new(["true"]), manifests(&invalid, &["hook"]).unwrap());
    let invalid = refusal(&setup);
    assert!(invalid.starts_with("in.yaml:3: the API server would refuse"), "{invalid}");
    assert!(manifests("", &[]).unwrap_err().starts_with("there is no sample"));
}

#[test]
fn a_placeholder_needs_its_upstream() {
    assert_eq!(
        manifests(MAP, &[]).unwrap_err(),
        "in.yaml:1: {upstream:hook} needs --upstream hook=FILE"
    );
    assert!(manifests(MAP, &["hook"]).is_ok());
}

#[test]
fn a_webhook_configuration_that_the_server_refuses_is_named() {
    let old = "{apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingWebhookConfiguration, metadata: {name: a}}";
    let setup = Setup::new(
        Launch::new(["true"]),
        manifests(&format!("{MAP}\n---\n{old}"), &["hook"]).unwrap(),
    );
    let refusal = refusal(&setup);
    assert!(refusal.starts_with("in.yaml:3: the API server refuses this"), "{refusal}");
}

#[test]
fn a_program_that_watches_nothing_is_inconclusive() {
    for script in ["true", "sleep 600"] {
        let mut setup = shell(script);
        setup.settle = Some(std::time::Duration::from_millis(200));
        let outcome = run(&setup, &Search::new(1));
        assert_eq!(outcome.verdict(), Verdict::Inconclusive);
        assert!(outcome.doubts()[0].contains("watches nothing"), "{:?}", outcome.doubts());
    }
}

#[test]
fn a_program_that_cannot_start_is_an_error_with_its_output() {
    let error = refusal(&shell("echo no licence; exit 7"));
    assert!(error.ends_with("status 7; its last output:\nno licence"), "{error}");
}
