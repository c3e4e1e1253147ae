//! The servers of `--upstream pods:PORT`.

use crate::{PATIENCE, shell};
use crashloop_core::{Cutoff, Notes};
use crashloop_program::{
    Endpoints, Environment, Mode, PodPorts, Role, Supervisor, UpstreamError, Upstreams, pod_port_in,
};
use std::sync::Arc;

const REPLIES: &str = r#"
- {request: 'GET \w+\n', reply: "value\n"}
- {request: 'PING\n', reply: "pong\n"}
- {request: 'GET', reply: "never, since the first of a tie answers\n"}"#;

const CLIENT: &str = r#"
import socket, urllib.request
with socket.create_connection(("127.9.8.7", 6379)) as pod:
    lines = pod.makefile()
    pod.sendall(b"PING\nFLUSH\nGET a\nPI")
    print(lines.readline().strip(), lines.readline().strip())
    pod.sendall(b"NG\n")
    print(lines.readline().strip())
    pod.sendall(b"x" * 65536)
    print("closed", lines.read() == "")
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
print(direct.open("http://127.1.2.3:8080/role").read().decode())
for number in 6379, 7000:
    print(f"dial tcp 127.9.8.7:{number}: connect: connection refused")
"#;

fn read(files: &[(&str, &str)]) -> Result<PodPorts, UpstreamError> {
    let folder = tempfile::tempdir().unwrap();
    let given = files.iter().enumerate().map(|(number, (name, text))| {
        let file = folder.path().join(format!("{number}.yaml"));
        std::fs::write(&file, text).unwrap();
        (name.to_string(), file)
    });
    PodPorts::take_from(&mut given.collect())
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn each_copy_s_pods_answer_in_turn_and_what_matches_nothing_is_named() {
    let routes = "- {path: /role, body: {leader: true}}";
    let pods = read(&[("pods:6379", REPLIES), ("pods:8080", routes)]).unwrap();
    let mut launch = shell(&format!("python3 - <<'END'{CLIENT}END"));
    launch.sandbox = Mode::On;
    let copies = [(); 2].map(|()| {
        let environment = Environment::new(&launch, &Notes::default()).unwrap();
        let upstreams = Arc::new(Upstreams::serve_with_pods(&[], &pods, &environment).unwrap());
        assert!(upstreams.faults().is_empty());
        let endpoints = Endpoints { environment, ..Endpoints::default() };
        Supervisor::new(&launch, Role::Client, endpoints, upstreams, Cutoff::default()).unwrap()
    });
    for mut copy in copies {
        copy.start().unwrap();
        copy.program_mut().wait(PATIENCE).unwrap();
        let output = copy.program().tail(20);
        assert!(output.starts_with("pong value\npong\nclosed True\n{\"leader\":true}"), "{output}");
        let unreached = Vec::from_iter(copy.unreached().keys().map(|it| pod_port_in(it)));
        assert_eq!(unreached, [Some(7000)]);
    }
    let notes = Notes::default();
    pods.note(&notes);
    let said = format!("{notes:?}");
    assert!(said.contains(r"not answered: `FLUSH\\n`, `xxxx"), "{said}");
}

#[test]
fn a_port_of_pods_needs_a_sandbox_and_a_command_with_pods() {
    let pods = read(&[("pods:6379", REPLIES)]).unwrap();
    let refusal = Upstreams::serve_with_pods(&[], &pods, &Environment::default());
    assert!(matches!(refusal, Err(UpstreamError::NoSandbox(6379))));
    let refusal = Upstreams::serve(&[("pods:6379".into(), "a".into())], &Environment::default());
    assert!(matches!(refusal, Err(UpstreamError::NoPods(_))));
}

#[test]
fn a_bad_item_is_refused_with_its_file_line_and_cause() {
    for (item, cause) in [
        ("{request: '(', reply: a}", "its request is not a regular expression: unclosed group"),
        ("{request: 'a*', reply: a}", "its request matches even when nothing has been sent"),
        ("{request: a}", "it needs a reply"),
        ("{reply: a}", "it needs a request"),
        ("{path: /a, body: a}", "unknown field `path`"),
    ] {
        let text = format!("- {{request: a, reply: b}}\n- {item}");
        let error = read(&[("pods:1", &text)]).unwrap_err().to_string();
        assert!(error.contains(&format!("0.yaml:2: item 2: {cause}")), "{error}");
    }
    assert!(matches!(read(&[("pods:0", REPLIES)]), Err(UpstreamError::NoPort(_))));
    let twice = read(&[("pods:1", REPLIES), ("pods:01", REPLIES)]);
    assert!(matches!(twice, Err(UpstreamError::Twice(_))));
}
