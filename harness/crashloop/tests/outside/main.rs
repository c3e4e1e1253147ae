//! A user's crate, which depends on `crashloop` by git and holds the examples of the docs.

mod package;
mod repository;

use std::path::Path;
use std::process::Command;

/// What `command` prints, if it succeeds.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    let [printed, errors] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(output.status.success(), "{command:?}\n{printed}\n{errors}");
    printed
}

fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

#[test]
#[ignore = "needs git, and builds a crate"]
fn a_crate_with_only_the_simulator_builds_without_the_broker_and_passes_the_examples() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (repository, user) = (scratch.join("outside/crashloop"), scratch.join("outside/user"));
    repository::publish(root, &repository);
    let examples = package::write(root, &repository, &user);

    let tree = output_of(&mut cargo(&user, "tree --package site-operator --prefix none"));
    let has = |name: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
    assert!(has("crashloop-sim") && tree.contains("(file://"), "{tree}");
    for unwanted in ["rumqttd", "rumqttc", "loom", "shuttle", "rcgen", "clap", "maud"] {
        assert!(!has(unwanted), "{unwanted} is among:\n{tree}");
    }

    // Selecting the ballast too only changes the features of dependencies, to those built already.
    let is_full = std::env::var_os("CRASHLOOP_FULL").is_some();
    let selection = if is_full { "--package site-operator" } else { "--workspace" };
    let mut test = cargo(&user, &format!("test {selection} --test examples"));
    test.env("CARGO_TARGET_DIR", scratch.parent().unwrap());
    test.envs((!is_full).then_some(("CRASHLOOP_CASES", "20")));
    let printed = output_of(&mut test);
    assert!(examples > 1 && printed.contains(&format!("ok. {examples} passed")), "{printed}");
}
