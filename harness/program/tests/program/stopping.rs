#![cfg(target_os = "linux")]

use crate::{PATIENCE, eventually, shell, started};
use crashloop_program::{Exit, Launch, Program};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

/// Prints the ids of itself, a child, and an orphan in a session of its own.
const FAMILY: &str = "sleep 600 & echo $$ $! $(setsid sleep 600 >/dev/null 2>&1 & echo $!)";

fn ids(program: &Program) -> String {
    eventually("it prints three ids", || program.tail(1).split(' ').count() == 3);
    program.tail(1)
}

fn alive(ids: &str) -> usize {
    ids.split_whitespace().filter(|id| Path::new("/proc").join(id).exists()).count()
}

/// Runs one test of this binary as a program.
fn own_test(name: &str) -> Vec<String> {
    let binary = std::env::current_exe().unwrap().display().to_string();
    [&binary, "--exact", name, "--nocapture"].map(String::from).into()
}

#[test]
fn stopping_ends_children_and_daemons() {
    let mut program = started(&shell(&format!("{FAMILY}; wait")));
    let ids = ids(&program);
    assert_eq!(alive(&ids), 3);
    program.stop();
    assert_eq!((alive(&ids), program.is_running()), (0, false));
}

#[test]
fn what_a_subject_leaves_behind_ends_with_it() {
    let mut program = started(&shell(FAMILY));
    assert_eq!(program.wait(PATIENCE), Some(Exit::Code(0)));
    assert_eq!(alive(&ids(&program)), 0);
}

#[test]
fn terminate_lets_it_end_by_itself() {
    let mut program = started(&shell("trap 'exit 7' TERM; echo up; while :; do sleep 1; done"));
    eventually("it is up", || program.tail(1) == "up");
    assert_eq!(program.terminate(PATIENCE), Some(Exit::Code(7)));
}

#[test]
fn each_start_is_fresh_under_the_same_guardian() {
    let mut program = started(&shell(&format!("echo $PPID; {FAMILY}; wait")));
    let first = ids(&program);
    let guardian = program.tail(2).lines().next().unwrap().to_owned();
    program.start().unwrap();
    let second = ids(&program);
    assert_eq!(program.tail(9), format!("{guardian}\n{second}"));
    assert_eq!((alive(&first), alive(&second), program.exit()), (0, 3, None));
    drop(program);
    assert_eq!(alive(&format!("{guardian} {second}")), 0);
}

#[test]
fn a_program_that_kills_its_guardian_ends_and_can_be_started_again() {
    let mut program = started(&shell("echo up; kill -9 $PPID; exec sleep 600"));
    for _ in 0..20 {
        assert_eq!((program.wait(PATIENCE), &*program.tail(9)), (Some(Exit::Signal(9)), "up"));
        program.start().unwrap();
    }
}

#[test]
fn a_program_inherits_the_descriptors_that_we_did_and_none_of_ours() {
    if std::env::var_os("BE_THE_HARNESS").is_some() {
        let mut program = started(&shell("exec ls /proc/self/fd"));
        for _ in 0..2 {
            program.wait(PATIENCE).unwrap();
            println!("\nopen: {}", program.tail(99).replace('\n', " "));
            program.start().unwrap();
        }
        return;
    }
    let with_a_file = |words: &[String]| {
        let mut shell = Command::new("sh");
        shell.args(["-c", "exec \"$@\" 7</dev/null", "sh"]).args(words).env("BE_THE_HARNESS", "1");
        String::from_utf8(shell.output().unwrap().stdout).unwrap()
    };
    let directly = with_a_file(&["ls".into(), "/proc/self/fd".into()]);
    let directly: Vec<&str> = directly.lines().collect();
    assert!(directly.contains(&"7"));
    let name = "stopping::a_program_inherits_the_descriptors_that_we_did_and_none_of_ours";
    let output = with_a_file(&own_test(name));
    let lists: Vec<&str> = output.lines().filter_map(|it| it.strip_prefix("open: ")).collect();
    assert_eq!(lists, [directly.join(" "), directly.join(" ")]);
}

#[test]
fn our_own_sigkill_leaves_no_process_and_no_folder() {
    if std::env::var_os("BE_THE_HARNESS").is_some() {
        let mut program = started(&shell(&format!("{FAMILY}; wait")));
        println!("\nup|{}|{}", ids(&program), program.fill("{kubeconfig}", "").unwrap());
        program.wait(PATIENCE);
        return;
    }
    let words = own_test("stopping::our_own_sigkill_leaves_no_process_and_no_folder");
    let mut harness = Command::new(&words[0]);
    harness.args(&words[1..]).env("BE_THE_HARNESS", "1").stdout(Stdio::piped());
    let mut harness = harness.spawn().unwrap();
    let mut lines = BufReader::new(harness.stdout.take().unwrap()).lines().map(Result::unwrap);
    let line = lines.find(|line| line.starts_with("up|")).unwrap();
    let [_, ids, kubeconfig] = line.split('|').collect::<Vec<_>>()[..] else { panic!("{line}") };
    assert!(alive(ids) == 3 && Path::new(kubeconfig).exists());
    harness.kill().unwrap();
    harness.wait().unwrap();
    eventually("all is gone", || alive(ids) == 0 && !Path::new(kubeconfig).exists());
}

#[test]
fn only_its_own_ports_are_listed() {
    if let Ok(port) = std::env::var("LISTEN_ON") {
        let _listener = std::net::TcpListener::bind(format!("127.0.0.1:{port}")).unwrap();
        return std::thread::sleep(PATIENCE);
    }
    let _ours = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut launch: Launch = shell("\"$0\" \"$@\"; true");
    launch.command.extend(own_test("stopping::only_its_own_ports_are_listed"));
    launch.env.push(("LISTEN_ON".into(), "{port}".into()));
    let program = started(&launch);
    eventually("it listens", || program.listening_ports() == [program.port()]);
}

#[test]
fn a_program_is_asked_to_stop_before_it_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let farewell = folder.path().join("farewell");
    assert!(Command::new("mkfifo").arg(&farewell).status().unwrap().success());
    // It has opened the pipe by the time it prints, so that the trap has next to nothing to do.
    let mut launch =
        shell("exec 3<> farewell; trap 'echo bye >&3; exit' TERM; echo up; read line <&3");
    launch.folder = Some(folder.path().to_owned());
    let mut program = started(&launch);
    eventually("it is up", || program.tail(1) == "up");
    let pipe = std::fs::File::open(&farewell).unwrap();
    program.shut_down();
    assert_eq!(std::io::read_to_string(pipe).unwrap(), "bye\n");

    let mut deaf = started(&shell("trap '' TERM; echo $$; exec sleep 600"));
    eventually("it is up", || !deaf.tail(1).is_empty());
    let id = deaf.tail(1);
    deaf.shut_down();
    assert_eq!(alive(&id), 0);
}
