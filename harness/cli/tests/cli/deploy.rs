//! The files under `deploy/`.

use crate::support::{Project, root};
use crashloop_apiserver::{Call, ControlPlane};
use serde_json::Value;

fn read(name: &str) -> Value {
    crashloop_manifest::read_path(root().join("deploy").join(name)).unwrap().remove(0).value
}

/// With no program to test, a command that has accepted its flags says so next.
fn assert_accepted(line: &str) {
    Project::new().line(&line.replace('"', "")).refuses("no command");
}

#[test]
fn every_index_of_the_job_is_a_shard() {
    let job = read("indexed-job.yaml");
    let container = &job["spec"]["template"]["spec"]["containers"][0];
    let words = ["command", "args"].map(|key| container[key].as_array().unwrap().clone()).concat();
    let line = words[1..].iter().map(|it| it.as_str().unwrap()).collect::<Vec<_>>().join(" ");
    let count = job["spec"]["completions"].as_u64().unwrap();
    assert!(line.contains(&format!(")/{count} ")), "{line}");
    for index in 0..count {
        assert_accepted(
            &line.replace("$(JOB_COMPLETION_INDEX)", &index.to_string()).replace("=/", "="),
        );
    }
}

#[test]
fn every_entry_of_the_matrix_is_a_shard() {
    let job = &read("ci-matrix.yaml")["jobs"]["shard"];
    let mut scripts = job["steps"].as_array().unwrap().iter().filter_map(|it| it["run"].as_str());
    let line = scripts.find_map(|script| script.strip_prefix("bin/crashloop ")).unwrap();
    let shards = job["strategy"]["matrix"]["shard"].as_array().unwrap();
    assert!(line.contains(&format!("$SHARD/{}\"", shards.len())), "{line}");
    for shard in shards {
        assert_accepted(
            &line.replace("$SHARD", &shard.to_string()).replace("$GITHUB_RUN_NUMBER", "7"),
        );
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn a_real_server_accepts_the_job_with_no_token_mounted() {
    let (plane, uri) = (ControlPlane::start().unwrap(), "/apis/batch/v1/namespaces/default/jobs");
    let call =
        Call::new("POST", &format!("{uri}?fieldValidation=Strict"), &read("indexed-job.yaml"));
    let reply = plane.client().send(&call).unwrap();
    let stored: Value = serde_json::from_slice(reply.body()).unwrap();
    assert_eq!(reply.status(), 201, "{stored}");
    assert_eq!(stored["spec"]["completionMode"], "Indexed");
    assert_eq!(stored["spec"]["template"]["spec"]["automountServiceAccountToken"], false);
}
