//! Built-in kinds are decoded as Go decodes them, and get the server's defaults and rules.

use crashloop_manifest::{Kind, ListType, Mutator, Stage};
use serde_json::{Value, json};

use crate::support::{assert_refused, mutator, sample, sample_with, yaml};

fn created(kind: &str) -> Value {
    mutator(kind, Stage::Created).sample().clone()
}

#[test]
fn a_deployment_never_arrives_without_replicas() {
    for stage in [Stage::Mutating, Stage::Created] {
        let mut sweep = mutator("Deployment", stage).sweep().take(100);
        assert!(sweep.all(|(_, object)| object["spec"]["replicas"].is_i64()));
    }
}

#[test]
fn defaults_follow_from_other_fields() {
    let container = &created("Pod")["spec"]["containers"][0];
    assert_eq!(container["resources"]["requests"], json!({"cpu": "500m", "memory": "1Gi"}));
    assert_eq!(container["imagePullPolicy"], "IfNotPresent");
    let spec = &created("Deployment")["spec"];
    assert_eq!(spec["template"]["spec"]["containers"][0]["imagePullPolicy"], "Always");
    assert_eq!(spec["strategy"]["rollingUpdate"]["maxSurge"], "25%");
    assert_eq!(created("Service")["spec"]["ports"][0]["targetPort"], 80);
    assert_eq!(created("Pod")["status"], json!({"phase": "Pending", "qosClass": "Guaranteed"}));
}

#[test]
fn string_data_is_merged_into_data() {
    let secret = yaml("metadata: {name: a}\ndata: {a: YQ==}\nstringData: {b: b}");
    let stored = Kind::builtin("v1", "Secret").unwrap().admit(secret, Stage::Stored).unwrap();
    let expected =
        json!({"metadata": {"name": "a"}, "data": {"a": "YQ==", "b": "Yg=="}, "type": "Opaque"});
    assert_eq!(stored, expected);
}

#[test]
fn quantities_are_rewritten_in_canonical_form() {
    for (written, stored) in [
        ("1000m", "1"),
        ("1.5Gi", "1536Mi"),
        ("0.1Ki", "102400m"),
        ("'12e6'", "12e6"),
        ("1u", "1m"),
    ] {
        let (kind, pod) = sample_with("Pod", "/spec/containers/0/resources/limits/cpu", written);
        let pod = kind.admit(pod, Stage::Created).unwrap();
        assert_eq!(pod["spec"]["containers"][0]["resources"]["limits"]["cpu"], stored);
    }
}

#[test]
fn each_broken_rule_is_refused_at_its_field() {
    assert_refused(
        "Pod",
        &[
            ("/spec/containers", "[]", "spec.containers: Required value"),
            (
                "/spec/containers/0/ports/0/containerPort",
                "'80'",
                "spec.containers[0].ports[0].containerPort",
            ),
            (
                "/spec/containers/0/resources/requests",
                "{cpu: 1}",
                "spec.containers[0].resources.requests[cpu]",
            ),
            ("/spec/volumes/0/emptyDir", "{}", "spec.volumes[0].emptyDir: Forbidden"),
            ("/spec/volumes", "[]", "spec.containers[0].volumeMounts[0].name: Not found"),
            ("/metadata/finalizers", "[mine]", "metadata.finalizers[0]: Invalid value"),
        ],
    );
    assert_refused(
        "Deployment",
        &[
            ("/spec/replicas", "-1", "spec.replicas: Invalid value"),
            (
                "/spec/selector/matchLabels/app",
                "other",
                "spec.template.metadata.labels: Invalid value",
            ),
        ],
    );
    assert_refused(
        "Service",
        &[("/spec/type", "ExternalName", "spec.externalName: Required value")],
    );
    assert_refused(
        "Job",
        &[("/spec/completionMode", "Sideways", "spec.completionMode: Unsupported")],
    );
    assert_refused(
        "Ingress",
        &[("/spec/defaultBackend", "{}", "spec.defaultBackend: Required value")],
    );
}

#[test]
fn an_immutable_field_cannot_be_updated() {
    let (kind, old) = (sample("Deployment").0, created("Deployment"));
    let mut new = old.clone();
    new["spec"]["replicas"] = 2.into();
    assert_eq!(kind.validate(&new, Some(&old)), []);
    new["spec"]["selector"]["matchExpressions"] = json!([{"key": "app", "operator": "Exists"}]);
    assert_eq!(kind.validate(&new, Some(&old))[0].field, "spec.selector");
}

#[test]
fn schemas_say_how_lists_merge() {
    let (pod, _) = sample("Pod");
    let volumes = pod.schema().field("spec").and_then(|spec| spec.field("volumes")).unwrap();
    assert_eq!(volumes.list_type(), ListType::Map(&["name".into()]));
    assert_eq!(volumes.patch_merge_key(), Some("name"));
    assert!(volumes.patch_merges() && volumes.retains_keys());
}

#[test]
fn every_builtin_kind_has_a_sample_from_its_schema_or_asks_for_one() {
    let refusal = |kind: Kind| Some(Mutator::from_schema(&kind, Stage::Created).err()?.to_string());
    let refusals: Vec<_> = Kind::builtins().into_iter().filter_map(refusal).collect();
    assert!(refusals.iter().all(|it| it.contains(": a sample is needed")), "{refusals:#?}");
    assert!(refusals.iter().any(|it| it.starts_with("PersistentVolume:")));
}
