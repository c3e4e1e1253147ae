//! `pods/exec` and `pods/log`, through each client.

use std::time::{Duration, Instant};

use crashloop_apiserver::{ApiService, Cluster, Key, Loopback, PodScripts, with_pod_scripts};
use crashloop_core::Notes;
use crashloop_program::{Endpoints, Environment, Launch, Look, Mode, Program};
use futures::{AsyncReadExt as _, FutureExt};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{AttachParams, LogParams};
use kube::{Api, Client};
use tokio::io::AsyncReadExt;

use super::{SOURCES, Stage, go_clients};
use crate::pod_scripts::{add_pods, scripts};
use crate::support::{PATIENCE, model};

fn scripted() -> PodScripts {
    let exec = format!(
        r#"
- {{path: '/web?command=cat /etc/role', body: "primary\n"}}
- {{path: '/*?command=check', body: {{stdout: out, stderr: err, exitCode: 3}}}}
- {{path: '/*?command=dump', body: {}}}"#,
        "x".repeat(2 << 20)
    );
    scripts(&[("pods/exec", &exec), ("pods/log", "|\n  one\n  two\n")]).unwrap()
}

fn stage() -> Stage {
    let stage = Stage::with_scripts(&scripted());
    stage.cluster.with(add_pods);
    stage
}

fn in_process() -> (Cluster, Api<Pod>) {
    let cluster = Cluster::new(model());
    cluster.with(add_pods);
    let service = ApiService::new(with_pod_scripts(cluster.clone(), &scripted()));
    (cluster, Api::default_namespaced(Client::new(service, "default")))
}

#[test]
#[ignore = "needs Go"]
fn client_go_runs_commands_with_each_of_its_executors() {
    let stage = stage();
    let (succeeded, output) = stage.run([go_clients(), "exec"]);
    assert!(succeeded && output.ends_with("all done"), "{output}");
    for upgrade in ["SPDY/3.1", "websocket"] {
        assert!(
            stage.saw(|it| it.request().headers().get("upgrade").is_some_and(|it| it == upgrade))
        );
    }
    stage.assert_all_was_modelled();
}

/// A jump in the middle of a command would end the program's one minute.
#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn the_virtual_clock_jumps_after_commands_and_not_during_them() {
    let mut launch = Launch::new([go_clients(), "exec-twice"]);
    launch.clock = Mode::On;
    let environment = Environment::new(&launch, &Notes::default()).unwrap();
    let (cluster, clock) = (Cluster::new(model()), environment.clock.clone());
    cluster.with(add_pods);
    let loopback =
        Loopback::serve_in(&environment, with_pod_scripts(cluster, &scripted())).unwrap();
    let endpoints = Endpoints { environment, api: Some(loopback.access()), ..Endpoints::default() };
    let (mut program, began) = (Program::prepare(&launch, &endpoints).unwrap(), Instant::now());
    program.start().unwrap();
    while program.is_running() && began.elapsed() < PATIENCE {
        match clock.look() {
            Look::Idle(idle) => drop(clock.jump(idle, clock.now() + PATIENCE, Duration::ZERO)),
            Look::Busy | Look::Real(_) => std::thread::sleep(Duration::from_micros(200)),
        }
    }
    assert!(
        program.tail(1) == "all done" && clock.skipped().as_secs() > 20,
        "{}",
        program.tail(20)
    );
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_runs_commands_and_reads_logs() {
    let stage = stage();
    assert_eq!(stage.kubectl("exec -i web -- cat /etc/role"), (true, "primary".to_owned()));
    let (succeeded, output) = stage.kubectl("exec web -- check");
    assert!(!succeeded && output.contains("exit code 3"), "{output}");
    assert_eq!(stage.kubectl("logs web --tail=1"), (true, "two".to_owned()));
    stage.assert_all_was_modelled();
}

#[test]
#[ignore = "needs Python and tests/clients/python/requirements.txt"]
fn the_python_client_runs_commands() {
    let (succeeded, output) = stage().run(["python3", &format!("{SOURCES}/python/use_exec.py")]);
    assert!(succeeded && output.ends_with("all done"), "{output}");
}

#[tokio::test(start_paused = true)]
async fn kube_rs_runs_commands_in_process_and_no_time_passes() {
    let (pods, start) = (in_process().1, tokio::time::Instant::now());
    for (command, stdout, outcome) in [
        (&["cat", "/etc/role"][..], "primary\n".to_owned(), "Success"),
        (&["check"], "out".to_owned(), "Failure"),
        (&["dump"], "x".repeat(2 << 20), "Success"),
        (&["sync"], String::new(), "Success"),
    ] {
        let streams = AttachParams::default().stdin(true);
        let mut process = pods.exec("web", command.to_vec(), &streams).await.unwrap();
        let mut printed = String::new();
        process.stdout().unwrap().read_to_string(&mut printed).await.unwrap();
        let status = process.take_status().unwrap().await.unwrap();
        assert!(printed == stdout && status.status.as_deref() == Some(outcome), "{command:?}");
        process.join().await.unwrap();
    }
    let refusal = pods.exec("absent", ["sync"], &AttachParams::default()).await.err();
    assert!(matches!(refusal, Some(kube::Error::Api(status)) if status.code == 404));
    assert!(start.elapsed().is_zero());
}

#[tokio::test(start_paused = true)]
async fn a_followed_log_stays_open_until_its_container_has_gone() {
    let (cluster, pods) = in_process();
    let follow = LogParams { follow: true, ..LogParams::default() };
    let mut stream = Box::pin(pods.log_stream("web", &follow).await.unwrap());
    let mut log = [0; 8];
    stream.read_exact(&mut log).await.unwrap();
    assert_eq!(&log, b"one\ntwo\n");
    assert!(stream.read(&mut log).now_or_never().is_none());
    cluster.with(|server| server.delete(&Key::new("pods", "default", "web"))).unwrap();
    assert_eq!(stream.read(&mut log).await.unwrap(), 0);
}
