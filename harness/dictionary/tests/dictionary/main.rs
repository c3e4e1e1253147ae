//! What is taken from programs of each kind, and from their output.

mod go;
mod native;
mod scripts;
mod text;

use std::fs;
use std::path::Path;

use crashloop_manifest::Term;
use tempfile::TempDir;

/// A folder with these files.
fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// The groups of the program that `command` starts in `folder`, whose API group is under `acme.io`.
fn groups(command: &[&str], folder: &Path) -> Vec<String> {
    let command: Vec<String> = command.iter().map(|word| word.to_string()).collect();
    let domains = ["widgets.acme.io".into()];
    let dictionary = crashloop_dictionary::of_program(&command, Some(folder), &domains);
    dictionary.groups.iter().map(|group| shown(group)).collect()
}

/// A group on one line, with each key in brackets.
fn shown(group: &[Term]) -> String {
    let terms = group.iter().map(|term| match term {
        Term::Key(key) => format!("[{key}]"),
        Term::Word(word) => word.clone(),
    });
    terms.collect::<Vec<_>>().join(" ")
}
