//! `crashloop init`

mod manifests;
mod program;

use crate::config::FILE_NAME;
use crate::exit::{Exit, Failure};
use crate::terminal::say;
use crashloop_core::text;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use walkdir::WalkDir;

/// Folders that hold other people's files, build output or deliberately broken ones.
const FOREIGN: [&str; 7] =
    ["vendor", "node_modules", "target", "testdata", "third_party", "venv", "site-packages"];
const DEPTH_MAX: usize = 6;

/// Write a crashloop.toml from what is in this folder and below it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  crashloop init")]
pub struct Args {}

pub fn run(_: &Args) -> Result<Exit, Failure> {
    let files = files();
    let (found, command) = (manifests::find(&files), program::guess(&files));
    let paths = setting("file", &found.paths, &["config/crd", "config/samples"]);
    let program = setting("command", &command, &["./bin/manager"]);
    let content = format!(
        "# Each key is a flag of crashloop. A table such as [webhook] holds keys for one command.\n\n\
         # Manifests and samples.\n{paths}\n\n# The program to test. Build it first.\n{program}\n"
    );
    let written =
        std::fs::File::create_new(FILE_NAME).and_then(|mut it| it.write_all(content.as_bytes()));
    written.map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => {
            format!("{FILE_NAME} exists already: edit it, or remove it first")
        }
        _ => format!("cannot write {FILE_NAME}: {cause}"),
    })?;

    say(format!("wrote {FILE_NAME}:"));
    content.lines().for_each(|line| say(format!("  {}", text::escape_controls(line)).trim_end()));
    if found.paths.is_empty() {
        say("found no manifests: name them under `file`");
    }
    if command.is_empty() {
        say("found no program: name it under `command`");
    }
    found.commands.iter().for_each(|command| say(format!("next: crashloop {command}")));
    Ok(Exit::Passed)
}

/// The project's own files, as paths from the working folder.
fn files() -> Vec<PathBuf> {
    let walk = WalkDir::new(".").min_depth(1).max_depth(DEPTH_MAX).sort_by_file_name();
    let own = walk.into_iter().filter_entry(|entry| {
        entry.file_name().to_str().is_some_and(|it| !it.starts_with('.') && !FOREIGN.contains(&it))
    });
    let files = own.flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some(entry.path().strip_prefix(".").ok()?.to_owned())).collect()
}

/// A key with its list, or as a comment with `example` if the list is empty.
fn setting(key: &str, words: &[String], example: &[&str]) -> String {
    let list = |words: Vec<&str>| {
        let quoted = words.into_iter().map(|word| toml::Value::from(word).to_string());
        format!("{key} = [{}]", quoted.collect::<Vec<_>>().join(", "))
    };
    match words {
        [] => format!("# {}", list(example.to_vec())),
        _ => list(words.iter().map(String::as_str).collect()),
    }
}
