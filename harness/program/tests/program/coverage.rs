//! The live counters of a Go program that was built with `-cover`.

use crate::{PATIENCE, shell};
use crashloop_core::coverage::Share;
use crashloop_core::{Cutoff, Notes};
use crashloop_program::{Endpoints, Environment, Launch, Mode, Role, Supervisor};
use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/counted")
}

fn go(arguments: &[&str]) -> String {
    let output = Command::new("go").args(arguments).current_dir(source()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn build(name: &str, flags: &[&str]) -> String {
    let binary = format!("{}/counted-{name}", env!("CARGO_TARGET_TMPDIR"));
    go(&[&["build", "-o", &binary], flags].concat());
    binary
}

fn covered() -> &'static str {
    static BINARY: OnceLock<String> = OnceLock::new();
    BINARY.get_or_init(|| build("set", &["-cover"]))
}

fn launch_of(binary: &str) -> Launch {
    let mut launch = shell("");
    (launch.command, launch.folder) = (vec![binary.to_owned()], Some(source()));
    launch
}

fn supervisor(launch: &Launch) -> Supervisor {
    let environment = Environment::new(launch, &Notes::default()).unwrap();
    let endpoints = Endpoints { environment, ..Endpoints::default() };
    Supervisor::new(launch, Role::Server, endpoints, Arc::default(), Cutoff::default()).unwrap()
}

/// Waits until it serves, and has run all that it runs for any request.
fn come_up(supervisor: &mut Supervisor) {
    supervisor.program_mut().await_port(PATIENCE, |_, _| false).unwrap();
    ask(supervisor, "nothing");
    supervisor.mark_up();
}

fn running(launch: &Launch) -> Supervisor {
    let mut supervisor = supervisor(launch);
    supervisor.start().unwrap();
    come_up(&mut supervisor);
    supervisor
}

fn ask(supervisor: &Supervisor, step: &str) {
    let mut stream = TcpStream::connect(("127.0.0.1", supervisor.program().port())).unwrap();
    stream.write_all(format!("{step}\n").as_bytes()).unwrap();
    assert!(stream.read_to_end(&mut Vec::new()).unwrap() > 0);
}

fn blocks_of(supervisor: &mut Supervisor, step: &str) -> Vec<u32> {
    supervisor.take_blocks();
    ask(supervisor, step);
    supervisor.take_blocks()
}

fn unreached(launch: &Launch) -> Vec<String> {
    let reached = launch.coverage.reached();
    let functions = reached.unreached_functions().into_iter();
    let own = functions.filter(|(file, ..)| file.path.starts_with("example.com/"));
    own.map(|(_, function, _)| function.name.clone()).collect()
}

#[test]
#[ignore = "needs Go"]
fn blocks_that_run_again_are_told_with_the_same_ids_in_every_process_and_kind_of_build() {
    let others = [
        build("count", &["-cover", "-covermode=count"]),
        build("atomic", &["-cover", "-covermode=atomic"]),
        // The runtime's own packages are numbered in another way, and make the counters many.
        build("all", &["-cover", "-coverpkg=all", "-buildmode=pie"]),
    ];
    for binary in others.iter().map(String::as_str).chain([covered()]) {
        let launch = launch_of(binary);
        let mut supervisor = running(&launch);
        // The loop of `serve`, the switch, its case, and `left` itself.
        let left = blocks_of(&mut supervisor, "left");
        let right = blocks_of(&mut supervisor, "right");
        assert_eq!((left.len(), right.len()), (4, 3), "{binary}");
        assert_eq!(blocks_of(&mut supervisor, "left"), left, "{binary}");
        assert!(supervisor.take_blocks().is_empty(), "{binary}");

        // What a killed process ran is not lost.
        ask(&supervisor, "right");
        supervisor.stop();
        assert_eq!(supervisor.take_blocks(), right, "{binary}");
        assert_eq!(unreached(&launch), ["far", "ShutDown"], "{binary}");
        assert_eq!(blocks_of(&mut running(&launch), "left"), left, "{binary}");
        let reached = launch.coverage.reached();
        let runtime = reached.by_package().into_iter().find(|(path, _)| *path == "runtime");
        assert_eq!(runtime.is_some_and(|it| it.1.reached > 0), binary.ends_with("all"));
    }
}

#[test]
#[ignore = "needs Go"]
fn the_profile_is_what_go_itself_finds_in_the_user_s_folder_without_generated_code() {
    let (mut launch, folder) = (launch_of(covered()), tempfile::tempdir().unwrap());
    let path = |name: &str| folder.path().join(name).display().to_string();
    launch.env.push(("GOCOVERDIR".into(), path("")));
    let mut supervisor = running(&launch);
    blocks_of(&mut supervisor, "left");
    assert!(supervisor.program_mut().terminate(PATIENCE).unwrap().is_success());
    assert_eq!(unreached(&launch), ["far"]);

    go(&["tool", "covdata", "textfmt", "-i", &path(""), "-o", &path("theirs")]);
    let theirs = std::fs::read_to_string(path("theirs")).unwrap();
    let (generated, written): (BTreeSet<_>, _) =
        theirs.lines().partition(|it| it.contains("/api/"));
    let ours = launch.coverage.reached().profile().unwrap();
    assert_eq!((generated.len(), BTreeSet::from_iter(ours.lines())), (2, written));

    std::fs::write(path("ours"), ours).unwrap();
    go(&["tool", "cover", "-html", &path("ours"), "-o", &path("ours.html")]);
    let percent = launch.coverage.reached().total().map(Share::percent).unwrap();
    let functions = go(&["tool", "cover", "-func", &path("ours")]);
    assert!(functions.ends_with(&format!("\t{percent:.1}%\n")), "{percent} in {functions}");
}

#[test]
#[ignore = "needs Go, and user namespaces"]
fn counters_are_found_behind_a_wrapper_script_in_a_sandbox() {
    let binary = build("wrapped", &["-cover"]);
    let mut launch = shell(&format!("unset GOCOVERDIR; {binary}; true"));
    launch.sandbox = Mode::On;
    let mut supervisor = supervisor(&launch);
    supervisor.start().unwrap();
    supervisor.program_mut().await_port(PATIENCE, |_, _| false).unwrap();
    supervisor.stop();
    let unreached = unreached(&launch);
    assert!(
        unreached.contains(&"Do".into()) && !unreached.contains(&"main".into()),
        "{unreached:?}"
    );
    // Without the source, only the name of a file tells that it is generated.
    assert!(unreached.contains(&"Name".into()) && !unreached.contains(&"Copy".into()));
}

#[test]
#[ignore = "needs Go"]
fn the_previous_release_is_not_measured() {
    let mut launch = launch_of(covered());
    launch.upgrade_from = Some(launch.command.clone());
    let mut supervisor = supervisor(&launch);
    supervisor.start_previous_release().unwrap();
    come_up(&mut supervisor);
    assert!(blocks_of(&mut supervisor, "left").is_empty());
    supervisor.program_mut().terminate(PATIENCE).unwrap();
    assert!(!launch.coverage.has_counters());

    supervisor.start().unwrap();
    come_up(&mut supervisor);
    supervisor.stop();
    assert_eq!(unreached(&launch), ["far", "left", "ShutDown"]);
    assert!(!supervisor.log().contains("GOCOVERDIR"), "{}", supervisor.log());
}

#[test]
#[ignore = "needs Go"]
fn a_go_program_without_counters_gets_one_note_on_how_to_get_them() {
    for (binary, advice) in [
        (build("plain", &[]), "build the program with `go build -cover`"),
        (build("stripped", &["-cover", "-ldflags=-s"]), "without -ldflags=-s"),
    ] {
        let (launch, notes) = (launch_of(&binary), Notes::default());
        launch.coverage.begin(&notes, Instant::now(), false);
        assert!(blocks_of(&mut running(&launch), "left").is_empty());
        assert!(matches!(&notes.all()[..], [note] if note.contains(advice)), "{notes:?}");
        assert!(!launch.coverage.has_counters());
    }
}
