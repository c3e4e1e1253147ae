//! Custom resources are pruned, defaulted and validated by their CRD.

use crashloop_manifest::{Kind, Stage};
use serde_json::{Value, json};

use crate::support::{assert_refused, sample, sample_with, yaml};

fn stored(pointer: &str, value: &str) -> Value {
    let (kind, object) = sample_with("Backup", pointer, value);
    kind.admit(object, Stage::Stored).unwrap()
}

/// A kind whose `spec` has this schema.
fn kind_with(spec: Value) -> Kind {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let crd = json!({"spec": {
        "group": "a.b", "names": {"kind": "A", "plural": "as"}, "versions": [{"name": "v1", "schema": schema}],
    }});
    Kind::from_crd(&crd).unwrap().remove(0)
}

fn admits(kind: &Kind, spec: impl Into<Value>) -> bool {
    kind.admit(json!({"metadata": {"name": "a"}, "spec": spec.into()}), Stage::Stored).is_ok()
}

#[test]
fn unknown_fields_are_dropped_and_named_unless_preserved() {
    let (kind, mut object) = sample_with("Backup", "/spec/extra", "{any: [null]}");
    object["spec"]["tables"][0]["typo"] = 1.into();
    object["metadata"]["typo"] = 1.into();
    let dropped: Vec<_> =
        kind.prune(&mut object).unwrap().iter().map(ToString::to_string).collect();
    assert_eq!(dropped, ["metadata.typo", "spec.tables[0].typo"]);
    assert_eq!(object["spec"]["extra"], json!({"any": [null]}));
}

#[test]
fn a_null_is_dropped_defaulted_or_kept_as_the_schema_says() {
    assert_eq!(stored("/spec/image", "null")["spec"].get("image"), None);
    assert_eq!(stored("/spec/keep", "null")["spec"]["keep"], 7);
    assert_eq!(stored("/spec/note", "null")["spec"].get("note"), Some(&Value::Null));
}

#[test]
fn defaults_reach_list_items_but_not_an_absent_spec() {
    assert_eq!(stored("/spec/keep", "3")["spec"]["tables"][0]["compress"], true);
    assert_eq!(stored("/spec", "null").get("spec"), None);
}

#[test]
fn empty_metadata_reads_back_as_absent_but_an_empty_spec_field_stays() {
    assert_eq!(stored("/metadata/annotations", "{}")["metadata"].get("annotations"), None);
    assert_eq!(stored("/spec/tags", "{}")["spec"]["tags"], json!({}));
}

#[test]
fn each_broken_rule_is_refused_at_its_field() {
    assert_refused(
        "Backup",
        &[
            ("/metadata/name", "Upper", "metadata.name: Invalid value"),
            ("/metadata/labels/app", "'a b'", "metadata.labels[app]: Invalid value"),
            ("/metadata/labels/app", "1", "metadata.labels[app]: Invalid value: cannot unmarshal"),
            ("/spec/database", "null", "spec.database: Required value"),
            (
                "/spec/database",
                "aé",
                "spec.database: Invalid value: \"aé\": spec.database in body should match",
            ),
            ("/spec/database", "abcdefghijklmnopqrstu", "spec.database: Too long"),
            ("/spec/keep", "'1'", "spec.keep: Invalid value: \"string\""),
            ("/spec/keep", "101", "spec.keep: Invalid value: 101"),
            ("/spec/ratio", "0", "spec.ratio: Invalid value: 0"),
            ("/spec/size", "true", "spec.size: Invalid value"),
            ("/spec/notBefore", "2024-02-30T00:00:00Z", "spec.notBefore: Invalid value"),
            ("/spec/source/host", "a", "spec.source: Invalid value"),
            ("/spec/tables", "[null]", "spec.tables[0]: Invalid value: \"null\""),
            ("/spec/tables", "[{name: a}, {name: a}]", "spec.tables[1]: Duplicate value"),
            ("/spec/hook", "{apiVersion: v1}", "spec.hook.kind: Required value"),
            ("/spec/keepMin", "8", "spec.keepMin: Invalid value: keepMin is over keep"),
            ("/spec/target/type", "Bucket", "spec.target: Invalid value: failed rule"),
            ("/spec", "{database: a, timeout: 2h}", "spec: Invalid value: failed rule"),
            ("/status/phase", "Lost", "status.phase: Unsupported value"),
        ],
    );
}

