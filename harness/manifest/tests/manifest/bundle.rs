//! What is taken for what.

use std::fs;

use crashloop_manifest::{Bundle, Document, read_str};

const INSTALL: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: system}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: access}
subjects: [{kind: ServiceAccount, name: manager, namespace: system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: system}
spec: {template: {spec: {serviceAccountName: manager}}}
";
const WEBHOOK: &str = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: hook}}";
const SAMPLE: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}";

fn sort(files: &[(&str, &str)]) -> Result<Bundle, String> {
    let documents = files.iter().flat_map(|(name, text)| read_str(name, text).unwrap());
    Bundle::sort(documents.collect()).map_err(|error| error.to_string())
}

fn names(documents: &[Document]) -> Vec<&str> {
    documents.iter().filter_map(Document::name).collect()
}

#[test]
fn an_installation_is_told_from_samples_of_the_same_kind() {
    let together = format!("{INSTALL}---\n{WEBHOOK}\n---\n{SAMPLE}");
    for files in [&[("all.yaml", &*together)][..], &[("a", INSTALL), ("b", WEBHOOK), ("c", SAMPLE)]]
    {
        assert_eq!(
            sort(files).unwrap().notes,
            [
                "1 webhook configuration: MutatingWebhookConfiguration hook",
                "4 objects of the subject's installation, not mutated: Namespace system, \
             ConfigMap settings, ClusterRoleBinding access, Deployment manager",
                "1 sample: Deployment web",
            ]
        );
    }
}

#[test]
fn an_annotation_overrules_the_guess() {
    let text = INSTALL
        .replace("name: settings,", "name: settings, annotations: {crashloop/role: sample},");
    assert_eq!(names(&sort(&[("a", &text)]).unwrap().samples), ["settings"]);
}

#[test]
fn kustomize_files_and_patches_are_skipped_with_a_note() {
    let bundle = sort(&[
        ("./config/kustomization.yaml", "resources: [web.yaml]\npatches: [{path: ../more.yaml}]"),
        ("config/web.yaml", SAMPLE),
        ("more.yaml", SAMPLE),
        ("config/spare_patch.yaml", SAMPLE),
        ("config/names.yaml", "nameReference: []"),
        ("other/ops.yaml", "- {op: remove, path: /spec}"),
    ]);
    let bundle = bundle.unwrap();
    assert_eq!(
        bundle.samples.iter().map(Document::place).collect::<Vec<_>>(),
        ["config/web.yaml:1"]
    );
    assert!(bundle.notes[1].starts_with("skipped 5 kustomize files (-k renders them)"));
}

#[test]
fn a_misspelt_field_and_a_missing_crd_are_pointed_out() {
    let text = "{apiVersion: v1, kind: Pod, spec: {\"contai\\eners\": []}}\n---\n{apiVersion: a.b/v1, kind: A}";
    let notes = sort(&[("a.yaml", text)]).unwrap().notes;
    assert!(notes[1].starts_with("a.yaml:3: no schema for a.b/v1 A"), "{notes:?}");
    assert_eq!(notes[2], r#"a.yaml:1: the API server drops spec["contai\u001bners"]"#);
}

#[test]
fn what_is_not_an_object_is_refused_with_its_place() {
    let crd =
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: {group: a.b}";
    for (text, error) in [
        ("\napiVersion: v1", "a.yaml:2: this is not a Kubernetes object: it has no `kind`"),
        ("{apiVersion: v1, kind: pod}", r#"a.yaml:1: there is no kind "pod"; did you mean Pod?"#),
        ("words", "a.yaml:1: this is not a Kubernetes object: it is not a map"),
        (
            crd,
            "a.yaml:1: this CustomResourceDefinition is invalid: spec.names.kind: is required, and must be a string",
        ),
    ] {
        assert_eq!(sort(&[("a.yaml", text)]).unwrap_err(), error);
    }
}

#[test]
#[ignore = "needs kubectl"]
fn a_kustomization_is_rendered() {
    let folder = tempfile::tempdir().unwrap();
    let load = || Bundle::load(&[], &[folder.path().into()]);
    assert!(load().unwrap_err().to_string().contains("unable to find one of 'kustomization.yaml'"));
    fs::write(folder.path().join("kustomization.yaml"), "namePrefix: my-\nresources: [a.yaml]")
        .unwrap();
    fs::write(folder.path().join("a.yaml"), SAMPLE).unwrap();
    assert_eq!(names(&load().unwrap().samples), ["my-web"]);
}
