//! What a program says that it cannot reach. These programs only print.

use crate::{PATIENCE, shell};
use crashloop_core::Cutoff;
use crashloop_program::{ApiAccess, Endpoints, Role, Supervisor};
use std::sync::Arc;

const POD: &str = "port 9999 of a Pod or of localhost";

fn having_run(script: &str) -> Supervisor {
    let api = ApiAccess { url: "https://127.0.0.1:6443".to_owned(), ..ApiAccess::default() };
    let endpoints = Endpoints { api: Some(api), ..Endpoints::default() };
    let mut supervisor =
        Supervisor::new(&shell(script), Role::Client, endpoints, Arc::default(), Cutoff::default())
            .unwrap();
    run(&mut supervisor);
    supervisor
}

fn run(supervisor: &mut Supervisor) {
    supervisor.start().unwrap();
    supervisor.program_mut().wait(PATIENCE).unwrap();
}

fn named(text: &str) -> Vec<String> {
    having_run(&format!("cat <<'END'\n{text}\nEND")).unreached().into_keys().collect()
}

#[test]
fn each_runtime_s_wording_gives_the_place() {
    for (line, place) in [
        (r#"{"error":"dial tcp 127.0.3.7:9999: connect: connection refused"}"#, POD),
        ("dial tcp [::1]:9999: connect: connection refused", POD),
        (
            r#"Get "http://db.shop.svc:80/": dial tcp: lookup db.shop.svc on 127.0.0.53:53: no such host"#,
            "db.shop.svc",
        ),
        (
            "dial tcp: lookup db. on 192.0.2.1:53: dial udp 192.0.2.1:53: connect: network is unreachable",
            "db",
        ),
        (
            "dial tcp: lookup db on 192.0.2.1:53: read udp 192.0.2.9:4->192.0.2.1:53: i/o timeout",
            "db",
        ),
        ("dial tcp 192.0.2.7:443: i/o timeout", "192.0.2.7:443"),
        ("dial tcp 10.0.4.17:80: connect: no route to host", "10.0.*.*:80"),
        (
            "HTTPConnectionPool(host='127.0.0.9', port=9999): Max retries exceeded with url: / (Caused by NewConnectionError('Failed to establish a new connection: [Errno 111] Connection refused'))",
            POD,
        ),
        (
            r#"NameResolutionError("Failed to resolve 'db' ([Errno -2] Name or service not known)")"#,
            "db",
        ),
        (
            "ClientConnectorDNSError: Cannot connect to host db:80 ssl:default [Temporary failure in name resolution]",
            "db",
        ),
        ("OSError: [Errno 111] Connect call failed ('127.0.0.9', 9999)", POD),
        (
            "redis.exceptions.ConnectionError: Error 111 connecting to localhost:9999. Connection refused.",
            POD,
        ),
        (r#"connection to server at "127.0.0.9", port 9999 failed: Connection refused"#, POD),
        ("java.net.UnknownHostException: db: Name or service not known", "db"),
        ("java.net.UnknownHostException: Failed to resolve 'db' after 2 queries", "db"),
        ("java.net.ConnectException: Failed to connect to /127.0.0.9:9999", POD),
        ("AnnotatedConnectException: Connection refused: web/127.0.0.9:9999", POD),
        ("Error: connect ECONNREFUSED ::1:9999", POD),
        ("Error: getaddrinfo ENOTFOUND db.shop", "db.shop"),
        (
            "error sending request for url (http://user:word@db:80/a): dns error: failed to lookup address information",
            "db",
        ),
        (
            r#"ConnectError("tcp connect error", 127.0.0.9:9999, Os { code: 111, kind: ConnectionRefused })"#,
            POD,
        ),
        (
            "ConnectionRefusedError: [Errno 111] Connection refused",
            "an address that it does not name",
        ),
    ] {
        assert_eq!(named(line), [place], "{line}");
    }
}

#[test]
fn what_we_serve_and_other_errors_are_left_out() {
    for text in [
        r#"Get "https://127.0.0.1:6443/api": dial tcp 127.0.0.1:6443: connect: connection refused"#,
        "ConnectionRefusedError: [Errno 111] Connection refused\nHTTPSConnectionPool(host='127.0.0.1', port=6443): Connection refused",
        "dial tcp 127.0.0.1:{port}: connect: connection refused",
        "read tcp 127.0.0.1:5->127.0.0.9:9999: i/o timeout",
        "dial tcp 127.0.0.9:9999: operation was canceled",
        "connecting to db:80",
    ] {
        assert_eq!(named(text), [""; 0], "{text}");
    }
}

#[test]
fn the_count_covers_all_the_output_of_every_process_of_one_case() {
    let failure = "echo dial tcp 127.0.0.$n:9999: connect: connection refused";
    let mut supervisor = having_run(&format!("for n in 2 3 4; do {failure}; done; seq 1000"));
    run(&mut supervisor);
    supervisor.shut_down();
    assert_eq!(supervisor.unreached(), [(POD.to_owned(), 6)].into());
    run(&mut supervisor);
    supervisor.begin_case();
    assert!(supervisor.unreached().is_empty());
}
