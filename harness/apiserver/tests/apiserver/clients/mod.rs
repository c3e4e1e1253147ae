//! Real clients, as they come, against the model on loopback.

mod kube_rs;
mod kubectl;
mod pods;

use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use crashloop_apiserver::{Api, Call, Cluster, Key, Loopback, PodScripts, with_pod_scripts};
use crashloop_program::{Endpoints, Launch, Program};

use crate::support::{PATIENCE, eventually, model, yaml};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/clients");

struct Stage {
    cluster: Cluster,
    calls: Arc<Mutex<Vec<Call>>>,
    loopback: Loopback,
}

impl Stage {
    fn new() -> Self {
        Self::with_scripts(&PodScripts::default())
    }

    fn with_scripts(scripts: &PodScripts) -> Self {
        let cluster = Cluster::new(model()).with_clock(|| jiff::Timestamp::now().as_second());
        let calls = Arc::new(Mutex::new(Vec::new()));
        let (inner, record) = (with_pod_scripts(cluster.clone(), scripts), calls.clone());
        let recording = move |call: Call| {
            record.lock().unwrap().push(call.clone());
            inner.send(call)
        };
        Self { cluster, calls, loopback: Loopback::serve(recording).unwrap() }
    }

    fn start<'a>(&self, command: impl IntoIterator<Item = &'a str>) -> Program {
        let mut launch = Launch::new(command);
        launch.env.push(("KUBECACHEDIR".into(), "{cert_dir}".into()));
        let endpoints = Endpoints { api: Some(self.loopback.access()), ..Endpoints::default() };
        let mut program = Program::prepare(&launch, &endpoints).unwrap();
        program.start().unwrap();
        program
    }

    /// Whether it succeeded, and what it printed.
    fn run<'a>(&self, command: impl IntoIterator<Item = &'a str>) -> (bool, String) {
        let mut program = self.start(command);
        let exit = program.wait(PATIENCE * 2);
        (exit.is_some_and(|exit| exit.is_success()), program.tail(200))
    }

    fn saw(&self, is_wanted: impl Fn(&Call) -> bool) -> bool {
        self.calls.lock().unwrap().iter().any(is_wanted)
    }

    #[track_caller]
    fn assert_all_was_modelled(&self) {
        let unmodelled = self.cluster.with(|server| server.unmodelled().clone());
        assert!(unmodelled.is_empty(), "{unmodelled:?}");
    }
}

fn go_clients() -> &'static str {
    static BINARY: LazyLock<&str> = LazyLock::new(|| {
        let binary = concat!(env!("CARGO_TARGET_TMPDIR"), "/go-clients");
        let build = Command::new("go")
            .args(["build", "-o", binary])
            .current_dir(format!("{SOURCES}/go"))
            .status();
        assert!(build.expect("go is installed").success());
        binary
    });
    &BINARY
}

#[test]
#[ignore = "needs Go"]
fn controller_runtime_works_with_protobuf_leader_election_and_streaming_lists() {
    let stage = Stage::new();
    let (succeeded, output) = stage.run([go_clients()]);
    assert!(succeeded && output.ends_with("all done"), "{output}");
    assert!(stage.saw(|call| call.resource == "deployments" && call.body().starts_with(b"k8s\0")));
    assert!(stage.saw(|call| call.resource == "leases" && call.is_write()));
    assert!(stage.saw(|call| call.query("sendInitialEvents") == Some("true")));
    let is_plain_list =
        |call: &Call| call.verb == crashloop_apiserver::Verb::List && call.resource != "events";
    assert!(!stage.saw(is_plain_list), "an informer gave up on its streaming list");
    stage.assert_all_was_modelled();
}

#[test]
#[ignore = "needs Python and tests/clients/python/requirements.txt"]
fn the_python_client_reads_every_reply() {
    let stage = Stage::new();
    let (succeeded, output) = stage.run(["python3", &format!("{SOURCES}/python/use_client.py")]);
    assert!(succeeded && output.ends_with("all done"), "{output}");
    stage.assert_all_was_modelled();
}

#[test]
#[ignore = "needs Python and tests/clients/python/requirements.txt"]
fn a_kopf_operator_handles_creation_and_deletion() {
    let stage = Stage::new();
    let script = format!("{SOURCES}/python/widget_operator.py");
    let operator = stage.start(["python3", "-m", "kopf", "run", "--all-namespaces", &script]);
    let widget = yaml("{apiVersion: test.example/v1, kind: Widget, metadata: {name: a}}");
    stage.cluster.with(|server| server.create(&widget)).unwrap();

    let key = Key::new("widgets.test.example", "default", "a");
    let stored = || stage.cluster.with(|server| server.get(&key).cloned());
    eventually("a status", || stored().unwrap()["status"]["phase"] == "Ready");
    stage.cluster.with(|server| server.delete(&key)).unwrap();
    eventually("the deletion", || stored().is_none() && operator.tail(200).contains("cleaned up"));
    assert!(!operator.tail(200).contains("ERROR"), "{}", operator.tail(200));
    stage.assert_all_was_modelled();
}

#[test]
#[ignore = "needs Go"]
fn client_go_evicts_binds_gets_tokens_and_reads_openapi() {
    let stage = Stage::new();
    let (succeeded, output) = stage.run([go_clients(), "subresources"]);
    assert!(succeeded && output.ends_with("all done"), "{output}");
    for name in ["binding", "eviction", "token"] {
        assert!(
            stage.saw(|it| it.subresource == name && it.body().starts_with(b"k8s\0")),
            "{name}"
        );
    }
    stage.assert_all_was_modelled();
}
