//! Fixtures that several tests share.

use std::path::PathBuf;
use std::sync::LazyLock;

use crashloop_manifest::{Bundle, Kind, Mutator, Schema, Stage, read_str};
use serde_json::{Value, json};

static FIXTURES: LazyLock<Bundle> = LazyLock::new(|| {
    Bundle::load(&[PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")], &[]).unwrap()
});

/// The fixture of this kind.
pub fn sample(kind: &str) -> (Kind, Value) {
    let document = FIXTURES.samples.iter().find(|it| it.kind() == Some(kind)).unwrap();
    (FIXTURES.kind_of(&document.value), document.value.clone())
}

pub fn mutator(kind: &str, stage: Stage) -> Mutator {
    let (kind, sample) = sample(kind);
    Mutator::new(&kind, sample, stage).unwrap()
}

pub fn yaml(text: &str) -> Value {
    read_str("test.yaml", text).unwrap().remove(0).value
}

/// The fixture of this kind, with the value at a JSON pointer replaced or added.
pub fn sample_with(kind: &str, pointer: &str, value: &str) -> (Kind, Value) {
    let (kind, mut object) = sample(kind);
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[key] = yaml(&format!("it: {value}"))["it"].take();
    (kind, object)
}

/// Asserts that each change to a fixture is refused, with an error that starts as given.
pub fn assert_refused(kind: &str, changes: &[(&str, &str, &str)]) {
    for (pointer, value, error) in changes {
        let (kind, object) = sample_with(kind, pointer, value);
        let refusal = kind.admit(object, Stage::Stored).expect_err(pointer).to_string();
        assert!(refusal.starts_with(error), "{pointer} = {value}: {refusal}");
    }
}

/// A custom kind with a few fields of its own beside two pod templates, whose schemas are as large
/// as they are in a real CRD.
pub fn fleet() -> Mutator {
    let mut crd = yaml(include_str!("../fleet-crd.yaml"));
    let pod = Kind::builtin("v1", "Pod").unwrap();
    let spec = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    for template in ["canaryTemplate", "template"] {
        let pod_spec = open_api(pod.schema().field("spec").unwrap());
        spec["properties"][template]["properties"]["spec"] = pod_spec;
    }
    let sample = yaml(
        "{apiVersion: example.com/v1, kind: Fleet, metadata: {name: a, namespace: default},
          spec: {replicas: 2, owner: me, template: {spec: {containers: [{name: a, image: 'a:1'}]}}}}",
    );
    Mutator::new(&Kind::from_crd(&crd).unwrap()[0], sample, Stage::Created).unwrap()
}

fn open_api(schema: &Schema) -> Value {
    let properties: Value = schema.properties().map(|(name, it)| (name, open_api(it))).collect();
    match (schema.items(), schema.field("any key")) {
        (Some(items), _) => json!({"type": "array", "items": open_api(items)}),
        (_, Some(values)) => json!({"type": "object", "additionalProperties": open_api(values)}),
        _ if schema.admits_type(&json!({})) => json!({"type": "object", "properties": properties}),
        _ if schema.admits_type(&json!(1)) => json!({"type": "integer"}),
        _ if schema.admits_type(&json!(true)) => json!({"type": "boolean"}),
        _ => json!({"type": "string"}),
    }
}
