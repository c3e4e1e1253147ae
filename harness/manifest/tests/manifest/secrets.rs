//! A Secret's data reaches the subject, but no report or finding.

use crashloop_manifest::{Kind, Mutator, Stage, malformed, mask_secrets};
use serde_json::{Value, json};

fn secret() -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret",
        "metadata": {"name": "a", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "a:hunter2"}},
        "data": {"token": "hunter2/aaaa", "empty": ""},
    })
}

#[test]
fn secrets_are_masked_at_any_depth_and_nothing_else_is() {
    let mut review = json!({"items": [secret(), {"kind": "ConfigMap", "data": {"a": "plain"}}]});
    mask_secrets(&mut review);
    assert_eq!(review["items"][0]["data"], json!({"token": "bWFza2Vk", "empty": ""}));
    assert_eq!(review["items"][1]["data"]["a"], "plain");
    assert!(!review.to_string().contains("hunter2"));
}

#[test]
fn no_step_shows_or_saves_a_secret() {
    let alone =
        Mutator::new(&Kind::builtin("v1", "Secret").unwrap(), secret(), Stage::Stored).unwrap();
    assert_eq!(alone.sample()["data"]["token"], "hunter2/aaaa");
    for (mutant, _) in alone.sweep().chain(Mutator::json(json!({"items": [secret()]})).sweep()) {
        assert!(!format!("{mutant} {}", json!(mutant)).contains("hunter2"), "{mutant}");
    }
    for step in malformed(&secret()) {
        assert!(!format!("{step} {}", json!(step)).contains("hunter2"), "{step}");
    }
}
