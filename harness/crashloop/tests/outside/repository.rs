//! The working tree as a git repository, so that what is tested need not be committed.

use std::fs;
use std::path::Path;
use std::process::Command;

use walkdir::WalkDir;

use crate::output_of;

/// The same files give the same commit, which Cargo then need not fetch or build again.
pub fn publish(root: &Path, repository: &Path) {
    let _ = fs::remove_dir_all(repository);
    for part in ["Cargo.toml", "harness", "loom-tests", "scenarios"] {
        copy(&root.join(part), &repository.join(part));
    }
    for arguments in ["init --initial-branch main", "add .", "commit --message snapshot"] {
        let mut git = Command::new("git");
        // A hook that runs the tests sets these, and they name the user's own repository.
        git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "test");
            git.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
            git.env(format!("GIT_{role}_DATE"), "2026-01-01T00:00:00Z");
        }
        output_of(git.current_dir(repository).args(arguments.split(' ')));
    }
}

/// Copies a file, or a folder with all that it holds.
pub fn copy(from: &Path, to: &Path) {
    for entry in WalkDir::new(from).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let inside = entry.path().strip_prefix(from).unwrap();
            let to = if entry.depth() == 0 { to.to_owned() } else { to.join(inside) };
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            fs::copy(entry.path(), to).unwrap();
        }
    }
}
