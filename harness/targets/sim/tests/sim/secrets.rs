//! A controller gets the real values of Secrets, and a finding does not.

use crashloop_core::{Finding, Replay, Verdict};
use crashloop_sim::Simulation;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::{Api, Client};
use serde_json::{Value, json};

use crate::support::{apply, assert_violated, reconciling, run};

fn token() -> Value {
    let (metadata, data) = (json!({"name": "token"}), json!({"token": "open-sesame"}));
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
}

fn secrets(client: Client) -> Api<Secret> {
    Api::default_namespaced(client)
}

/// It panics on a token with a hyphen, which the word that masks one does not have.
fn choking() -> Simulation {
    reconciling(|_, client| async move {
        let data = secrets(client).get("token").await?.data.unwrap_or_default();
        let token = data.get("token").map(|it| String::from_utf8_lossy(&it.0)).unwrap_or_default();
        assert!(!token.contains('-'), "cannot parse {token} of {data:?}");
        Ok(Action::await_change())
    })
}

#[test]
fn a_sample_s_value_is_masked_in_a_finding_and_put_back_in_its_replay() {
    let report = choking().sample(token()).search().unwrap();
    let words = "cannot parse <masked> of {\"token\": ByteString([<masked>])}";
    let saved = assert_violated(&report, "no-crash", words).to_json();
    assert!(!saved.contains("open-sesame") && !saved.contains("b3Blbi1zZXNhbWU"), "{saved}");

    let finding = Finding::parse(saved.as_bytes(), "saved.json".as_ref()).unwrap();
    let replay = choking().sample(token()).try_replay(&finding).unwrap();
    assert!(matches!(replay, Replay::Fails { identical: true, .. }), "{replay}");
    let replay = choking().try_replay(&finding).unwrap();
    assert_eq!(replay.verdict(), Verdict::Inconclusive);
    assert!(replay.to_string().contains("default/token/token: give their Secrets"), "{replay}");
}

#[test]
fn a_value_that_the_controller_made_is_masked() {
    let simulation = reconciling(|site, client| async move {
        let (made, manager) = (site.token(), PatchParams::apply("test"));
        secrets(client).patch("shop-token", &manager, &Patch::Apply(&made)).await?;
        panic!("cannot use {}", made.string_data.unwrap()["token"]);
    });
    assert_violated(&run(&simulation, [apply("shop")]), "no-crash", "cannot use <masked>, again");
}
