//! A fixed certificate folder. The tests of the binary cover runs that are killed.

use crate::{PATIENCE, shell};
use crashloop_program::net::Certificates;
use crashloop_program::{Endpoints, Exit, LaunchError, Program};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use tempfile::TempDir;

const THEIRS: [&str; 2] = ["tls.crt: their certificate", "tls.key: their key"];

fn their_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("tls.crt"), "their certificate").unwrap();
    fs::write(folder.path().join("tls.key"), "their key").unwrap();
    folder
}

/// Each entry's name, and its content or where it links to.
fn listing(folder: impl AsRef<Path>) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let content = match fs::read_link(entry.path()) {
            Ok(target) => format!("-> {}", target.display()),
            Err(_) => fs::read_to_string(entry.path()).unwrap_or_else(|_| "a folder".into()),
        };
        lines.push(format!("{}: {content}", entry.file_name().display()));
    }
    lines.sort();
    lines
}

/// `script` runs in the folder, once it has seen our certificates there.
fn prepare(folder: impl AsRef<Path>, script: &str) -> Result<Program, LaunchError> {
    let mut launch = shell(&format!(
        "set -e; cd {{cert_dir}}; for file in ca.crt tls.crt tls.key; do \
         cmp $file $TMPDIR/k8s-webhook-server/serving-certs/$file; done; {script}"
    ));
    launch.cert_dir = Some(folder.as_ref().into());
    Program::prepare(&launch, &Endpoints::default())
}

fn run_to_its_end(mut program: Program) {
    program.start().unwrap();
    assert_eq!(program.wait(PATIENCE), Some(Exit::Code(0)), "{}", program.tail(20));
}

fn run(folder: impl AsRef<Path>, script: &str) {
    run_to_its_end(prepare(folder, script).unwrap());
}

#[test]
fn the_user_s_files_are_back_after_each_of_several_programs() {
    let folder = their_folder();
    for _ in 0..3 {
        run(&folder, "grep -q 'their key' tls.key.before-crashloop");
        assert_eq!(listing(&folder), THEIRS);
    }
}

#[test]
fn an_overlapping_run_is_refused_under_any_name_of_the_folder_and_disturbs_nothing() {
    let (folder, elsewhere) = (their_folder(), TempDir::new().unwrap());
    let alias = elsewhere.path().join("alias");
    symlink(&folder, &alias).unwrap();
    let first = prepare(&folder, "true").unwrap();
    let refusal = prepare(&alias, "true").unwrap_err().to_string();
    assert!(refusal.contains("alias is in use by another crashloop run"), "{refusal}");
    run_to_its_end(first);
    assert_eq!(listing(&folder), THEIRS);
}

#[test]
fn a_file_that_is_rewritten_during_a_run_is_kept_beside_the_original() {
    let folder = their_folder();
    run(&folder, "printf one > tls.crt; printf two > ca.crt; rm tls.key");
    run(&folder, "printf three > new; mv new tls.crt");
    let kept = ["tls.crt.rewritten-1: one", "tls.crt.rewritten-2: three"];
    assert_eq!(listing(&folder), ["ca.crt: two", kept[0], kept[1], THEIRS[0], THEIRS[1]]);
}

#[test]
fn the_user_s_files_outlive_a_program_that_removes_the_folder() {
    let folder = their_folder();
    let key = folder.path().join("tls.key");
    fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
    run(&folder, "rm -r {cert_dir}");
    assert_eq!(listing(&folder), THEIRS);
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_file_that_the_user_puts_back_during_a_run_stays() {
    let folder = their_folder();
    run(&folder, "mv tls.key.before-crashloop tls.key");
    assert_eq!(listing(&folder), THEIRS);
}

#[test]
fn the_symlinks_of_a_mounted_secret_are_never_written_through() {
    let (data, folder) = (their_folder(), TempDir::new().unwrap());
    symlink(&data, folder.path().join("..data")).unwrap();
    for name in ["ca.crt", "tls.crt", "tls.key"] {
        symlink(format!("..data/{name}"), folder.path().join(name)).unwrap();
    }
    let before = listing(&folder);
    run(&folder, "true");
    assert_eq!(listing(&folder), before);
    assert_eq!(listing(&data), THEIRS);
}

#[test]
fn folders_that_were_made_for_the_run_are_removed_and_no_others() {
    let parent = TempDir::new().unwrap();
    run(parent.path().join("etc/certs"), "true");
    assert_eq!(listing(&parent), [""; 0]);
    run(&parent, "true");
    run(parent.path().join("certs"), "printf mine > notes");
    assert_eq!(listing(parent.path().join("certs")), ["notes: mine"]);
}

#[test]
fn a_file_in_place_of_the_folder_is_refused() {
    let folder = their_folder();
    let refusal = prepare(folder.path().join("tls.crt"), "true").unwrap_err().to_string();
    assert!(refusal.ends_with("tls.crt: not a directory"), "{refusal}");
    assert_eq!(listing(&folder), THEIRS);
}

/// The user's folder as a killed run of release 0.1.0 left it.
fn left_by_release_0_1_0() -> TempDir {
    let folder = their_folder();
    for file in ["tls.crt", "tls.key"].map(|name| folder.path().join(name)) {
        fs::rename(&file, file.with_added_extension("before-crashloop")).unwrap();
    }
    Certificates::generate(&[]).unwrap().write_to(folder.path()).unwrap();
    folder
}

#[test]
fn what_a_killed_run_of_release_0_1_0_left_is_undone() {
    let folder = left_by_release_0_1_0();
    run(&folder, "true");
    assert_eq!(listing(&folder), THEIRS);
}

#[test]
fn what_the_user_wrote_after_a_killed_run_of_release_0_1_0_stays() {
    let folder = left_by_release_0_1_0();
    let ca = fs::read_to_string(folder.path().join("ca.crt")).unwrap();
    fs::write(folder.path().join("ca.crt"), ca.repeat(2)).unwrap();
    fs::write(folder.path().join("tls.key"), "newer key").unwrap();
    run(&folder, "true");
    let bundle = format!("ca.crt: {ca}{ca}");
    let expected = [&bundle, THEIRS[0], "tls.key.earlier-1: their key", "tls.key: newer key"];
    assert_eq!(listing(&folder), expected);
}

#[test]
fn the_user_s_own_copy_of_our_certificates_is_the_user_s() {
    let folder = TempDir::new().unwrap();
    Certificates::generate(&[]).unwrap().write_to(folder.path()).unwrap();
    let before = listing(&folder);
    run(&folder, "true");
    assert_eq!(listing(&folder), before);
}
