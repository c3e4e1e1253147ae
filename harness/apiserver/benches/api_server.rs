//! What a request costs in the model at three sizes, and on a real control plane if one is installed.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crashloop_apiserver::{ApiServer, Call, ControlPlane, Loopback, Remote, Reply};
use serde_json::{Value, json};

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WIDGETS: &str = "/apis/test.example/v1/namespaces/default/widgets";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const STAGES: [&str; 6] = ["create", "get", "patch", "status", "apply", "delete"];
const BULK: [&str; 4] = ["pages", "watch", "owner", "namespace"];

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

/// Microseconds an object for the work that touches all of them at once.
fn in_bulk(objects: usize) -> [f64; 4] {
    let mut server = ApiServer::new();
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bulk"}});
    server.create(&namespace).unwrap();
    let map = |name: String, owners: Value| {
        let metadata = json!({"name": name, "namespace": "bulk", "ownerReferences": owners});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    };
    let owner = server.create(&map("owner".into(), Value::Null)).unwrap();
    let reference = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner.uid(),
        "blockOwnerDeletion": true,
    });
    for index in 1..objects {
        server.create(&map(format!("m{index}"), json!([reference]))).unwrap();
    }
    BULK.map(|work| {
        let time = |_| {
            let (mut server, started) = (server.clone(), Instant::now());
            assert_eq!(touch_all(&mut server, work, objects), objects);
            started.elapsed()
        };
        micros_each((0..5).map(time).min().unwrap(), objects)
    })
}

/// How many of the `objects` it read or deleted.
fn touch_all(server: &mut ApiServer, work: &str, objects: usize) -> usize {
    let maps = "/api/v1/namespaces/bulk/configmaps";
    let (method, path) = match work {
        "pages" => ("GET", format!("{maps}?limit=500")),
        "watch" => ("GET", format!("{maps}?watch=1")),
        "owner" => ("DELETE", format!("{maps}/owner?propagationPolicy=Foreground")),
        _ => ("DELETE", "/api/v1/namespaces/bulk".into()),
    };
    let (mut next, mut count) = (path.clone(), 0);
    loop {
        let page: Value = match server.handle(&Call::new(method, &next, &Value::Null)) {
            _ if method == "DELETE" => return objects - server.list("configmaps", "").count(),
            Reply::Done(page) => serde_json::from_slice(page.body()).unwrap(),
            Reply::Watch(mut watch) => {
                let line = || server.next_event(&mut watch).map(|it| black_box(it.to_line()));
                return std::iter::from_fn(line).count();
            }
        };
        count += page["items"].as_array().unwrap().len();
        let Some(token) = page["metadata"]["continue"].as_str() else { return count };
        next = format!("{path}&continue={token}");
    }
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
    let loopback = Loopback::serve(crashloop_apiserver::Cluster::new(ApiServer::new())).unwrap();
    loopback.client().send(&Call::new("GET", "/readyz", &Value::Null)).unwrap();
    let ready = started.elapsed();

    let heads = STAGES.iter().chain(&BULK).map(|head| format!("{head:>10}"));
    println!("µs an object{}", String::from_iter(heads));
    let rows = [100, 1_000, 10_000].map(|objects| {
        let times = [&in_process(objects)[..], &in_bulk(objects)].concat();
        println!("{objects:12}{}", String::from_iter(times.iter().map(|it| format!("{it:10.1}"))));
        times
    });
    let growth = rows[2].iter().sum::<f64>() / rows[0].iter().sum::<f64>();
    println!("an object among 10,000 costs {growth:.2} times one among 100");

    let in_process = rows[0][..STAGES.len()].iter().sum::<f64>() / STAGES.len() as f64;
    let served = over_https(loopback.client());
    println!("model: ready in {ready:.1?}; {in_process:.0} µs a request, {served:.0} over HTTPS");
    let started = Instant::now();
    match ControlPlane::start() {
        Ok(plane) => {
            let (real_ready, real) = (started.elapsed(), over_https(plane.client()));
            println!("real control plane: ready in {real_ready:.1?}; {real:.0} µs a request");
            println!(
                "the model is ready {:.0} times sooner, and {:.0} times as fast, {:.0} over HTTPS",
                real_ready.div_duration_f64(ready),
                real / in_process,
                real / served
            );
        }
        Err(error) => println!("real control plane: not measured: {error}"),
    }
}
