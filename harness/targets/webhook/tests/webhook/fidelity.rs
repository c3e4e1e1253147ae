//! A webhook gets what a real API server would send, and is judged as that would judge it.

use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use crashloop_apiserver::{Call, ControlPlane};
use crashloop_core::{Finding, Verdict};
use crashloop_manifest::{Bundle, TOKEN_VOLUME_PREFIX, read_str};
use crashloop_program::{Endpoints, Program};
use crashloop_webhook::{Manifests, Setup};
use serde_json::{Value, json};
use std::path::Path;
use std::time::{Duration, Instant};

#[test]
fn a_webhook_may_rely_on_the_namespace_the_managed_fields_and_the_service_account() {
    assert_holds(&search(PODS, &small_webhook("relies-on-the-server"), &cases(1, 300)));
}

#[test]
fn a_stored_finding_with_the_namespace_only_in_the_request_still_replays() {
    let saved = include_bytes!("../fixtures/namespace-only-in-request.json");
    let finding = Finding::parse(saved, "old.json".as_ref()).unwrap();
    let verdict = |flaw| replay(&finding, &small_webhook(flaw)).verdict();
    assert_eq!(verdict("relies-on-the-namespace"), Verdict::Violated);
    assert_eq!(verdict("none"), Verdict::Held);
}

#[test]
fn a_sample_pod_is_in_the_cluster_though_its_service_account_was_not_given() {
    let yaml = PODS.replace("    namespaceSelector: {matchLabels: {injection: enabled}}\n", "")
        + "  serviceAccountName: absent\n";
    assert_holds(&search(&yaml, &small_webhook("looks-up-the-pod"), &cases(1, 12)));
}

#[test]
fn only_a_pod_with_no_token_has_no_volumes() {
    let flawed = small_webhook("assumes-volumes");
    let finding = first_finding(PODS, &flawed, "valid-reply", "/spec/volumes is absent");
    assert!(finding.steps[0].contains("automountServiceAccountToken = false"), "{finding}");
    assert_replays(&finding, &flawed, &small_webhook("none"));
}

#[test]
fn a_patch_that_changes_the_namespace_is_a_finding() {
    first_finding(PODS, &small_webhook("moves-the-pod"), "valid-reply", "metadata.namespace");
}

#[test]
fn a_307_is_followed() {
    assert_holds(&search(PODS, &small_webhook("redirects"), &cases(1, 40)));
}

#[test]
fn a_v1_response_is_a_finding_only_where_the_server_sends_v1beta1() {
    let subject = small_webhook("answers-in-v1");
    assert_holds(&search(PODS, &subject, &cases(1, 40)));
    let old_first = PODS.replace("[v1, v1beta1]", "[v1beta1, v1]");
    first_finding(&old_first, &subject, "valid-reply", "must be \"admission.k8s.io/v1beta1");
}

#[test]
fn a_conversion_must_survive_an_object_that_apply_has_pruned() {
    let yaml = WIDGETS.replace(
        "          properties:\n            spec:",
        "          required: [spec]\n          properties:\n            spec:",
    );
    let flawed = small_webhook("needs-spec");
    let finding = first_finding(&yaml, &flawed, "no-crash", "spec is nil");
    assert!(finding.steps[0].ends_with("with spec pruned by server-side apply"), "{finding}");
    assert_replays(&finding, &flawed, &small_webhook("none"));
}

fn injecting_if(expression: &str) -> String {
    let conditions = format!("matchConditions: [{{name: a, expression: \"{expression}\"}}]");
    PODS.replace(
        "sideEffects: NoneOnDryRun\n",
        &format!("sideEffects: NoneOnDryRun\n    {conditions}\n"),
    )
}

#[test]
fn an_error_in_a_match_condition_keeps_the_request_from_every_webhook() {
    // The guard relies on the injector, and so panics if a Pod gets past that one.
    let yaml = injecting_if("object.metadata.annotations.size() >= 0");
    let explored = search(&yaml, &small_webhook("none"), &cases(1, 300));
    assert_holds(&explored);
    assert!(explored.notes.join("\n").contains("refuses some requests before /mutate"));
}

