//! A real API server admits what the mutator calls admissible, and returns what it predicted.

use std::collections::BTreeSet;
use std::path::Path;

use crashloop_apiserver::ControlPlane;
use crashloop_core::Choices;
use crashloop_manifest::{Bundle, Kind, Mutant, Mutator, Schema, Stage};
use serde_json::{Value, json};

use crate::support::{Server, forget_token_suffix, inputs, is_full_run, with_one_version};

/// What the server allocates or its plugins add, as JSON pointers. The first five apply to every kind.
const ALLOCATED: [(&str, &str); 14] = [
    ("", "/metadata/uid"),
    ("", "/metadata/creationTimestamp"),
    ("", "/metadata/generation"),
    ("", "/metadata/managedFields"),
    ("", "/metadata/resourceVersion"),
    ("Job", "/spec/selector"),
    ("Namespace", "/spec/finalizers"),
    ("Node", "/spec/taints"),
    ("PersistentVolumeClaim", "/metadata/finalizers"),
    ("Service", "/spec/clusterIP"),
    ("Service", "/spec/clusterIPs"),
    ("Service", "/spec/ipFamilies"),
    ("Service", "/spec/ipFamilyPolicy"),
    ("Service", "/spec/healthCheckNodePort"),
];
/// Keys that it allocates at any depth.
const ALLOCATED_KEYS: [(&str, &str); 7] = [
    ("DaemonSet", "deprecated.daemonset.template.generation"),
    ("Job", "controller-uid"),
    ("Job", "job-name"),
    ("Job", "batch.kubernetes.io/controller-uid"),
    ("Job", "batch.kubernetes.io/job-name"),
    ("Pod", "lastTransitionTime"),
    ("Service", "nodePort"),
];

#[test]
#[ignore = "needs a control plane and CRASHLOOP_INPUTS"]
fn a_real_server_admits_the_admissible_stream() {
    let inputs = inputs();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../manifest/tests/fixtures");
    let bundle =
        Bundle::load(&[inputs.join("crds"), inputs.join("samples"), fixtures], &[]).unwrap();
    let plane = ControlPlane::start().unwrap();
    let mut client = Server::Remote(plane.client().into());
    let crds =
        bundle.crds.iter().filter(|crd| crd.api_version() == Some("apiextensions.k8s.io/v1"));
    let mut kinds: Vec<_> = crds.map(|crd| install(&mut client, &crd.value)).collect();
    let samples: Vec<_> = bundle.samples.iter().chain(&bundle.metacontrollers).collect();
    kinds.extend(builtins(&["Pod", "Deployment", "Service", "Job", "Ingress"]));

    let count = if is_full_run() { 500 } else { 60 };
    let mut all_agree = true;
    for kind in &kinds {
        let sample =
            samples.iter().find(|it| kind.is(it.api_version().unwrap(), it.kind().unwrap()));
        let mutator = match sample.map(|it| it.value.clone()) {
            Some(mut sample) => {
                sample["metadata"]["namespace"] = "default".into();
                Mutator::new(kind, sample, Stage::Created).unwrap()
            }
            None => Mutator::from_schema(kind, Stage::Created).unwrap(),
        };
        let random = (0..100_000).map(|index| mutator.random(&mut Choices::for_case(1, index)));
        let mut seen = BTreeSet::new();
        let stream = mutator.sweep().take(count / 5).chain(random);
        let cases: Vec<_> =
            stream.filter(|(_, it)| seen.insert(it.to_string())).take(count).collect();
        assert_eq!(cases.len(), count);
        all_agree &= compare(&mut client, kind, cases);
    }
    assert!(all_agree, "the differences are printed above");
}

#[test]
#[ignore = "needs a control plane"]
fn a_real_server_admits_the_sweep_of_builtin_kinds_from_their_schemas() {
    let plane = ControlPlane::start().unwrap();
    let mut all_agree = true;
    for kind in Kind::builtins() {
        // Some kinds need a sample. The tests of the manifest crate hold that no other is refused.
        let Ok(mutator) = Mutator::from_schema(&kind, Stage::Created) else { continue };
        let cases = mutator.sweep().take(if is_full_run() { usize::MAX } else { 60 }).collect();
        all_agree &= compare(&mut Server::Remote(plane.client().into()), &kind, cases);
    }
    assert!(all_agree, "the differences are printed above");
}

