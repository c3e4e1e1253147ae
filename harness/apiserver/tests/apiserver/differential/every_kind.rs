//! Built-in kinds differ in small habits. Each is described alike, and lives alike, on both servers.

use serde_json::{Value, json};

use super::operations::{Operation, samples};
use super::{Pair, Tally};
use crate::support::{APPLY, MERGE, STATEFUL_SET, Server, items, merged, model, text, yaml};

const LIVES: &str = include_str!("../../fixtures/lives.yaml");

/// The real server's own controllers write to most of these. The conformance suite covers the first.
const UNCOMPARED: [&str; 6] = [
    "CustomResourceDefinition",
    "CertificateSigningRequest",
    "FlowSchema",
    "IPAddress",
    "PriorityLevelConfiguration",
    "ServiceCIDR",
];

/// Each resource of the built-in groups, as its `apiVersion` and its entry in discovery.
fn resources(server: &mut Server) -> Vec<(String, Value)> {
    let groups = server.get("/apis").ok();
    let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
    let versions = versions.map(|version| text(&version["groupVersion"]));
    let mut all = Vec::new();
    for version in versions.filter(|it| !it.contains(".example/")).chain(["v1"]) {
        let root = if version == "v1" { "api" } else { "apis" };
        let list = server.get(&format!("/{root}/{version}")).ok();
        all.extend(items(&list["resources"]).iter().map(|it| (version.to_owned(), it.clone())));
    }
    all
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn all_that_a_real_server_lists_is_described_alike_or_refused_by_name() {
    let mut model = Server::model();
    let (ours, mut differences) = (resources(&mut model), Vec::new());
    for (version, mut entry) in resources(&mut Server::real()) {
        let root = if version == "v1" { "api" } else { "apis" };
        let home = if entry["namespaced"] == true { "/namespaces/default" } else { "" };
        let name = text(&entry["name"]).replace('/', "/a/");
        let path = format!("/{root}/{version}{home}/{name}");
        let is_refused = model.get(&path).code == 501;
        entry.as_object_mut().unwrap().remove("storageVersionHash");
        let listed = ours.iter().find(|our| our.0 == version && our.1["name"] == entry["name"]);
        if !is_refused && listed.map(|our| &our.1) != Some(&entry) {
            differences.push(format!("{path}\n model: {listed:?}\n other: {entry}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

pub fn all_samples() -> Vec<(Value, Value)> {
    let lives = yaml(LIVES);
    let own = items(&lives).iter().map(|life| (life["sample"].clone(), life["edit"].clone()));
    let scaled = (yaml(STATEFUL_SET), yaml("spec: {replicas: 3}"));
    own.chain(samples()).chain([scaled]).collect()
}

#[test]
fn every_kind_that_the_model_stores_has_a_sample() {
    let samples = all_samples();
    for (version, entry) in resources(&mut Server::model()) {
        let is_stored = items(&entry["verbs"]).contains(&json!("watch"));
        let fits =
            |(it, _): &(Value, _)| it["apiVersion"] == version && it["kind"] == entry["kind"];
        let is_exempt = UNCOMPARED.contains(&text(&entry["kind"]));
        assert!(!is_stored || is_exempt || samples.iter().any(fits), "{version} {entry}");
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn every_kind_is_created_changed_and_deleted_as_on_a_real_server() {
    let live = |(sample, edit): &(Value, Value)| {
        let difference = life(&mut Pair::new(Server::real()), sample, edit).err()?;
        Some(format!("{}: {difference}", sample["kind"]))
    };
    let differences: Vec<_> = all_samples().iter().filter_map(live).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

fn life(pair: &mut Pair, sample: &Value, edit: &Value) -> Result<(), String> {
    let fill = |value: &Value| yaml(&value.to_string().replace("HOME", &pair.namespace));
    let name = format!("{}-a", pair.namespace);
    let home = json!({"metadata": {"name": name, "namespace": pair.namespace}});
    let (sample, edit) = (merged(&home, &fill(sample)), fill(edit));
    let collection = model().path_of(&sample).unwrap();
    let path = format!("{collection}/{}", text(&sample["metadata"]["name"]));
    let labelled = merged(&sample, &yaml("metadata: {labels: {tier: front}}"));
    let tally = &mut Tally::default();
    for operation in [
        Operation::new("PUT", &path, sample.clone()).with("dryRun=All"),
        Operation::new("POST", &collection, sample.clone()),
        Operation::new("PUT", &path, sample.clone()).with("dryRun=All"),
        Operation::patch(MERGE, &path, edit).with("fieldManager=one"),
        Operation::patch(APPLY, &path, labelled).with("fieldManager=two&force=true"),
        Operation::patch(
            MERGE,
            &format!("{path}/status"),
            yaml("metadata: {labels: {a: b}, annotations: {a: b}}"),
        ),
        Operation::new("DELETE", &path, Value::Null),
        Operation::new("GET", &path, Value::Null),
    ] {
        let reply =
            pair.step(&operation, tally).map_err(|place| format!("{operation}\n{place}"))?;
        if operation.call().verb == crashloop_apiserver::Verb::Create
            && reply["status"] == "Failure"
        {
            return Err(format!("the sample is refused: {reply}"));
        }
    }
    Ok(())
}
