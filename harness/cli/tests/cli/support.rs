//! Running the binary in a folder of its own.

use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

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

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative))
            .unwrap_or_else(|cause| panic!("{relative}: {cause}"))
    }

    pub fn json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_crashloop"));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    pub fn crashloop(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a command line whose arguments hold no spaces.
    pub fn line(&self, line: &str) -> Ran {
        self.crashloop(&line.split_whitespace().collect::<Vec<_>>())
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
        let output = command.output().unwrap();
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

    /// Exit code 2, with `cause` in the message.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Self {
        assert!(self.stderr.contains(cause), "no {cause:?} in:\n{}\n{}", self.stdout, self.stderr);
        self.exits(2)
    }
}