fn builtins(names: &[&str]) -> impl Iterator<Item = Kind> {
    Kind::builtins().into_iter().filter(|it| names.contains(&&*it.kind))
}

fn install(server: &mut Server, crd: &Value) -> Kind {
    let crd = with_one_version(crd);
    server.define(&crd);
    Kind::from_crd(&crd).unwrap().remove(0)
}

fn collection(kind: &Kind) -> String {
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let scope = if kind.namespaced { "/namespaces/default" } else { "" };
    format!("/{root}/{}{scope}/{}", kind.api_version(), kind.plural)
}

/// Prints each difference and a row of figures. True if 99% were admitted, all as predicted.
fn compare(client: &mut Server, kind: &Kind, cases: Vec<(Mutant, Value)>) -> bool {
    let (sent, mut admitted, mut predicted) = (cases.len(), 0, 0);
    let (mut fields, mut covered) = (BTreeSet::new(), BTreeSet::new());
    walk(kind.schema(), None, "", &mut fields);
    for (mutant, mut ours) in cases {
        let path = collection(kind) + "?dryRun=All&fieldValidation=Ignore";
        if let Some(account) = ours["spec"]["serviceAccountName"].as_str() {
            client.ensure_service_account("default", account);
        }
        let reply = client.call("POST", &path, &mutant.value());
        let mut theirs = reply.body;
        if reply.code != 201 {
            println!("  refused: {}\n    {mutant}", theirs["message"]);
            continue;
        }
        admitted += 1;
        walk(kind.schema(), Some(&ours), "", &mut covered);
        forget_allocations(kind, &mut ours);
        forget_allocations(kind, &mut theirs);
        if ours == theirs {
            predicted += 1;
        } else {
            println!("  differs: {}\n    {mutant}", json!(json_patch::diff(&ours, &theirs)));
        }
    }
    let (name, covered, fields) =
        (format!("{} {}", kind.api_version(), kind.kind), covered.len(), fields.len());
    println!(
        "| {name} | {admitted} of {sent} | {predicted} | {covered} of {fields} ({}%) |",
        100 * covered / fields.max(1)
    );
    admitted * 100 >= sent * 99 && predicted == admitted
}

/// The fields that `value` has, or else all that there are. A create can set no status or metadata
/// of the server's own, so neither is counted.
fn walk(schema: &Schema, value: Option<&Value>, path: &str, found: &mut BTreeSet<String>) {
    for (name, field) in schema.properties() {
        let path = format!("{path}.{name}");
        if !matches!(&*path, ".status" | ".metadata")
            && value.is_none_or(|it| it.get(name).is_some())
        {
            walk(field, value.map(|value| &value[name]), &path, found);
            found.insert(path);
        }
    }
    // No property has an empty name, so that finds the values of a map.
    let Some(inner) = schema.items().or(schema.field("")) else { return };
    let Some(value) = value else { return walk(inner, None, path, found) };
    let entries = value.as_object().into_iter().flat_map(|map| map.values());
    for child in value.as_array().into_iter().flatten().chain(entries) {
        walk(inner, Some(child), path, found);
    }
}

fn forget_allocations(kind: &Kind, object: &mut Value) {
    let applies =
        |(only, _): &(&str, &str)| only.is_empty() || (kind.is_builtin() && *only == kind.kind);
    for (_, pointer) in ALLOCATED.into_iter().filter(applies) {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        object.pointer_mut(parent).and_then(Value::as_object_mut).map(|map| map.remove(key));
    }
    forget_token_suffix(object);
    for (_, key) in ALLOCATED_KEYS.into_iter().filter(applies) {
        forget_key(object, key);
    }
}

fn forget_key(value: &mut Value, unwanted: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| forget_key(item, unwanted)),
        Value::Object(map) => map.retain(|key, value| {
            forget_key(value, unwanted);
            key != unwanted && (!matches!(&**key, "labels" | "annotations") || *value != json!({}))
        }),
        _ => {}
    }
}
