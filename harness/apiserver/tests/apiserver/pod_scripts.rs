//! What `pods/exec` and `pods/log` answer, and what they refuse.

use std::path::PathBuf;

use crashloop_apiserver::{Answer, Api, ApiServer, Call, Cluster, PodScripts, with_pod_scripts};
use crashloop_apiserver::{Loopback, store_directly};
use crashloop_core::Notes;
use crashloop_program::{UpstreamError, Upstreams};
use futures::FutureExt;
use serde_json::{Value, json};

use crate::support::{Server, control_plane, model, text, unique_name, yaml};

const PODS: &str = "/api/v1/namespaces/default/pods";

/// Reads each text as the file of the `--upstream` with that name.
pub fn scripts(texts: &[(&str, &str)]) -> Result<PodScripts, UpstreamError> {
    let folder = tempfile::tempdir().unwrap();
    let write = |(number, (name, text)): (usize, &(&str, &str))| {
        let file = folder.path().join(format!("{number}.yaml"));
        std::fs::write(&file, text).unwrap();
        ((*name).to_owned(), file)
    };
    PodScripts::take_from(&mut texts.iter().enumerate().map(write).collect())
}

/// `web` and `pair` run, `starting` has yet to, and `crashing` no longer does.
pub fn add_pods(server: &mut ApiServer) {
    let main = json!({"name": "main", "image": "one"});
    for name in ["web", "pair", "starting", "crashing"] {
        let mut containers = vec![main.clone()];
        containers.extend((name == "pair").then(|| json!({"name": "side", "image": "two"})));
        let (metadata, spec) = (json!({"name": name}), json!({"containers": containers}));
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        let key = server.create(&pod).unwrap().key().clone();
        let mut pod = server.get(&key).unwrap().to_value();
        let status = &mut pod["status"]["containerStatuses"][0];
        match name {
            "starting" => status["state"] = yaml("waiting: {reason: ContainerCreating}"),
            "crashing" => {
                status["state"] = yaml("waiting: {reason: CrashLoopBackOff}");
                status["lastState"] = yaml("terminated: {exitCode: 1}");
            }
            _ => {}
        }
        store_directly(server, &key, pod);
    }
}

fn serve(scripts: &PodScripts) -> impl Fn(&str) -> (u16, String) + use<> {
    let cluster = Cluster::new(model());
    cluster.with(add_pods);
    let api = with_pod_scripts(cluster, scripts);
    move |rest| {
        let call = Call::new("GET", &format!("{PODS}/{rest}"), &Value::Null)
            .with_header("upgrade", "SPDY/3.1")
            .with_header("x-stream-protocol-version", "v4.channel.k8s.io");
        let Some(Answer::Done(reply)) = api.send(call).now_or_never() else { panic!("no reply") };
        let status = serde_json::from_slice::<Value>(reply.body()).unwrap_or_default();
        let body = String::from_utf8_lossy(reply.body());
        (reply.status().as_u16(), status["message"].as_str().unwrap_or(&body).to_owned())
    }
}

