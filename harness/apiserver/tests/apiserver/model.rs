//! What only the model can do, and what it says when it cannot.

use bytes::Bytes;
use crashloop_apiserver::{ApiServer, Call, EventKind, Reply, Watch};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{APPLY, JSON_PATCH, MERGE, STRATEGIC, documents, items, merged, model, yaml};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

fn get(path: &str) -> Call {
    Call::new("GET", path, &Value::Null)
}

fn body(reply: Reply) -> Value {
    let Reply::Done(response) = reply else { panic!("{reply:?}") };
    serde_json::from_slice(response.body()).unwrap()
}

fn watch(server: &mut ApiServer, path: &str) -> Watch {
    let Reply::Watch(watch) = server.handle(&get(path)) else { panic!("{path} is no watch") };
    watch
}

#[test]
fn a_clone_goes_its_own_way_and_makes_up_the_same_names() {
    let mut first = model();
    let mut second = first.clone();
    let nameless = yaml("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}");
    let created = first.create(&nameless).unwrap();
    assert_eq!(second.get(created.key()), None);
    assert_eq!(second.create(&nameless).unwrap(), created);
}

#[test]
fn a_watch_or_a_page_from_before_a_compaction_gets_410() {
    let mut server = model();
    let mut lagging = watch(&mut server, &format!("{MAPS}?watch=true"));
    for name in ["a", "b"] {
        server.create(&map(name)).unwrap();
    }
    let page = body(server.handle(&get(&format!("{MAPS}?limit=1"))));
    server.create(&map("c")).unwrap();
    server.compact(server.revision());

    let event = server.next_event(&mut lagging).unwrap();
    assert_eq!(
        (event.kind, &event.object["code"], lagging.is_over()),
        (EventKind::Error, &json!(410), true)
    );
    assert_eq!(server.next_event(&mut lagging), None);
    let next = format!("{MAPS}?continue={}", page["metadata"]["continue"].as_str().unwrap());
    assert_eq!(body(server.handle(&get(&next)))["reason"], "Expired");
}

#[test]
fn a_stale_list_shows_a_past_state() {
    let mut server = model();
    let gone = server.create(&map("a")).unwrap();
    server.delete(gone.key()).unwrap();
    server.create(&map("b")).unwrap();
    let list = body(server.handle_at(&get(&format!("{MAPS}?resourceVersion=0")), gone.revision()));
    assert_eq!(
        Vec::from_iter(items(&list["items"]).iter().map(|it| &it["metadata"])),
        [&gone["metadata"]]
    );
    assert_eq!(list["metadata"]["resourceVersion"], gone.revision().to_string());
}

#[test]
fn a_watch_ends_when_its_definition_goes() {
    let mut server = model();
    let mut gadgets = watch(&mut server, "/apis/test.example/v1/gadgets?watch=true");
    server.handle(&Call::new(
        "DELETE",
        &format!("{}/gadgets.test.example", crate::support::DEFINITIONS),
        &Value::Null,
    ));
    assert!(server.next_event(&mut gadgets).is_none() && gadgets.is_over());
}

#[test]
fn what_is_not_modelled_is_refused_by_name_and_remembered() {
    for (call, name) in [
        (get("/api/v1/namespaces/default/pods/a/log"), "pods/log"),
        (
            get("/apis/autoscaling/v1/horizontalpodautoscalers"),
            "horizontalpodautoscalers in autoscaling/v1",
        ),
        (get("/metrics"), "the path /metrics"),
        (get(MAPS).with_header("accept", "application/cbor"), "replies in application/cbor"),
    ] {
        let mut server = model();
        let status = body(server.handle(&call));
        assert!(
            status["code"] == 501 && status["message"].as_str().unwrap().ends_with(name),
            "{status}"
        );
        assert_eq!(Vec::from_iter(server.unmodelled()), [name]);
    }
}

#[test]
fn a_write_that_a_policy_would_judge_is_refused_by_name_and_other_writes_go_on() {
    let pod = yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}",
    );
    let admission_policy = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: strict}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations: [{expression: 'false'}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: a}
spec: {policyName: strict, validationActions: [Deny]}";
    for (source, name) in [
        (admission_policy, "ValidatingAdmissionPolicy strict"),
        (
            "{apiVersion: v1, kind: ResourceQuota, metadata: {name: small, namespace: shop}, spec: {hard: {requests.cpu: 1}}}",
            "ResourceQuota small",
        ),
        (
            "{apiVersion: v1, kind: LimitRange, metadata: {name: low, namespace: shop}, spec: {limits: [{type: Container, max: {cpu: 1}}]}}",
            "LimitRange low",
        ),
        (
            "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}",
            "Pod Security level baseline",
        ),
    ] {
        let mut server = model();
        server.create(&yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")).unwrap();
        for policy in documents(source) {
            server.create(&policy).or_else(|_| server.update(&policy)).unwrap();
        }
        let in_shop = |object: &Value| merged(object, &yaml("metadata: {namespace: shop}"));
        server.create(&in_shop(&map("a"))).unwrap();
        assert_eq!(server.create(&pod).is_ok(), source != admission_policy);
        assert_eq!(server.create(&in_shop(&pod)).unwrap_err().code, 501);
        assert_eq!(
            Vec::from_iter(server.unmodelled()),
            [&format!("the effect of the {name} on pods")]
        );
    }
}

