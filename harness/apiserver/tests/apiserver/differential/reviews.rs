//! A webhook gets the same requests from both servers, and both make the same of its responses.

mod recorder;

use serde_json::{Value, json};

use self::recorder::Stage;
use crate::support::{APPLY, MERGE, items, merged, yaml};

const POD: &str = "
apiVersion: v1
kind: Pod
spec:
  initContainers: [{name: first, image: one}]
  containers: [{name: main, image: one}]";
const MAP: &str = "{apiVersion: v1, kind: ConfigMap, data: {a: b}}";
const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: one}]}}";

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn each_write_reaches_a_webhook_with_the_same_url_headers_and_review() {
    let mut stage = Stage::new(&json!({"timeoutSeconds": 7}));
    let thing = format!("{{apiVersion: {}/v2, kind: Thing, spec: {{size: 1}}}}", stage.group);
    for source in [POD, MAP, DEPLOYMENT, &thing] {
        let (collection, path, object) = stage.object(source, "a");
        let mut send = |method, path: &str, media, body: &Value| {
            let sent = stage.send(method, path, media, body);
            assert!(sent.code < 300 && sent.admissions.len() >= 2, "{method} {path}: {sent:?}");
        };
        send("POST", &format!("{collection}?dryRun=All"), "", &object);
        send("POST", &format!("{collection}?fieldManager=one&fieldValidation=Strict"), "", &object);
        send("PATCH", &path, MERGE, &yaml("metadata: {annotations: {a: b}}"));
        send("PATCH", &format!("{path}?fieldManager=two&force=true"), APPLY, &object);
        if source != MAP {
            send("PATCH", &format!("{path}/status"), MERGE, &json!({}));
        }
        send("DELETE", &format!("{path}?dryRun=All"), "", &Value::Null);
        send("DELETE", &path, "", &json!({"propagationPolicy": "Background"}));
        send("PATCH", &format!("{path}?fieldManager=two"), APPLY, &object);
        send("DELETE", &collection, "", &Value::Null);
    }
    let (collection, _, namespace) =
        stage.object("{apiVersion: v1, kind: Namespace}", &format!("{}-b", stage.namespace));
    assert_eq!(stage.send("POST", &collection, "", &namespace).admissions.len(), 2);

    let (collection, _, pod) = stage.object(POD, "b");
    let request = &stage.send("POST", &collection, "", &pod).admissions[0];
    assert_eq!(request["url"], "/mutating?timeout=7s");
    let pod = &request["review"]["request"]["object"];
    assert_eq!(pod["spec"]["serviceAccountName"], "default");
    assert_eq!(pod["metadata"]["managedFields"][0]["manager"], "crashloop");
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn each_response_has_the_same_effect() {
    let patch = |operation: &str| json!({"patch": [yaml(operation)]});
    let in_version = |version: &str| json!({"review": {"apiVersion": version}});
    let mut stage = Stage::new(&json!({}));
    for (script, code) in [
        (json!({"redirect": 307}), 201),
        (json!({"redirect": 308}), 201),
        (json!({"redirect": 302}), 500),
        (json!({"gzip": true}), 201),
        (in_version("admission.k8s.io/v1beta1"), 500),
        (patch("{op: replace, path: /metadata/namespace, value: default}"), 400),
        (patch("{op: remove, path: /metadata/namespace}"), 201),
        (patch("{op: add, path: '', value: {}}"), 500),
        (patch("{op: replace, path: /spec/containers/-1, value: {name: b, image: b}}"), 201),
        (patch("{op: add, path: /spec/containers/-, value: {name: b, image: b}}"), 201),
        (patch("{op: copy, from: /spec/absent, path: /spec/hostname}"), 201),
        (patch("{op: add, path: dropped/spec/hostname, value: a}"), 201),
    ] {
        assert_eq!(stage.create_scripted(POD, &script).code, code, "{script}");
    }
    let mut stage = Stage::new(&json!({"admissionReviewVersions": ["v1beta1"]}));
    for (script, code) in [
        (json!({}), 201),
        (json!({"review": {"apiVersion": null, "kind": null}}), 201),
        (in_version("admission.k8s.io/v1"), 500),
        (json!({"review": {"kind": "Other"}}), 500),
    ] {
        assert_eq!(stage.create_scripted(MAP, &script).code, code, "{script}");
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn match_conditions_call_skip_and_refuse_alike() {
    let broken = "object.metadata.annotations.absent == 'a'";
    let allowed = "authorizer.group('').resource('pods').namespace('a').check('get').allowed()";
    let denied = "!authorizer.requestResource.check('skip').allowed()";
    for (expressions, policy, code, calls) in [
        (&[broken][..], "Fail", 403, 0),
        (&[broken], "Ignore", 201, 0),
        (&[broken, "false"], "Fail", 201, 0),
        (&["oldObject.metadata.name == 'a'"], "Fail", 403, 0),
        (&["object.metadata.?labels.absent.orValue('') == ''"], "Fail", 201, 2),
        (&["!has(object.spec) && (oldObject == null || oldObject.data.a != 'b')"], "Fail", 201, 2),
        (&[allowed], "Fail", 201, 2),
        (&[denied], "Fail", 201, 0),
    ] {
        let conditions = expressions.iter().zip(["a", "b"]).map(|(it, name)| {
            // The probe that waits for the configuration must get through.
            json!({"name": name, "expression": format!("object.metadata.name == 'probe' || {it}")})
        });
        let settings =
            json!({"matchConditions": Value::from_iter(conditions), "failurePolicy": policy});
        let sent = Stage::new(&settings).create_scripted(MAP, &json!({}));
        assert_eq!((sent.code, sent.admissions.len()), (code, calls), "{expressions:?} {policy}");
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_conversion_gets_pruned_objects_and_must_return_valid_labels() {
    let mut stage = Stage::new(&json!({}));
    let group = stage.group.clone();
    let thing =
        |version| format!("{{apiVersion: {group}/{version}, kind: Thing, spec: {{size: 1}}}}");
    let lacks_spec = |request: &Value| {
        items(&request["review"]["request"]["objects"]).iter().any(|it| it.get("spec").is_none())
    };
    for (version, is_pruned) in [("v2", false), ("v1", true), ("v1", false), ("v2", true)] {
        let (_, path, object) = stage.object(&thing(version), "a");
        // An applier that owns labels has all the metadata pruned, and then nothing is left to send.
        let object = merged(&object, &json!({"metadata": {"labels": null}}));
        let sent = stage.send("PATCH", &format!("{path}?fieldManager=one"), APPLY, &object);
        let headers = sent.conversions[1].first().map(|it| &it["headers"]);
        for conversions in &sent.conversions {
            assert!(
                conversions.iter().all(
                    |it| it["url"] == "/convert?timeout=30s" && Some(&it["headers"]) == headers
                )
            );
            assert_eq!(conversions.iter().any(lacks_spec), is_pruned, "{version}");
        }
    }
    for (metadata, code) in [
        (json!({"labels": {"good": "a"}}), 201),
        (json!({"labels": {"not good": "a"}}), 500),
        (json!({"labels": {"good": "not good"}}), 500),
        (json!({"annotations": {"not good": "a"}}), 500),
    ] {
        let script = json!({"converted": {"metadata": metadata}});
        assert_eq!(stage.create_scripted(&thing("v2"), &script).code, code, "{script}");
    }
}