#[test]
fn a_webhook_that_exempts_privileged_users_is_reached() {
    let yaml = injecting_if("!authorizer.group('').resource('pods').check('bypass').allowed()");
    first_finding(&yaml, &small_webhook("nil-map"), "no-crash", "nil map");
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn with_a_real_cluster_the_real_server_decides_whether_a_sample_is_valid() {
    // The model does not know that an autoscaler's target needs a name.
    let yaml = format!(
        "{}---\n{{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {{name: a}}, spec: {{maxReplicas: 1, scaleTargetRef: {{kind: Deployment, name: ''}}}}}}",
        PODS.replace(
            "[\"\"], apiVersions: [v1], resources: [pods], operations: [CREATE, U",
            "['*'], apiVersions: ['*'], resources: ['*'], operations: [CREATE, U"
        )
    );
    let load = |is_real| {
        Manifests::for_cluster(Bundle::sort(read_str("in.yaml", &yaml).unwrap()).unwrap(), is_real)
    };
    assert!(load(false).is_ok());
    let refusal = load(true).unwrap_err().to_string();
    assert!(
        refusal.starts_with("in.yaml:38: ") && refusal.contains("scaleTargetRef.name"),
        "{refusal}"
    );
}

fn logging_to(log: &Path) -> Setup {
    let mut setup = small_webhook("none");
    setup.launch.env.push(("REQUEST_LOG".into(), log.to_str().unwrap().into()));
    setup
}

/// Without the values that each server makes up.
fn forget_made_up(field: &str, value: &mut Value) {
    match value {
        Value::Object(map) => map.iter_mut().for_each(|(field, it)| forget_made_up(field, it)),
        Value::Array(items) => items.iter_mut().for_each(|item| forget_made_up(field, item)),
        Value::String(text) if text.starts_with(TOKEN_VOLUME_PREFIX) => *text = "token".into(),
        _ if ["uid", "resourceVersion", "creationTimestamp", "time"].contains(&field) => {
            *value = "made up".into()
        }
        _ => {}
    }
}

/// The first request that `path` got for `operation`: its line, its headers and its review.
fn first_request(log: &Path, path: &str, operation: &str) -> Option<Value> {
    let lines = std::fs::read_to_string(log).unwrap_or_default();
    let mut requests = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut request = requests.find(|it| {
        let asked = &it["body"]["request"];
        it["head"][0].as_str().unwrap().contains(path)
            && asked["operation"] == operation
            && asked["dryRun"] == false
    })?;
    let lines =
        request["head"].as_array().unwrap().iter().map(|it| it.as_str().unwrap().to_lowercase());
    let mut lines: Vec<_> =
        lines.filter(|it| !it.starts_with("host:") && !it.starts_with("content-length:")).collect();
    lines.sort();
    request["head"] = lines.into();
    forget_made_up("", &mut request);
    Some(request)
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn the_command_sends_the_url_headers_and_review_that_a_real_server_sends() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, theirs] = ["ours", "theirs"].map(|name| folder.path().join(name));
    // With the tolerations and priority that admission would add, so that one manager owns them on both.
    let yaml = PODS.replace("    namespaceSelector: {matchLabels: {injection: enabled}}\n", "")
        + "  priority: 0\n  preemptionPolicy: PreemptLowerPriority\n  tolerations: [{operator: Exists}]\n";
    search(&yaml, &logging_to(&ours), &cases(1, 8));

    let mut subject = Program::prepare(&logging_to(&theirs).launch, &Endpoints::default()).unwrap();
    subject.start().unwrap();
    let plane = ControlPlane::start().unwrap();
    let mut client = plane.client();
    let mut send = |method: &str, path: &str, body: &Value| {
        client.send(&Call::new(method, path, body)).unwrap().status().is_success()
    };
    let mut documents: Vec<Value> =
        read_str("in", &yaml).unwrap().into_iter().map(|it| it.value).collect();
    let pod = documents.pop().unwrap();
    for mut configuration in documents {
        let client = &mut configuration["webhooks"][0]["clientConfig"];
        let url = format!(
            "https://127.0.0.1:{}{}",
            subject.port(),
            client["service"]["path"].as_str().unwrap()
        );
        *client = json!({ "url": url, "caBundle": BASE64_STANDARD.encode(subject.certificates().ca_pem()) });
        let plural = configuration["kind"].as_str().unwrap().to_lowercase() + "s";
        assert!(send(
            "POST",
            &format!("/apis/admissionregistration.k8s.io/v1/{plural}"),
            &configuration
        ));
    }
    let (pods, began) = ("/api/v1/namespaces/default/pods", Instant::now());
    let has_both = |log: String| log.contains("/mutate") && log.contains("/validate");
    while !(send("POST", &format!("{pods}?dryRun=All"), &pod)
        && std::fs::read_to_string(&theirs).is_ok_and(has_both))
    {
        assert!(began.elapsed() < Duration::from_secs(60), "the webhooks are never called");
        std::thread::sleep(Duration::from_millis(25));
    }
    let path = format!("{pods}/web");
    assert!(send("POST", pods, &pod) && send("PATCH", &path, &json!({})));
    assert!(!send("DELETE", &path, &Value::Null), "the Pod is protected");

    for (path, operation) in [
        ("/mutate", "CREATE"),
        ("/validate", "CREATE"),
        ("/validate", "UPDATE"),
        ("/validate", "DELETE"),
    ] {
        let [ours, theirs] =
            [&ours, &theirs].map(|log| first_request(log, path, operation).unwrap());
        assert_eq!(json!(json_patch::diff(&ours, &theirs)), json!([]), "{operation} {path}");
    }
}
