//! Which workload and which container are taken.

use crashloop_deployment::Deployed;

use crate::support::{bundle, notes, pod, refusal, with_container, workload};

const ONE: &str = "containers: [{name: app, image: app}]";

#[test]
fn each_kind_of_workload_names_its_pod_in_its_own_way() {
    for (kind, name) in [
        ("Deployment", "till-5c7d9f8b64-x2k4q"),
        ("StatefulSet", "till-0"),
        ("DaemonSet", "till-x2k4q"),
    ] {
        let pod = pod(bundle(&workload(kind, &format!("serviceAccount: clerk, {ONE}"))));
        assert_eq!(pod.env, [("HOSTNAME".to_owned(), name.to_owned())]);
        assert_eq!((pod.namespace(), pod.service_account.as_deref()), ("shop", Some("clerk")));
        assert!(pod.is_from_deployment);
    }
}

#[test]
fn the_container_is_the_annotated_one_or_the_manager_or_the_first_that_is_no_sidecar() {
    let proxy = "{name: auth, image: example.com/kube-rbac-proxy:1}";
    let with = |rest: &str| workload("Deployment", &format!("containers: [{proxy}, {rest}]"));
    let annotated = with("{name: manager}, {name: b}")
        .replace("team:", "kubectl.kubernetes.io/default-container: b, team:");
    for (text, chosen) in [
        (annotated, "b"),
        (with("{name: a}, {name: manager}"), "manager"),
        (with("{name: a}, {name: b}"), "a"),
        (with(""), "auth"),
    ] {
        let notes = notes(bundle(&text));
        assert!(notes.contains(&format!("container {chosen} of Deployment shop/till")), "{notes}");
    }
    assert!(refusal(bundle(&workload("Deployment", ""))).ends_with("containers is empty"));
}

#[test]
fn a_name_that_picks_no_one_workload_is_an_error_that_lists_them() {
    let one = workload("Deployment", ONE);
    assert!(refusal(bundle("")).contains("the manifests hold no Deployment"));
    let unknown = refusal(bundle(&one.replace("name: till", "name: door")));
    assert!(unknown.ends_with("they have Deployment shop/door (all.yaml:10)"), "{unknown}");
    let mut two = bundle(&format!("{one}---\n{}", one.replace("shop", "yard")));
    assert!(refusal(two.clone()).contains("write it as NAMESPACE/NAME"));
    assert_eq!(Deployed::take(&mut two, "yard/till").unwrap().pod.namespace(), "yard");
}

#[test]
fn what_the_workload_uses_is_no_sample() {
    let mut bundle = with_container("envFrom: [{configMapRef: {name: settings}}]", "");
    assert_eq!(bundle.samples.len(), 4);
    Deployed::take(&mut bundle, "till").unwrap();
    assert_eq!(
        bundle.notes[..2],
        [
            "2 objects of the subject's installation, not mutated: ConfigMap settings, Deployment till",
            "2 samples: Secret login, ConfigMap settings",
        ]
    );
    assert_eq!(bundle.samples[1].value["metadata"]["namespace"], "other");
}

#[test]
fn a_misspelt_field_is_pointed_out() {
    let notes = notes(with_container("envs: []", ""));
    assert!(notes.contains("drops spec.template.spec.containers[0].envs"), "{notes}");
}
