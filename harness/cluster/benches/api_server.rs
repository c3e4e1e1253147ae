//! What a request costs in the model at three sizes, and on a real control plane if one is installed.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crashloop_cluster::{ApiServer, Call, ControlPlane, Loopback, Remote, Reply};
use serde_json::{Value, json};

const WIDGETS: &str = "/apis/test.example/v1/namespaces/default/widgets";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const STAGES: [&str; 6] = ["create", "get", "patch", "status", "apply", "delete"];

fn definition() -> Call {
    let text = include_str!("../tests/fixtures/definitions.yaml");
    let mut widgets = crashloop_manifest::read_str("definitions", text).unwrap().remove(0).value;
    // Most definitions have no CEL rule, and one would be most of what is measured.
    for version in widgets["spec"]["versions"].as_array_mut().unwrap() {
        version["schema"]["openAPIV3Schema"]["properties"]["spec"]["x-kubernetes-validations"]
            .take();
    }
    Call::new("POST", DEFINITIONS, &widgets)
}

/// For each stage of an object's life, one call for each object.
fn workload(objects: usize) -> [Vec<Call>; 6] {
    let call = |stage, index| {
        let (name, path) = (format!("w{index}"), format!("{WIDGETS}/w{index}"));
        let widget = |spec| json!({"apiVersion": "test.example/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec});
        match stage {
            "create" => {
                Call::new("POST", WIDGETS, &widget(json!({"colour": "red", "args": ["a"]})))
            }
            "get" => Call::new("GET", &path, &Value::Null),
            "patch" => Call::new("PATCH", &path, &json!({"metadata": {"labels": {"a": "b"}}})),
            "status" => Call::new(
                "PATCH",
                &format!("{path}/status"),
                &json!({"status": {"phase": "Ready"}}),
            ),
            "apply" => {
                Call::new("PATCH", &format!("{path}?fieldManager=a"), &widget(json!({"note": "a"})))
                    .with_header("content-type", "application/apply-patch+yaml")
            }
            _ => Call::new("DELETE", &path, &Value::Null),
        }
    };
    STAGES.map(|stage| (0..objects).map(|index| call(stage, index)).collect())
}

fn micros_each(time: Duration, count: usize) -> f64 {
    time.as_secs_f64() * 1e6 / count as f64
}

/// Microseconds a request at each stage, with one watch reading every event.
fn in_process(objects: usize) -> [f64; 6] {
    let mut server = ApiServer::new();
    server.handle(&definition());
    let Reply::Watch(mut watch) =
        server.handle(&Call::new("GET", &format!("{WIDGETS}?watch=1"), &Value::Null))
    else {
        panic!("the definition was refused");
    };
    workload(objects).map(|calls| {
        // The median batch, so that time given to other processes is left out.
        let mut batches = Vec::new();
        for batch in calls.chunks(10) {
            let started = Instant::now();
            for call in batch {
                assert!(
                    matches!(server.handle(call), Reply::Done(reply) if reply.status().is_success())
                );
                black_box(server.next_event(&mut watch).map(|event| event.to_line()));
            }
            batches.push(started.elapsed());
        }
        batches.sort();
        micros_each(batches[batches.len() / 2], 10)
    })
}

fn over_https(mut remote: Remote) -> f64 {
    remote.send(&definition()).unwrap();
    let rehearsal = Call::new(
        "POST",
        &format!("{WIDGETS}?dryRun=All"),
        &serde_json::from_slice(workload(1)[0][0].body()).unwrap(),
    );
    while !remote.send(&rehearsal).unwrap().status().is_success() {
        std::thread::sleep(Duration::from_millis(50));
    }
    let (calls, started) = (workload(100).concat(), Instant::now());
    for call in &calls {
        assert!(remote.send(call).unwrap().status().is_success());
    }
    micros_each(started.elapsed(), calls.len())
}

fn main() {
    let started = Instant::now();
    let loopback = Loopback::serve(crashloop_cluster::Cluster::new(ApiServer::new())).unwrap();
    loopback.client().send(&Call::new("GET", "/readyz", &Value::Null)).unwrap();
    let ready = started.elapsed();

    println!("µs a request {}    mean", STAGES.map(|stage| format!("{stage:>7}")).join(" "));
    for objects in [100, 1_000, 10_000] {
        let times = in_process(objects);
        let columns = times.map(|time| format!("{time:7.1}")).join(" ");
        println!("{objects:12} {columns} {:7.1}", times.iter().sum::<f64>() / times.len() as f64);
    }
    println!(
        "model on loopback: ready in {ready:.1?}, {:.0} µs a request",
        over_https(loopback.client())
    );
    let started = Instant::now();
    match ControlPlane::start() {
        Ok(plane) => {
            let ready = started.elapsed();
            println!(
                "real control plane: ready in {ready:.1?}, {:.0} µs a request",
                over_https(plane.client())
            );
        }
        Err(error) => println!("real control plane: not measured: {error}"),
    }
}
