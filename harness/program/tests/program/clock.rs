//! The virtual clock, on a Go program that calls us every two seconds for ten minutes.

use crate::{PATIENCE, shell, started};
use crashloop_core::Notes;
use crashloop_program::net::{Abort, Certificates, Incoming, Server};
use crashloop_program::{Endpoints, Environment, Launch, Look, Mode, Obstacle, Program};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant, UNIX_EPOCH};

const NEARLY_TEN_MINUTES: Duration = Duration::from_secs(500);

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/waiter")
}

fn build(go: &str, name: &str, flags: &[&str]) -> String {
    let binary = format!("{}/waiter-{name}", env!("CARGO_TARGET_TMPDIR"));
    let mut command = Command::new(go);
    command.args(["build", "-o", &binary]).args(flags).current_dir(source());
    // These may not suit another version of Go.
    command.env_remove("GOROOT").env("GOFLAGS", "-mod=mod");
    assert!(command.status().unwrap().success());
    binary
}

fn waiter() -> &'static str {
    static BINARY: OnceLock<String> = OnceLock::new();
    BINARY.get_or_init(|| build("go", "stripped", &["-ldflags=-s -w"]))
}

fn virtual_time() -> Environment {
    let mut launch = shell("");
    launch.clock = Mode::On;
    Environment::new(&launch, &Notes::default()).unwrap()
}

/// Sends each body back, after `delay` of real time in which its thread is at work.
fn echo(environment: &Environment, tls: Option<&Certificates>, delay: Duration) -> Server {
    let service = tower::service_fn(move |request: Request<Incoming>| async move {
        let body = request.into_body().collect().await.map_err(|_| Abort)?.to_bytes();
        std::thread::sleep(delay);
        Ok::<_, Abort>(Response::new(Full::new(body)))
    });
    Server::serve_in(&environment.network, &environment.clock, tls, service).unwrap()
}

fn start(launch: &Launch, environment: &Environment, tls: Option<Certificates>) -> Program {
    let endpoints =
        Endpoints { environment: environment.clone(), certificates: tls, ..Endpoints::default() };
    let mut program = Program::prepare(launch, &endpoints).unwrap();
    program.start().unwrap();
    program
}

/// Lets it run to its end, with jumps as long as its timers allow.
fn finishes(program: &mut Program) {
    let (clock, began) = (program.environment().clock.clone(), Instant::now());
    while program.is_running() {
        // `go run` may have to compile first.
        assert!(began.elapsed() < 5 * PATIENCE, "{:?}: {}", clock.look(), program.tail(9));
        match clock.look() {
            Look::Idle(idle) => drop(clock.jump(idle, clock.now() + PATIENCE, Duration::ZERO)),
            Look::Busy => std::thread::sleep(Duration::from_micros(100)),
            Look::Real(_) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    assert!(program.exit().unwrap().is_success(), "{}", program.tail(9));
}

/// `command` is a line of the shell, to which the waiter's arguments are added.
fn skips_its_waits_and_never_times_out(command: &str) {
    let (environment, tls) = (virtual_time(), Certificates::generate(&[]).unwrap());
    let server = echo(&environment, Some(&tls), Duration::from_millis(1));
    let mut launch = shell(
        &command.replace("ARGS", &format!("client -url {} -ca {{cert_dir}}/ca.crt", server.url())),
    );
    launch.folder = Some(source());
    finishes(&mut start(&launch, &environment, Some(tls)));
    assert!(environment.clock.skipped() > NEARLY_TEN_MINUTES);
}

#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn a_stripped_binary_is_moved_alone_under_a_script_and_under_go_run() {
    let script = format!("sleep 0.1; {} ARGS > /dev/null; exit $?", waiter());
    for command in [&format!("exec {} ARGS", waiter()), &script, "exec go run . ARGS"] {
        skips_its_waits_and_never_times_out(command);
    }
}

/// After a fork, a server that has been woken may wait for its memory while still in `epoll_wait`.
#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn no_call_times_out_while_other_jobs_start_their_programs() {
    let command = format!("exec {} ARGS", waiter());
    std::thread::scope(|scope| {
        let job = || skips_its_waits_and_never_times_out(&command);
        let jobs = [(); 4].map(|()| scope.spawn(job));
        while !jobs.iter().all(|job| job.is_finished()) {
            started(&shell("exit")).wait(PATIENCE).unwrap();
        }
    });
}

#[test]
#[ignore = "needs Go and a C compiler, on Linux and x86-64"]
fn a_race_build_is_moved() {
    skips_its_waits_and_never_times_out(&format!("exec {} ARGS", build("go", "race", &["-race"])));
}

#[test]
#[ignore = "needs an old Go at $CRASHLOOP_OLD_GO, on Linux and x86-64"]
fn an_old_go_is_moved() {
    let go = std::env::var("CRASHLOOP_OLD_GO").expect("CRASHLOOP_OLD_GO names the go command");
    skips_its_waits_and_never_times_out(&format!("exec {} ARGS", build(&go, "old", &[])));
}

#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn a_slow_server_that_is_not_ours_keeps_the_real_clock() {
    let server = echo(&Environment::default(), None, Duration::from_millis(300));
    let environment = virtual_time();
    let launch = shell(&format!("exec {} client -calls 2 -url {}", waiter(), server.url()));
    let mut program = start(&launch, &environment, None);
    let connection = Obstacle::Connection(format!("127.0.0.1:{}", server.port()));
    crate::eventually("the connection is seen", || {
        environment.clock.sleep(Duration::from_millis(50));
        matches!(environment.clock.look(), Look::Real(obstacle) if obstacle == connection)
    });
    let skipped = environment.clock.skipped();
    assert!(!skipped.is_zero());
    finishes(&mut program);
    assert_eq!(environment.clock.skipped(), skipped);
}

#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn a_new_process_gets_the_date_that_the_clock_has_reached() {
    let (environment, day) = (virtual_time(), Duration::from_secs(24 * 3600));
    environment.clock.sleep(day);
    let seconds = || environment.clock.wall().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let before = seconds();
    let mut program = start(&shell(&format!("exec {} date", waiter())), &environment, None);
    finishes(&mut program);
    assert!((before..=seconds()).contains(&program.tail(1).parse().unwrap()));
    assert!(environment.clock.skipped() > day - PATIENCE);
}

#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn a_timer_of_another_runtime_is_never_jumped_over() {
    let environment = virtual_time();
    let _alone = start(&shell("exec sleep 60"), &environment, None);
    assert!(matches!(environment.clock.look(), Look::Real(Obstacle::NotGo)));

    let environment = virtual_time();
    let script = format!("sleep 60 & {} client", waiter());
    let _beside = start(&shell(&script), &environment, None);
    crate::eventually(
        "it names the process that waits",
        || matches!(environment.clock.look(), Look::Real(Obstacle::OwnTimer(name)) if name == "sleep"),
    );
}

/// In its sandbox, neither the connections nor the lookups can leave.
#[test]
#[ignore = "needs Go and Linux namespaces, on x86-64"]
fn refused_connections_and_failed_lookups_do_not_hold_the_clock() {
    let mut launch = shell(&format!("exec {} dialer", waiter()));
    (launch.sandbox, launch.clock) = (Mode::On, Mode::On);
    let environment = Environment::new(&launch, &Notes::default()).unwrap();
    let mut program = start(&launch, &environment, None);
    finishes(&mut program);
    let output = program.tail(2);
    assert!(output.contains("connection refused") && output.contains("lookup db"), "{output}");
    assert!(environment.clock.skipped() > NEARLY_TEN_MINUTES);
    assert!(environment.clock.obstacle().is_none());
}