/// Not a conformance claim, since a default class on the shared real server would reach other tests.
#[test]
fn a_claim_that_names_no_class_gets_the_default_one() {
    let mut server = model();
    let class = "
        apiVersion: storage.k8s.io/v1
        kind: StorageClass
        metadata: {name: usual, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}
        provisioner: example.com/a";
    server.create(&yaml(class)).unwrap();
    for (named, expected) in [(Value::Null, "usual"), ("".into(), ""), ("own".into(), "own")] {
        let claim = json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"generateName": "a"},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": named},
        });
        assert_eq!(server.create(&claim).unwrap()["spec"]["storageClassName"], expected);
    }
}

#[test]
fn no_body_however_twisted_makes_the_model_panic_or_store_a_nameless_object() {
    let edits = yaml(include_str!("../fixtures/edits.yaml"));
    let (mut rng, mut server, mut accepted) = (Rng::with_seed(1), model(), 0);
    let mut samples: Vec<_> =
        items(&edits["kinds"]).iter().map(|kind| kind["sample"].clone()).collect();
    samples.push(yaml(include_str!("../fixtures/definitions.yaml")));
    samples.push(yaml("{apiVersion: v1, kind: Namespace}"));
    for _ in 0..3000 {
        let mut sample = rng.choice(&samples).unwrap().clone();
        if sample["metadata"]["name"].is_null() {
            sample["metadata"]["name"] = "a".into();
        }
        let (collection, key) = (server.path_of(&sample), server.key_of(&sample));
        let (Ok(collection), Ok(key)) = (collection, key) else { continue };
        let mut sent = server.get(&key).filter(|_| rng.bool()).map_or(sample, |it| it.to_value());
        twist(&mut sent, &mut rng);
        let path = format!(
            "{collection}/{}{}",
            key.name,
            rng.choice(["", "", "/status", "/scale"]).unwrap()
        );
        let call = match rng.u8(..8) {
            0 => Call::new("DELETE", &path, &sent),
            1..3 => Call::new("POST", &collection, &sent),
            3..5 => Call::new("PUT", &path, &sent),
            _ => Call::new("PATCH", &format!("{path}?fieldManager=a"), &sent).with_header(
                "content-type",
                rng.choice([APPLY, JSON_PATCH, MERGE, STRATEGIC]).unwrap(),
            ),
        };
        accepted +=
            u32::from(matches!(server.handle(&call), Reply::Done(it) if it.status().is_success()));
        for object in server.objects() {
            assert!(
                object["metadata"]["name"] == object.key().name && !object.uid().is_empty(),
                "{call} {sent}"
            );
        }
    }
    assert!(accepted > 100, "only {accepted} writes got far");
}

fn twist(value: &mut Value, rng: &mut Rng) {
    let inner = match value {
        _ if rng.u8(..5) == 0 => None,
        Value::Object(map) => rng.choice(map.values_mut()),
        Value::Array(items) => rng.choice(items.iter_mut()),
        _ => None,
    };
    let oddities =
        json!([null, "", "é", -1, i64::MAX, 1.5, true, [], [null], [{}], {}, {"$patch": "delete"}]);
    match inner {
        Some(inner) => twist(inner, rng),
        None => *value = rng.choice(items(&oddities)).unwrap().clone(),
    }
}

#[test]
fn protobuf_that_is_cut_short_is_a_bad_request() {
    let whole = b"k8s\0\x0a\x0f\x0a\x02v1\x12\x09ConfigMap\x12\x05\x0a\x03\x0a\x01a";
    let send = |length: usize| {
        let request =
            http::Request::post(MAPS).header("content-type", "application/vnd.kubernetes.protobuf");
        body(
            model()
                .handle(&Call::parse(request.body(Bytes::from_static(&whole[..length])).unwrap())),
        )
    };
    assert_eq!(send(whole.len())["metadata"]["name"], "a");
    // At 21 bytes it is a whole message with no object in it.
    for length in (0..whole.len()).filter(|length| *length != 21) {
        assert_eq!(send(length)["code"], 400, "{length} bytes");
    }
}

#[test]
fn a_missing_control_plane_says_how_to_get_one() {
    // The environment is shared by all tests, so the claim runs in a process of its own.
    if std::env::var_os("PATH").is_some_and(|path| path.is_empty()) {
        let error = crashloop_apiserver::ControlPlane::start().unwrap_err().to_string();
        assert!(error.starts_with("etcd is neither") && error.contains("setup-envtest"), "{error}");
        return;
    }
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    again.arg("a_missing_control_plane").env("PATH", "").env_remove("KUBEBUILDER_ASSETS");
    let output = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(output.contains("1 passed"), "{output}");
}
