//! `crashloop mqtt`, on agents in a few lines of bash and on the real CloudEvents SDK.

use crate::docs;
use crate::support::{Project, Ran, is_full, root};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

const CONNECT: &str = r#"exec 3<>"/dev/tcp/${CRASHLOOP_BROKER/://}"
printf '\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00' >&3"#;

/// An agent that connects, sends `packets`, and exits when its connection ends.
fn agent(packets: &str) -> Project {
    let project = Project::new();
    project.write("agent.sh", format!("{CONNECT}\nprintf '{packets}' >&3\ncat <&3 >/dev/null"));
    project
}

fn figure(project: &Project, name: &str) -> Option<f64> {
    let report = project.json("reports/latest/report.json");
    report["figures"].as_array()?.iter().find(|it| it["name"] == name)?["value"].as_f64()
}

#[test]
fn a_subscriber_holds_and_gets_the_long_run_s_report() {
    let project = agent(r"\x82\x08\x00\x01\x00\x03a/#\x00");
    project.write("messages.yaml", "topic: a/b\npayload: on\n---\ntopic: c\npayload: off\n");
    (project.line("mqtt -f messages.yaml --cases 6 --settle 20s -- bash agent.sh").exits(0))
        .says("took 2 sample messages")
        .says("the agent subscribes to a/#")
        .says("sample 2 is left out")
        .says("1 of 1 good messages")
        .says("a hang would not show");
    assert_eq!(figure(&project, "resets"), Some(1.0));
    assert!(project.read("reports/latest/report.html").contains("Resident memory"));
}

#[test]
fn a_malformed_packet_is_told_at_once_and_replays() {
    let project = agent(r"\x30\x05\x00\x03a/+");
    (project.line("mqtt --cases 1 -- bash agent.sh").exits(1))
        .says("well-formed fails: a malformed PUBLISH: the topic holds a wildcard")
        .says("30 05 00 03 61 2f 2b")
        .says(".json -- bash agent.sh");
    let finding = &project.findings("reports/latest")[0];
    project.line(&format!("replay {finding} -- bash agent.sh")).exits(1);
}

#[test]
fn an_empty_client_id_needs_a_clean_session_before_mqtt_5() {
    let project = agent(r"\x30\x04\x00\x01a1");
    let line = "mqtt --cases 1 --check well-formed -- bash agent.sh";
    project.line(line).exits(0);
    project.write("agent.sh", project.read("agent.sh").replace(r"MQTT\x04\x02", r"MQTT\x04\x00"));
    project.line(line).exits(1).says("a malformed CONNECT: its client identifier is empty");
}

