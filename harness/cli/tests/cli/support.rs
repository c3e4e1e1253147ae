//! Running the binary in a folder of its own.

use serde_json::Value;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// The repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn is_full() -> bool {
    std::env::var_os("CRASHLOOP_FULL").is_some()
}

/// What an earlier release stored.
pub fn format_1(relative: &str) -> String {
    format!("{}/tests/format-1/{relative}", env!("CARGO_MANIFEST_DIR"))
}

/// The example of `harness/targets/webhook`, which takes a flaw as its argument.
pub fn small_webhook() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_crashloop")).with_file_name("examples/small-webhook")
}

/// The example of `harness/targets/controller`, which handles ConfigMaps.
pub fn small_controller() -> PathBuf {
    small_webhook().with_file_name("small-controller")
}

/// An empty working folder.
pub struct Project(TempDir);

/// A finished command.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        std::fs::write(self.path(relative), content).unwrap();
    }

    /// Copies a file of the repository to `relative`.
    pub fn copy(&self, file: &str, relative: &str) {
        self.write(relative, std::fs::read(root().join(file)).unwrap());
    }

    /// Copies a folder of the repository into the working folder.
    pub fn copy_folder(&self, folder: &str) {
        let folder = root().join(folder);
        for entry in walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let relative = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap();
                self.write(relative, std::fs::read(entry.path()).unwrap());
            }
        }
    }

    /// Builds the Go program in a folder of the repository, as `output`.
    pub fn build_go(&self, folder: &str, output: &str, flags: &[&str]) {
        let mut go = Command::new("go");
        go.current_dir(root().join(folder)).args(["build", "-o"]).arg(self.path(output));
        Ran::of(go.args(flags)).exits(0);
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative))
            .unwrap_or_else(|cause| panic!("{relative}: {cause}"))
    }

    pub fn json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crashloop"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    pub fn crashloop(&self, arguments: &[impl AsRef<OsStr>]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a command line whose arguments hold no spaces.
    pub fn line(&self, line: &str) -> Ran {
        self.crashloop(&line.split_whitespace().collect::<Vec<_>>())
    }

    /// Runs a line in a shell, where `$0` is crashloop.
    pub fn shell(&self, line: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args(["-c", line, env!("CARGO_BIN_EXE_crashloop")]).current_dir(self.0.path());
        Ran::of(&mut shell)
    }

    /// The paths of the findings that the report in `out` lists.
    pub fn findings(&self, out: &str) -> Vec<String> {
        let report = self.json(&format!("{out}/report.json"));
        let listed = report["findings"].as_array().unwrap();
        listed.iter().map(|it| format!("{out}/{}", it["file"].as_str().unwrap())).collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        // A backtrace would be most of the cost of each crash.
        let output = command.env_remove("RUST_BACKTRACE").output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no {words:?} in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The first replay command that it printed.
    pub fn replay_line(&self) -> &str {
        let line = self.stdout.lines().find_map(|line| line.strip_prefix("replay: "));
        line.unwrap_or_else(|| panic!("no replay line in:\n{}\n{}", self.stdout, self.stderr))
    }

    /// Exit code 2, with `cause` in the message.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Self {
        assert!(self.stderr.contains(cause), "no {cause:?} in:\n{}\n{}", self.stdout, self.stderr);
        self.exits(2)
    }
}
