//! How soon each cluster is ready, how soon each incident is found, and the rates of a search.
//! Needs Go, kube-apiserver and etcd.

#[allow(dead_code)]
#[path = "../tests/controller/support.rs"]
mod support;

use std::time::{Duration, Instant};

use crashloop_apiserver::{ApiServer, Call, Cluster, ControlPlane, Loopback, Remote};
use crashloop_controller::Setup;
use crashloop_core::Search;
use crashloop_program::Mode;
use serde_json::Value;

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const INCIDENTS: [(&str, &str); 2] = [("empty-annotations", "broker"), ("missing-status", "hook")];

/// With the sandbox and the clock that the command line has by default.
fn incident(name: &str, upstream: &str, is_fixed: bool) -> Setup {
    let mut setup = support::incident(name, upstream, is_fixed);
    (setup.launch.sandbox, setup.launch.clock) = (Mode::Auto, Mode::Auto);
    setup
}

/// Installs a CRD, and waits until its kind can be listed.
fn serve_boards(mut client: Remote) {
    let crd =
        crashloop_manifest::read_path(support::path("tests/operators/manager/crd.yaml")).unwrap();
    let install =
        Call::new("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd[0].value);
    assert_eq!(client.send(&install).unwrap().status(), 201);
    let list = Call::new("GET", "/apis/boards.example/v1/boards", &Value::Null);
    while client.send(&list).unwrap().status() != 200 {
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn readiness() {
    let began = Instant::now();
    let loopback = Loopback::serve(Cluster::new(ApiServer::new())).unwrap();
    serve_boards(loopback.client());
    let (embedded, began) = (began.elapsed(), Instant::now());
    let plane = ControlPlane::start().unwrap();
    serve_boards(plane.client());
    let real = began.elapsed();
    let ratio = real.div_duration_f64(embedded);
    println!("ready with a CRD: embedded {embedded:.1?}, real {real:.1?}, {ratio:.0} times sooner");
}

fn main() {
    readiness();
    for (name, upstream) in INCIDENTS {
        for (cluster, is_real) in [("embedded", false), ("real", true)] {
            let mut setup = incident(name, upstream, false);
            setup.is_real = is_real;
            let (search, began) = (support::for_one_finding(1), Instant::now());
            support::first_finding(&setup, &search);
            let found = Duration::from_secs_f64(support::figure(&search, "first violation after"));
            println!(
                "{name}, {cluster}: found after {found:.1?}, shrunk after {:.1?}",
                began.elapsed()
            );
        }
    }
    for (name, upstream) in INCIDENTS {
        let setup = incident(name, upstream, true);
        for (jobs, seconds) in [(1, 60), (setup.jobs_default(), 30)] {
            let mut search = Search::new(1);
            search.time_max = Some(Duration::from_secs(seconds));
            let outcome = support::try_run(&setup, &search, jobs).unwrap();
            let [fault_rate, mutation_rate, faults, mutated] = [
                "rate of fault plans",
                "rate of mutated objects",
                "fault plans",
                "mutated objects",
            ]
            .map(|name| support::figure(&search, name));
            println!(
                "{name}, fixed, --jobs {jobs}: {}; {fault_rate} fault plans and {mutation_rate} mutated objects a minute, of {faults} and {mutated}",
                outcome.verdict(),
            );
        }
    }
}
