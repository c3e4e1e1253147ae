//! Starting, watching and stopping programs.

mod blame;
mod cert_dir;
mod clock;
mod coverage;
mod crashes;
mod launching;
mod net;
mod pod_ports;
mod redis;
mod replacing;
mod sandbox;
mod signatures;
mod stopping;
mod supervisor;
mod unreached;
mod upstream;

use crashloop_program::{Endpoints, Launch, Program};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

fn shell(script: &str) -> Launch {
    let mut launch = Launch::new(["sh", "-c", script]);
    launch.service_account_token = None;
    launch
}

fn started(launch: &Launch) -> Program {
    let mut program = Program::prepare(launch, &Endpoints::default()).unwrap();
    program.start().unwrap();
    program
}

fn eventually(claim: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "never true: {claim}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
