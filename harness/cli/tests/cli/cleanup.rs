//! However a run ends, its temporary folders go, and the files of `--cert-dir` come back.

#![cfg(target_os = "linux")]

use crate::support::{Project, Ran};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const NOBODY: u32 = 65534;
const THEIRS: [&str; 2] = ["tls.crt", "tls.key"];
/// Reading the template, a FIFO, blocks the run after it has made its folders.
const STUCK: &str = "mqtt --sandbox off --cert-dir certs --template fifo -- true";
const BRIEF: &str = "mqtt --sandbox off --cert-dir certs --cases 1 -- true";

/// Its `tmp` is the `TMPDIR` of each run.
fn project() -> Project {
    let project = Project::new();
    project.write("certs/tls.crt", "their certificate");
    project.write("certs/tls.key", "their key");
    fs::create_dir(project.path("tmp")).unwrap();
    Ran::of(Command::new("mkfifo").arg(project.path("fifo"))).exits(0);
    project
}

fn command(project: &Project, line: &str) -> Command {
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    command.env("TMPDIR", project.path("tmp"));
    command
}

fn names(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.path(folder)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|it| it.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn eventually(claim: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "never true: {claim}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Dropping it sends SIGKILL, so a failing test leaves no run stuck on its FIFO.
struct Run(Child);

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn signal(name: &str, target: &str) {
    Ran::of(Command::new("sh").args(["-c", &format!("kill -{name} {target}")])).exits(0);
}

/// Returns once the run has swapped the certificates.
fn begin(project: &Project, line: &str) -> Run {
    let run = Run(command(project, line).process_group(0).stdout(Stdio::null()).spawn().unwrap());
    eventually("our key is there", || {
        fs::read_to_string(project.path("certs/tls.key")).is_ok_and(|it| it.contains("PRIVATE"))
    });
    run
}

/// As when a container is killed: nothing is left to clean up.
fn kill_with_its_cleaners(mut run: Run) {
    let mut children = String::new();
    for thread in fs::read_dir(format!("/proc/{}/task", run.0.id())).unwrap() {
        children +=
            &fs::read_to_string(thread.unwrap().path().join("children")).unwrap_or_default();
    }
    signal("KILL", &format!("{children} {}", run.0.id()));
    run.0.wait().unwrap();
}

fn all_is_eventually_as_before(project: &Project) {
    eventually("nothing of ours is left", || {
        names(project, "tmp").is_empty() && names(project, "certs") == THEIRS
    });
    assert_eq!(project.read("certs/tls.crt"), "their certificate");
    assert_eq!(project.read("certs/tls.key"), "their key");
}

#[test]
fn sigkill_to_its_process_group_before_the_program_starts_leaves_nothing() {
    let project = project();
    let mut run = begin(&project, STUCK);
    assert_eq!(names(&project, "tmp").len(), 1);
    signal("KILL", &format!("-{}", run.0.id()));
    run.0.wait().unwrap();
    all_is_eventually_as_before(&project);
}

#[test]
fn a_second_ctrl_c_leaves_nothing() {
    let project = project();
    let mut run = begin(&project, STUCK);
    // Two signals in quick succession may arrive as one.
    eventually("it has ended", || {
        signal("INT", &run.0.id().to_string());
        run.0.try_wait().unwrap().is_some()
    });
    assert_eq!(run.0.wait().unwrap().code(), Some(3));
    all_is_eventually_as_before(&project);
}

#[test]
fn sigkill_leaves_nothing_though_the_program_keeps_writing() {
    let project = project();
    project.write("agent.sh", "touch up; while :; do mkdir -p $TMPDIR/cache; done");
    let run = begin(&project, "mqtt --sandbox off --cert-dir certs -- sh agent.sh");
    eventually("it is up", || project.path("up").exists());
    drop(run);
    all_is_eventually_as_before(&project);
}

#[test]
fn the_next_run_cleans_up_after_one_that_died_with_its_cleaners() {
    let project = project();
    kill_with_its_cleaners(begin(&project, STUCK));
    assert!(names(&project, "tmp").len() == 1 && project.path("certs/ca.crt").exists());
    Ran::of(&mut command(&project, BRIEF)).exits(3);
    all_is_eventually_as_before(&project);
}

#[test]
fn the_next_run_removes_a_certificate_folder_that_the_dead_one_made() {
    let project = project();
    fs::remove_dir_all(project.path("certs")).unwrap();
    kill_with_its_cleaners(begin(&project, STUCK));
    Ran::of(&mut command(&project, BRIEF)).exits(3);
    assert!(!project.path("certs").exists());
}

#[test]
fn a_certificate_that_the_user_wrote_after_a_kill_stays_and_so_does_the_older_one() {
    let project = project();
    kill_with_its_cleaners(begin(&project, STUCK));
    project.write("certs/tls.crt", "renewed");
    let ran = Ran::of(&mut command(&project, BRIEF)).exits(3);
    assert!(ran.stderr.contains("certs/tls.crt.earlier-1"), "{}", ran.stderr);
    assert_eq!(names(&project, "certs"), ["tls.crt", "tls.crt.earlier-1", "tls.key"]);
    assert_eq!(project.read("certs/tls.crt"), "renewed");
    assert_eq!(project.read("certs/tls.crt.earlier-1"), "their certificate");
    assert_eq!(project.read("certs/tls.key"), "their key");
}

#[test]
fn a_run_leaves_alone_the_folder_of_a_live_run_and_the_user_s_copy_of_it() {
    let project = project();
    let _live = begin(&project, STUCK);
    let folder = project.path("tmp").join(&names(&project, "tmp")[0]);
    let copy = project.path("tmp/crashloop-copy");
    Ran::of(Command::new("cp").arg("-r").args([&folder, &copy])).exits(0);
    Ran::of(&mut command(&project, "mqtt --cases 1 -- true")).exits(3);
    assert!(folder.exists() && copy.exists());
}

#[test]
fn read_only_subfolders_go_and_what_a_symlink_leads_to_is_untouched() {
    let script = "set -e; ln -sfn $PWD/certs $TMPDIR/link; mkdir -p $TMPDIR/a/b; cd $TMPDIR
        touch a/b/file; chmod 0 a/b; chmod 500 a .; cd $OLDPWD; touch up; exec sleep 600";
    for ending in ["TERM", "KILL"] {
        let project = project();
        project.write("agent.sh", script);
        fs::set_permissions(project.path("certs"), Permissions::from_mode(0o751)).unwrap();
        // Started through a descriptor, as another user may not be able to reach the binary.
        let mut command = Command::new("/proc/self/fd/0");
        command.stdin(File::open(env!("CARGO_BIN_EXE_crashloop")).unwrap()).stdout(Stdio::null());
        command.args(["mqtt", "--", "sh", "agent.sh"]);
        command.current_dir(project.path("")).env("TMPDIR", project.path("tmp"));
        // No permission stops root.
        if project.path("").metadata().unwrap().uid() == 0 {
            for folder in ["", "tmp", "certs"] {
                chown(project.path(folder), Some(NOBODY), Some(NOBODY)).unwrap();
            }
            command.uid(NOBODY).gid(NOBODY);
        }
        let mut run = Run(command.spawn().unwrap());
        eventually("it is up", || project.path("up").exists());
        signal(ending, &run.0.id().to_string());
        run.0.wait().unwrap();
        all_is_eventually_as_before(&project);
        assert_eq!(project.path("certs").metadata().unwrap().mode() & 0o777, 0o751);
    }
}
