//! The stand-in for Redis in Pods, beside real servers.

use crate::{PATIENCE, shell};
use crashloop_core::Notes;
use crashloop_program::{Endpoints, Environment, FailureLog, Mode, Program, RedisPods};
use futures::FutureExt;
use serde_json::Value;
use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program/redis_client.py");

/// Runs the client in a sandbox. A Pod is ready while `pods` has a file named after its address.
fn run_client(arguments: &str, pods: &Path, ports: &[u16]) -> (Value, RedisPods) {
    let mut launch = shell(&format!("python3 -B '{CLIENT}' '{}' {arguments}", pods.display()));
    launch.sandbox = Mode::On;
    let environment = Environment::new(&launch, &Notes::default()).unwrap();
    let mut redis = RedisPods::new(&FailureLog::default());
    ports.iter().for_each(|&port| redis.listen(port, &environment).unwrap());
    let folder = pods.to_owned();
    redis.begin_case(Arc::new(move |address: IpAddr| {
        let pod = std::fs::read_to_string(folder.join(address.to_string())).ok();
        async { pod }.boxed()
    }));
    let endpoints = Endpoints { environment, ..Endpoints::default() };
    let mut program = Program::prepare(&launch, &endpoints).unwrap();
    program.start().unwrap();
    program.wait(PATIENCE).unwrap();
    let replies = std::fs::read(pods.join("replies.json"));
    let replies = replies.unwrap_or_else(|_| panic!("{}", program.tail(20)));
    (serde_json::from_slice(&replies).unwrap(), redis)
}

fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// A real server has more fields in a map.
#[track_caller]
fn assert_within(ours: &Value, real: &Value, place: &str) {
    let Some(fields) = ours.as_object() else { return assert_eq!(ours, real, "{place}") };
    assert!(!fields.is_empty(), "{place}");
    for (name, value) in fields {
        assert_within(value, &real[name], &format!("{place}: {name}"));
    }
}

#[test]
#[ignore = "needs Linux namespaces, Python and redis-server"]
fn each_reply_is_that_of_a_real_server_through_a_failover() {
    let (ours, redis) = run_client("failover stand-in", folder().path(), &[6379]);
    let (real, _) = run_client("failover real", folder().path(), &[]);
    assert_eq!(ours.as_object().unwrap().len(), real.as_object().unwrap().len());
    assert_within(&ours, &real, "the reply to");
    assert_eq!(redis.unknown_commands(), BTreeSet::new());
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn what_it_cannot_answer_is_named_and_another_protocol_gets_its_port_closed() {
    let (replies, mut redis) = run_client("strangers stand-in", folder().path(), &[6379, 8080]);
    assert_eq!(
        Vec::from_iter(redis.unknown_commands()).join(", "),
        r"CLUSTER NODES, CONFIG GET, CONFIG REWRITE, MIGRATE, REPLICAOF, SLAVEOF, \u{1b}[2J"
    );
    let error = "-ERR unknown command 'MIGRATE': crashloop does not serve it";
    assert_eq!(replies["1 a MIGRATE secret"], error, "{replies:#}");
    assert_eq!(replies["in pieces"], "+PONG\r\n+PONG\r\n");
    for closed in ["HTTP", "no Pod", "too long"] {
        assert_eq!(replies[closed], "", "{closed}");
    }
    redis.close_unused_ports();
    assert_eq!(redis.ports(), [6379].into());
}