#[test]
fn each_stage_has_its_own_view() {
    let (kind, invalid) = sample_with("Backup", "/spec/keep", "0");
    assert!(kind.admit(invalid, Stage::Mutating).is_ok());
    assert_eq!(kind.admit(sample("Backup").1, Stage::Created).unwrap().get("status"), None);
}

#[test]
fn an_update_obeys_transition_rules_and_may_keep_an_invalid_value() {
    let (kind, _) = sample("Backup");
    let mut old = stored("/spec/keep", "3");
    let errors = kind.validate(&stored("/spec/database", "other"), Some(&old));
    assert_eq!(errors[0].to_string(), "spec.database: Invalid value: \"other\": is immutable");

    old["spec"]["keep"] = 0.into();
    let mut new = old.clone();
    new["spec"]["image"] = "other".into();
    assert_eq!(kind.validate(&new, Some(&old)), []);
    assert_eq!(kind.validate(&new, None).len(), 1);
}

#[test]
fn a_v1beta1_crd_keeps_unknown_fields_and_shares_its_schema() {
    let kinds = Kind::from_crd(&yaml(
        "apiVersion: apiextensions.k8s.io/v1beta1
spec:
  group: a.b
  names: {kind: A, plural: as}
  versions: [{name: v1}, {name: v2}]
  subresources: {status: {}}
  validation: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: integer}}}}}}",
    ));
    let kind = &kinds.unwrap()[1];
    assert!(
        kind.has_status && admits(kind, json!({"size": 1})) && !admits(kind, json!({"size": "1"}))
    );
    assert_eq!(kind.prune(&mut json!({"spec": {"other": 1}})).unwrap(), []);
}

#[test]
fn patterns_are_read_as_go_reads_them() {
    for (pattern, good, bad) in [
        (r"^\d+$", "12", "١٢"),
        (r"^[\w[]+$", "a[", "a]"),
        (r"^[a&&b]$", "&", "c"),
        (r"^[+--]$", ",", "."),
        (r"^{{.*}}$", "{{a}}", "a"),
        (r"^\Qa.b\E$", "a.b", "a-b"),
        (r"^[[:alpha:]]\p{Lu}\<$", "aÉ<", "aé<"),
    ] {
        let kind = kind_with(json!({"type": "string", "pattern": pattern}));
        assert!(admits(&kind, good) && !admits(&kind, bad), "{pattern}");
    }
}

#[test]
fn every_format_has_an_example_and_refuses_a_stray_string() {
    let formats = "bsonobjectid byte cidr creditcard date date-time duration email hexcolor hostname \
        ipv4 ipv6 isbn isbn10 isbn13 k8s-long-name k8s-short-name mac rgbcolor ssn uri uuid uuid3 uuid4 uuid5";
    for format in formats.split_whitespace() {
        let kind = kind_with(json!({"type": "string", "format": format}));
        let mutator = crashloop_manifest::Mutator::from_schema(&kind, Stage::Stored).unwrap();
        assert!(mutator.sample()["spec"].is_string() && !admits(&kind, "? !"), "{format}");
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_refuses_nothing_and_freezes_its_value() {
    let kind =
        kind_with(json!({"type": "string", "x-kubernetes-validations": [{"rule": "novel(self)"}]}));
    assert!(admits(&kind, "b"));
    let sample = json!({"metadata": {"name": "a"}, "spec": "b"});
    let mutator = crashloop_manifest::Mutator::new(&kind, sample, Stage::Stored).unwrap();
    assert!(mutator.sweep().all(|(_, object)| object.get("spec").is_none_or(|spec| spec == "b")));
}
