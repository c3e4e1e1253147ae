//! Ending a process with SIGTERM, and running the previous release before it.

use crate::{PATIENCE, blame::python, eventually, shell};
use crashloop_core::Cutoff;
use crashloop_program::{Endpoints, Exit, Launch, LaunchError, ProgramEvent, Role, Supervisor};
use std::sync::Arc;
use std::time::Duration;

fn supervising(launch: &Launch) -> Supervisor {
    let (endpoints, cutoff) = (Endpoints::default(), Cutoff::default());
    Supervisor::new(launch, Role::Client, endpoints, Arc::default(), cutoff).unwrap()
}

fn told_to_end(trap: &str) -> Supervisor {
    let mut supervisor =
        supervising(&shell(&format!("{trap}\necho up; while :; do sleep 1; done")));
    supervisor.start().unwrap();
    eventually("it is up", || supervisor.program().tail(1) == "up");
    assert!(supervisor.send_sigterm());
    supervisor
}

fn ending(supervisor: &mut Supervisor) -> Vec<ProgramEvent> {
    supervisor.program_mut().wait(PATIENCE).unwrap();
    supervisor.observe(Duration::ZERO)
}

#[test]
fn an_exit_after_sigterm_is_no_crash() {
    for (trap, exit) in [("", Exit::Signal(15)), ("trap 'exit 1' TERM", Exit::Code(1))] {
        assert_eq!(ending(&mut told_to_end(trap)), [ProgramEvent::Exited(exit)]);
    }
}

#[test]
fn sigterm_is_not_waited_for() {
    let mut supervisor = told_to_end("trap '' TERM");
    assert!(supervisor.observe(Duration::ZERO).is_empty() && supervisor.program_mut().is_running());
}

#[test]
fn a_trace_after_sigterm_is_a_crash() {
    let trap =
        format!("end() {{ cat <<'END'\n{}\nEND\nexit 1; }}; trap end TERM", python("KeyError: 1"));
    let events = ending(&mut told_to_end(&trap));
    assert!(
        matches!(events[..], [ProgramEvent::Crashed(_), ProgramEvent::Exited(_)]),
        "{events:?}"
    );
}

#[test]
fn sigterm_excuses_neither_an_earlier_exit_nor_the_next_process() {
    let mut launch = shell("exit 1");
    launch.upgrade_from = Some(["sleep", "600"].map(String::from).into());
    let mut supervisor = supervising(&launch);
    supervisor.start_previous_release().unwrap();
    assert!(supervisor.send_sigterm());
    supervisor.start().unwrap();
    supervisor.program_mut().wait(PATIENCE).unwrap();
    assert!(!supervisor.send_sigterm());
    assert!(matches!(ending(&mut supervisor)[0], ProgramEvent::Crashed(_)));
}

#[test]
fn the_previous_release_runs_for_one_start_with_the_same_ports_and_variables() {
    let mut launch = shell("echo new {port} $KUBECONFIG");
    launch.upgrade_from = Some(shell("echo old {port} $KUBECONFIG").command);
    let mut supervisor = supervising(&launch);
    let shared = supervisor.program().fill("{port} {kubeconfig}", "").unwrap();
    for release in ["old", "new", "new", "old", "old", "new"] {
        match release {
            "old" => supervisor.start_previous_release().unwrap(),
            _ => supervisor.start().unwrap(),
        }
        ending(&mut supervisor);
        assert_eq!(supervisor.program().tail(9), format!("{release} {shared}"));
        assert_eq!(supervisor.program().is_previous_release(), release == "old");
    }
    let refusal = supervising(&shell("true")).start_previous_release();
    assert!(matches!(refusal, Err(LaunchError::NoPreviousRelease)));
}
