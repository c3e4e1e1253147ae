//! The model's OpenAPI schemas have the fields, types and patch strategies of a real server's.

use serde_json::{Value, json};

use crate::support::{Server, eventually};

const COMPARED: [&str; 6] = [
    "type",
    "$ref",
    "x-kubernetes-patch-strategy",
    "x-kubernetes-patch-merge-key",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-int-or-string",
];

/// Adds each compared fact of `schema` to `facts`, as a line.
fn describe(path: &str, schema: &Value, facts: &mut Vec<String>) {
    let reference = schema["allOf"][0]["$ref"].clone();
    let mut own = json!({"$ref": reference});
    json_patch::merge(&mut own, schema);
    facts.push(format!("{path}: {}", json!(COMPARED.map(|key| &own[key]))));
    for key in ["items", "additionalProperties"].into_iter().filter(|key| schema[key].is_object()) {
        describe(&format!("{path}[]"), &schema[key], facts);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        describe(&format!("{path}.{name}"), property, facts);
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn each_schema_that_the_model_publishes_is_a_real_server_s() {
    let (mut model, mut real, mut differences) = (Server::model(), Server::real(), Vec::new());
    for (path, pointer, sample) in [
        ("v2", "/definitions", "example.test.v1.Widget"),
        ("v3/api/v1", "/components/schemas", "io.k8s.api.core.v1.Pod"),
        ("v3/apis/apps/v1", "/components/schemas", "io.k8s.api.apps.v1.Deployment"),
        ("v3/apis/test.example/v1", "/components/schemas", "example.test.v1.Widget"),
    ] {
        let read = |server: &mut Server| {
            let document = server.get(&format!("/openapi/{path}")).body;
            document.pointer(pointer).cloned().unwrap_or_default()
        };
        let (ours, mut theirs) = (read(&mut model), Value::Null);
        eventually("a real server publishes its CRDs", || {
            theirs = read(&mut real);
            theirs.get(sample).is_some()
        });
        assert!(ours.get(sample).is_some(), "{path} lacks {sample}");
        // The model has no Go type for a CRD itself, and lets it have any field.
        let all = ours.as_object().unwrap().iter();
        for (name, schema) in all.filter(|it| !it.0.ends_with(".CustomResourceDefinition")) {
            let (mut own, mut other) = (Vec::new(), Vec::new());
            describe(name, schema, &mut own);
            describe(name, &theirs[name], &mut other);
            differences.extend(
                own.iter().filter(|it| !other.contains(it)).map(|it| format!("model {it}")),
            );
            differences.extend(
                other.iter().filter(|it| !own.contains(it)).map(|it| format!("real  {it}")),
            );
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
