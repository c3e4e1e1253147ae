//! CRDs, samples and settings, good and bad.

use crashloop_sim::{Error, Simulation};
use kube::CustomResourceExt;
use serde_json::json;

use crate::operator::controller;
use crate::operator::site::{GATEWAY, Site};
use crate::support::*;

const SAMPLE: &str = "apiVersion: example.com/v1
kind: Site
metadata: {name: shop, namespace: team}
spec: {title: Shop, replicas: 1}
";

fn bare() -> Simulation {
    Simulation::new(|client| controller::run(client, None)).namespace(GATEWAY).cases(2)
}

#[test]
fn a_folder_of_manifests_is_enough() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("crd.json"), json!(Site::crd()).to_string()).unwrap();
    let as_saved = format!("\u{feff}---\n{SAMPLE}---\n").replace('\n', "\r\n");
    std::fs::write(folder.path().join("site.yaml"), as_saved).unwrap();
    assert_held(&bare().files(folder.path()).search().unwrap(), "no-stuck-finalizer");
}

#[test]
fn bad_input_is_an_error_that_names_the_cause() {
    let with_crd = || bare().crd::<Site>();
    let simulations = [
        (with_crd(), "there is no sample"),
        (bare().yaml(SAMPLE), "Site team/shop is neither built in nor in a given CRD"),
        (with_crd().yaml(&SAMPLE.replace("1}", "many}")), "spec.replicas"),
        (with_crd().yaml("a: b\n  c: d\n"), "the YAML given:2"),
        (with_crd().files("no-such-folder"), "no-such-folder"),
        (
            with_crd().yaml(SAMPLE).given(json!({"kind": "Nothing"})),
            "refuses the given \"Nothing\"",
        ),
        (with_crd().yaml(SAMPLE).sample(7), "apiVersion"),
        (with_crd().yaml(SAMPLE).skip("no-crush"), "there is no check \"no-crush\""),
    ];
    for (simulation, words) in simulations {
        let Err(Error::Input(error)) = simulation.search() else { panic!("no error: {words}") };
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn what_is_given_twice_or_is_there_already_is_no_error() {
    let twice = bare().crd::<Site>().yaml(&json!(Site::crd()).to_string()).namespace("default");
    assert_held(&twice.namespace(GATEWAY).yaml(SAMPLE).search().unwrap(), "settles");
}

#[test]
fn a_write_that_the_cluster_always_refuses_is_no_pass() {
    let homeless = of_sites(|client| controller::run(client, None)).cases(1);
    let words =
        "refuses to patch configmaps gateway/default.shop: namespaces \"gateway\" not found";
    assert_inconclusive(&homeless.search().unwrap(), words);
}

#[test]
fn an_object_for_which_the_controller_got_404_is_named() {
    let seeking = reconciling(|site, client| async move {
        maps(&client).get_opt("settings").await?;
        maps(&client).get_opt("shop-content").await?;
        put(&client, site.content()).await
    });
    let report = seeking.cases(1).search().unwrap().to_string();
    assert!(report.contains("add them with .given(): configmaps default/settings\n"), "{report}");
}