#[test]
fn routes_match_on_the_pod_the_container_and_the_command() {
    let log = "
- {path: '/*', body: any}
- {path: '?container=side', body: {stdout: 'out ', stderr: err}}
- {path: '/api/v1/namespaces/default/pods/web/log?container=main', body: {role: [1, on]}}
- {path: '/crashing?previous=true', status: 503, body: no kubelet}";
    let exec = "
- {path: '?command=ls', status: 501, body: word}
- {method: POST, path: '/web?command=ls -l /&container=main', status: 502, body: line}";
    let get = serve(&scripts(&[("pods/log", log), ("pods/exec", exec)]).unwrap());
    for (rest, code, body) in [
        ("pair/log?container=main", 200, "any"),
        ("pair/log?container=side", 200, "out err"),
        ("web/log", 200, r#"{"role":[1,"on"]}"#),
        ("crashing/log", 200, "any"),
        ("crashing/log?previous=true", 503, "no kubelet"),
        ("web/exec?stdout=1&command=ls&command=-a", 501, "word"),
        ("web/exec?stdout=1&command=ls&command=-l&command=%2F", 502, "line"),
        ("web/exec?stdout=1&command=pwd", 101, ""),
    ] {
        assert_eq!(get(rest), (code, body.to_owned()), "{rest}");
    }
}

#[test]
fn a_log_is_cut_and_stamped_as_asked() {
    let get =
        serve(&scripts(&[("pods/log", "\u{feff}# a log\r\n|\r\n  one\r\n  two\r\n")]).unwrap());
    assert_eq!(get("web/log").1, "one\ntwo\n");
    assert_eq!(get("web/log?tailLines=1&limitBytes=2").1, "tw");
    assert_eq!(
        get("web/log?tailLines=1&timestamps=true").1,
        "2026-01-01T00:00:00.000000000Z two\n"
    );
}

#[test]
fn a_container_that_is_not_running_is_refused_as_by_a_kubelet() {
    let get = serve(&PodScripts::default());
    for (rest, code, words) in [
        ("starting/exec?stdout=1&command=ls", 500, r#"container not found ("main")"#),
        ("crashing/exec?stdout=1&command=ls", 500, r#"container not found ("main")"#),
        ("web/exec?command=ls", 400, "at least 1 of stdin, stdout, stderr"),
        ("starting/log", 400, "is waiting to start: ContainerCreating"),
        ("web/log?previous=true", 400, "previous terminated container"),
    ] {
        let found = get(rest);
        assert!(found.0 == code && found.1.contains(words), "{rest}: {found:?}");
    }
}

#[test]
fn the_note_names_only_what_had_no_script() {
    let (scripts, notes) =
        (scripts(&[("pods/exec", "- {path: '?command=ls', body: a}")]).unwrap(), Notes::default());
    let get = serve(&scripts);
    get("web/exec?stdout=1&command=ls");
    get("absent/exec?stdout=1&command=refused");
    scripts.note(&notes);
    assert_eq!(notes.all(), [""; 0]);
    get("web/exec?stdout=1&command=rm&command=a%0Ab");
    assert_eq!(get("pair/log?container=side"), (200, String::new()));
    scripts.note(&notes);
    let named =
        Vec::from_iter(notes.all().iter().map(|it| it.split_once(": ").unwrap().1.to_owned()));
    assert_eq!(named, [r"`rm a\nb`", "`side`"]);
}

#[test]
fn a_bad_script_is_refused_with_its_line() {
    for (route, cause) in [
        ("{path: /a, body: {stdout: a, exit_code: 1}}", "unknown field `exit_code`"),
        ("{path: /a, body: {exitCode: 256}}", "exitCode must be from 0 to 255"),
        ("{path: /a/main, body: a}", "a route's path must be /POD"),
        ("{path: /api/v1/namespaces/a/pods/b/log, body: a}", "a route's path must be /POD"),
    ] {
        let error = scripts(&[("pods/exec", &format!("- {{path: /b, body: b}}\n- {route}"))]);
        let error = error.unwrap_err().to_string();
        assert!(error.contains(&format!("0.yaml:2: {cause}")), "{error}");
    }
    let twice = scripts(&[("pods/log", "a"), ("pods/log", "b")]);
    assert!(matches!(twice, Err(UpstreamError::Twice(_))));
}

#[test]
fn a_script_never_becomes_a_mock_server() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "a").unwrap();
    let mut given =
        ["pods/log", "hook"].map(|it| (it.to_owned(), PathBuf::from(file.path()))).to_vec();
    let refusal = Upstreams::serve(&given, &Default::default());
    assert!(matches!(refusal, Err(UpstreamError::NoPods(_))));
    PodScripts::take_from(&mut given).unwrap();
    assert_eq!(given, [("hook".to_owned(), file.path().into())]);
}

/// None of these Pods is on a node, so the real server has no kubelet to dial.
#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn what_the_api_server_itself_refuses_is_refused_alike() {
    let (mut real, namespace) = (Server::real(), unique_name());
    real.create_namespace(&namespace);
    let pods = format!("/api/v1/namespaces/{namespace}/pods");
    let spec = "{initContainers: [{name: c, image: c}], containers: [{name: a, image: a}, {name: b, image: b}]}";
    real.call("POST", &pods, &json!({"metadata": {"name": "p"}, "spec": yaml(spec)})).ok();
    let front =
        Loopback::serve(with_pod_scripts(control_plane().api(), &PodScripts::default())).unwrap();
    let mut scripted = Server::Remote(Box::new(front.client()));
    for (method, rest) in [
        ("GET", "absent/log"),
        ("GET", "p/log"),
        ("GET", "p/log?container=c"),
        ("GET", "p/log?container=d"),
        ("GET", "p/log?container=a&tailLines=-1"),
        ("GET", "p/log?container=a&limitBytes=0"),
        ("POST", "p/log?container=a"),
        ("POST", "absent/exec?stdout=1&command=ls"),
        ("POST", "p/exec?stdout=1&command=ls"),
        ("POST", "p/exec?stdout=1&command=ls&container=d"),
        ("GET", "p/exec?stdout=1&command=ls&container=a"),
    ] {
        let [wanted, found] = [&mut real, &mut scripted].map(|server| {
            let answer = server.call(method, &format!("{pods}/{rest}"), &Value::Null);
            (answer.code, text(&answer.body["message"]).to_owned())
        });
        assert_eq!(found, wanted, "{method} {rest}");
    }
}
