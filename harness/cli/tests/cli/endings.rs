//! Runs that are interrupted, killed, or cannot write.

use crate::support::{Project, Ran, format_1};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Starts a command, and returns once it has printed its seed.
fn begin(project: &Project, line: &str) -> Child {
    let arguments: Vec<_> = line.split_whitespace().collect();
    let mut child = project.command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    let mut first = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut first).unwrap();
    assert!(first.starts_with("seed "), "{first}");
    child
}

#[test]
fn ctrl_c_still_writes_the_reports_even_with_its_pipe_closed() {
    for line in ["soak --interval 1m", "run webhook-startup --variant fixed --variant upstream-fix"]
    {
        let project = Project::new();
        let mut child = begin(&project, line);
        assert!(
            Command::new("kill")
                .args(["-INT", &child.id().to_string()])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().code(), Some(3), "{line}");
        assert_eq!(project.json("reports/latest/report.json")["verdict"], "inconclusive");
    }
}

#[test]
fn killed_at_any_moment_a_run_leaves_only_whole_files() {
    let project = Project::new();
    let line = |seed| {
        format!("run concurrent-register --variant buggy --cases 20 --seed {seed} --out out")
    };
    project.line(&line(0));
    for seed in 1..=12 {
        let mut child = begin(&project, &line(seed));
        std::thread::sleep(Duration::from_millis(seed * seed * 3));
        child.kill().and_then(|()| child.wait()).unwrap();
        // Both load every finding, and exit with 2 on a file that is not whole.
        assert_ne!(project.line("report out --out merged").code, Some(2));
        assert!(project.read("out/report.html").ends_with("</html>"));
    }
    project.line("replay out").exits(1);
}

#[test]
fn a_disk_that_fills_up_gives_a_clear_error_and_still_prints_the_findings() {
    let project = Project::new();
    let limited = "trap '' XFSZ; ulimit -f 1; exec \"$0\" run --variant split-lock --out \"$1\"";
    let mut command = Command::new("sh");
    command.args(["-c", limited, env!("CARGO_BIN_EXE_crashloop")]).arg(project.path("out"));
    Ran::of(&mut command).refuses("cannot write").says("VIOLATED one-owner");
    assert_eq!(std::fs::read_dir(project.path("out/findings")).unwrap().count(), 0);
}

#[test]
fn a_signal_to_replay_puts_the_certificates_back_and_writes_the_report() {
    for (command, signal) in
        [("controller", "TERM"), ("hook", "TERM"), ("mqtt", "INT"), ("webhook", "TERM")]
    {
        let project = Project::new();
        project.write("certs/tls.key", "their key");
        project.shell("mkfifo started").exits(0);
        let finding = format_1(&format!("programs/{command}.json"));
        let flags = ["--sandbox", "off", "--cert-dir", "certs", "--out", "out", "--", "sh", "-c"];
        let program = "echo > started; exec sleep 600";
        let arguments = [&["replay", &finding, &finding], &flags[..], &[program]].concat();
        let mut replay = project.command(&arguments).stdout(Stdio::null()).spawn().unwrap();
        project.read("started");
        assert_ne!(project.read("certs/tls.key"), "their key");
        project.shell(&format!("kill -{signal} {}", replay.id())).exits(0);

        assert_eq!(replay.wait().unwrap().code(), Some(3), "{command}");
        assert_eq!(project.read("certs/tls.key"), "their key");
        assert_eq!(std::fs::read_dir(project.path("certs")).unwrap().count(), 1);
        let report = project.json("out/report.json");
        assert_eq!(report["headline"], "Inconclusive: the replay was interrupted", "{command}");
        assert_eq!(report["cases"], 2);
    }
}
