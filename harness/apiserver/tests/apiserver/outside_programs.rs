//! What is noted about the requests of a webhook or an agent.

use crashloop_apiserver::{Answer, Api, ApiServer, Call, Cluster, is_side_effect, noting_failures};
use crashloop_program::{Failure, FailureLog};
use futures::StreamExt;
use serde_json::{Value, json};
use std::time::Instant;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

#[tokio::test]
async fn an_error_is_noted_whether_it_comes_as_a_response_or_inside_a_watch() {
    let mut server = ApiServer::new();
    let [compacted, kept, _] = ["a", "b", "c"].map(|name| {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        server.create(&map).unwrap();
        server.revision()
    });
    server.compact(kept);
    let cluster = Cluster::new(server);
    for (path, expected) in [
        (format!("{MAPS}/a"), vec![]),
        (format!("{MAPS}/absent"), vec![Failure::Status(404)]),
        (format!("{MAPS}?watch=true&resourceVersion={kept}"), vec![]),
        (format!("{MAPS}?watch=true&resourceVersion={compacted}"), vec![Failure::Status(410)]),
    ] {
        let failures = FailureLog::default();
        let answer = cluster.send(Call::new("GET", &path, &Value::Null)).await;
        if let Answer::Watch(mut events) = noting_failures(answer, failures.clone()) {
            events.next().await.unwrap();
        }
        assert_eq!(failures.just_before(Instant::now()), expected, "{path}");
    }
}

#[test]
fn a_write_is_a_side_effect_unless_it_stores_nothing_or_is_routine() {
    for (method, path, expected) in [
        ("POST", MAPS, true),
        ("POST", "/apis/example.com/v1/namespaces/default/codereviews", true),
        ("GET", MAPS, false),
        ("POST", &format!("{MAPS}?dryRun=All"), false),
        ("POST", "/api/v1/namespaces/default/events", false),
        ("POST", "/apis/authentication.k8s.io/v1/tokenreviews", false),
        ("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", false),
    ] {
        assert_eq!(is_side_effect(&Call::new(method, path, &Value::Null)), expected, "{path}");
    }
}
