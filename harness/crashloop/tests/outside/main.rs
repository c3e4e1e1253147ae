//! A user's crate, which depends on `crashloop` by git and holds the examples of the docs.

#[path = "../common/mod.rs"]
mod common;
mod package;
mod repository;

use std::path::Path;

use common::{cargo, output_of};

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
    for unwanted in ["rumqttc", "loom", "shuttle", "rcgen", "clap", "maud"] {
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

    test.args(["--", "--nocapture", "example_0::"]);
    test.envs([("CRASHLOOP_SEED", "77"), ("CRASHLOOP_CASES", "3"), ("CRASHLOOP_IN_PROCESS", "1")]);
    let printed = output_of(&mut test);
    for words in [": 3 cases", "CRASHLOOP_SEED=77", "runs do not repeat exactly"] {
        assert!(printed.contains(words), "no {words:?} in:\n{printed}");
    }
}