#[test]
fn an_event_with_a_malformed_name_or_time_is_a_finding() {
    let run = |attributes: &str| {
        let event =
            format!(r#"{{"specversion":"1.0","id":"1","source":"s","type":"t",{attributes}}}"#);
        let project = agent(&format!(r"\x30\x{:02x}\x00\x01a{event}", event.len() + 3));
        project.line("mqtt --cases 1 --check whole-events -- bash agent.sh")
    };
    run(r#""correlationid":"7","time":"2026-12-25T15:00:00Z""#).exits(0);
    (run(r#""correlation_ID":"7","time":1700000000"#).exits(1))
        .says("the attribute name \"correlation_ID\" is not")
        .says("the time \"1700000000\" is not");
}

#[test]
fn samples_arrive_as_written() {
    let project = agent(r"\x82\x08\x00\x01\x00\x03a/#\x00");
    project.write("agent.sh", project.read("agent.sh").replace(">/dev/null", ">>received"));
    project.write("samples/a.yaml", "topic: a/1\npayload: ON\n");
    project.write("samples/b.json", r#"[{"topic": "a/2", "payload": {"y": 21.0, "x": 1e3}}]"#);
    project.line("mqtt -f samples --cases 1 --check well-formed -- bash agent.sh").exits(0);
    let received = std::fs::read(project.path("received")).unwrap();
    let received = String::from_utf8_lossy(&received);
    for message in ["a/1ON", r#"a/2{"y":21.0,"x":1e3}"#] {
        assert!(received.contains(message), "{received:?}");
    }
}

#[test]
fn a_failure_that_shows_only_while_another_is_shrunk_is_reported_too() {
    let project = Project::new();
    let packet = r"[ $(wc -l <starts) = 2 ] && printf '\x20\x00' || printf '\x30\x05\x00\x03a/+'";
    project.write("agent.sh", format!("echo >>starts\n{CONNECT}\n({packet}) >&3\ncat <&3"));
    (project.line("mqtt --cases 1 -- bash agent.sh").exits(1))
        .says("VIOLATED well-formed: a malformed PUBLISH")
        .says("SUSPECTED well-formed: a malformed CONNACK");
}

#[test]
fn a_logged_connection_error_is_excused_only_after_a_real_reset() {
    let trace = "Traceback (most recent call last):\n  File \"agent.py\", line 3, in read\n\
                 ConnectionResetError: [Errno 104] Connection reset by peer\n";
    let run = |ending: &str| {
        let project = agent(r"\x82\x08\x00\x01\x00\x03a/#\x00");
        project.write("trace", trace);
        let script = project.read("agent.sh").replace("cat <&3 >/dev/null", ending);
        project.write("agent.sh", script);
        project.line("mqtt --cases 1 --settle 1s -- bash agent.sh")
    };
    run("cat <&3 >/dev/null; cat trace; exit 1").exits(0);
    run("cat trace; cat <&3 >/dev/null").exits(1).says("VIOLATED no-crash: ConnectionResetError");
}

#[test]
fn a_fixed_port_is_the_broker_s() {
    let project = agent(r"\x30\x04\x00\x01a1");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let flags =
        format!("--sandbox off --port {port} --env CRASHLOOP_BROKER=127.0.0.1:{port} --cases 1");
    let line = format!("mqtt {flags} --check well-formed -- bash agent.sh");
    project.line(&line).refuses(&format!("start the broker on port {port}"));
    drop(taken);
    project.line(&line).exits(0);
}

#[test]
fn an_agent_that_gives_nothing_to_judge_is_inconclusive() {
    let project = agent("");
    project.line("mqtt --deadline 2s -- sleep 600").exits(3).says("the agent never connected in");
    project.line("mqtt -- true").exits(3).says("ended, and never connected");
    project.line("mqtt --settle 200ms -- bash agent.sh").exits(3).says("neither subscribed nor");
    project.line("mqtt --tls -- bash agent.sh").exits(3).says("its TLS handshake failed");
}

#[test]
fn an_agent_that_cannot_start_is_an_error_with_its_output() {
    let project = Project::new();
    project.line("mqtt -- ./absent").refuses("cannot start ./absent");
    project.crashloop(&["mqtt", "--", "sh", "-c", "echo no config; exit 7"]).refuses("no config");
}

#[test]
fn bad_samples_are_refused_before_anything_starts() {
    let project = Project::new();
    project.write("messages.yaml", "topic: a\npayload: x\n---\ntopic: a/#\npayload: x\n");
    project.write("empty.yaml", "# nothing\n");
    project.line("mqtt -f messages.yaml -- true").refuses("messages.yaml:4: nothing can be");
    project.line("mqtt -f empty.yaml -- true").refuses("empty.yaml holds no sample message");
    project.line("mqtt -k . -- true").refuses("give them with -f");
}

#[test]
#[ignore = "needs mosquitto_sub and Go"]
fn the_manual_s_examples_run() {
    let page = std::fs::read_to_string(root().join("docs/commands/mqtt.md")).unwrap();
    let project = storm("go.mod");
    let samples = page.split("```yaml\n").nth(1).and_then(|rest| rest.split("```").next());
    project.write("messages.yaml", samples.unwrap());
    let commands = docs::commands(&page);
    assert!(commands.len() > 1);
    for (words, code) in commands {
        project.crashloop(&words).exits(code);
    }
}

/// The publish storm, built as `./storm` against the SDK that `modfile` names.
fn storm(modfile: &str) -> Project {
    let project = Project::new();
    project.build_go("scenarios/publish-storm/upstream", "storm", &["-modfile", modfile]);
    project
}

/// Seconds to the first violation, read as it is told. The run is then interrupted.
fn first_violation(project: &Project, flags: &str) -> f64 {
    let line = format!("mqtt --time 5m -- ./storm {flags}");
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    let mut run = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines();
    if lines.any(|line| line.unwrap().contains(" fails: ")) {
        Ran::of(Command::new("sh").args(["-c", &format!("kill {}", run.id())])).exits(0);
    }
    let rest: Vec<String> = lines.map(Result::unwrap).collect();
    assert_eq!(run.wait().unwrap().code(), Some(1), "{}", rest.join("\n"));
    figure(project, "first violation after").unwrap()
}

#[test]
#[ignore = "needs Go"]
fn the_buggy_sdk_is_caught() {
    let project = storm("go.mod");
    let paces: &[_] = if is_full() { &["-interval 0", "-interval 1s"] } else { &["-interval 0"] };
    for pace in paces {
        let runs = if is_full() { 11 } else { 1 };
        let mut seconds: Vec<f64> = (0..runs).map(|_| first_violation(&project, pace)).collect();
        seconds.sort_by(f64::total_cmp);
        println!("{pace}: caught after a median {} s, of {seconds:?}", seconds[runs / 2]);
    }
}

#[test]
#[ignore = "needs Go"]
fn the_fixed_sdk_holds_until_properties_are_preset() {
    let project = storm("fixed.mod");
    let events_min = if is_full() { 100_000.0 } else { 1000.0 };
    let mut events = 0.0;
    while events < events_min {
        let cases = if is_full() { 120 } else { 8 };
        project.line(&format!("mqtt --cases {cases} -- ./storm -interval 0")).exits(0);
        events += figure(&project, "whole events among them").filter(|it| *it > 0.0).unwrap();
    }
    let seconds = first_violation(&project, "-interval 0 -preset");
    println!("held over {events} events; with preset properties, caught after {seconds} s");
}

const ORDERS: &str = "topic: orders\npayload: one\n---\n\
    {apiVersion: v1, kind: Secret, metadata: {name: signing, namespace: shop}, stringData: {key: swordfish-4410}}\n";

#[test]
fn an_object_that_the_api_server_refuses_is_named_with_its_line() {
    let project = Project::new();
    project.write("all.yaml", ORDERS.replace("name: signing", "name: Not_A_Name"));
    project.line("mqtt -f all.yaml -- true").refuses("all.yaml:4: the API server refuses");
}

#[test]
#[ignore = "needs Python with paho-mqtt"]
fn an_agent_gets_the_objects_beside_its_messages_and_its_finding_replays_with_their_secret() {
    let project = Project::new();
    project.copy("harness/targets/mqtt/tests/agents/kube_agent.py", "agent.py");
    project.write("all.yaml", ORDERS);
    let agent = "-- python3 agent.py {broker_port}";
    (project
        .line(&format!(
            "mqtt -f all.yaml --cases 50 --skip bounded-memory {agent} --obeys-retained"
        ))
        .exits(1))
    .says("the agent gets an API server with 1 object")
    .says("again at each reconnect: it sends a create in configmaps")
    .says("--file all.yaml");
    let [finding] = &project.findings("reports/latest")[..] else { panic!("not one finding") };
    let saved = project.read(finding);
    assert!(saved.contains("signing with") && !saved.contains("swordfish"), "{saved}");
    project.line(&format!("replay {finding} -f all.yaml {agent} --obeys-retained")).exits(1);
    project.line(&format!("replay {finding} -f all.yaml {agent}")).exits(0);
}
