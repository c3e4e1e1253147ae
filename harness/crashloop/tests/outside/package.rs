//! Writing the user's crate: the example operator, with the docs' examples as its tests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::repository::copy;
use crate::{cargo, output_of};

/// Where the README says that the repository is.
const ADDRESS: &str = "<this repository's URL>";

const MANIFEST: &str = r#"
[workspace]
members = ["ballast"]

[package]
name = "site-operator"
edition = "2024"

[dependencies]
fastrand = "2"
futures = "0.3"
k8s-openapi = { version = "*", features = ["latest"] }
kube = { version = "*", default-features = false, features = ["client", "derive", "runtime"] }
schemars = "1"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
tokio = { version = "1", features = ["time"] }
"#;

const LIBRARY: &str = "
pub mod bug;
mod controller;
mod site;

pub use site::Site;

pub async fn run(client: kube::Client) {
    controller::run(client, None).await;
}
";

/// Returns how many tests it has.
pub fn write(root: &Path, repository: &Path, user: &Path) -> usize {
    let read = |path: &str| fs::read_to_string(root.join(path)).unwrap();
    let write = |path: &str, text: &str| {
        fs::create_dir_all(user.join(path).parent().unwrap()).unwrap();
        fs::write(user.join(path), text).unwrap();
    };
    let _ = fs::remove_dir_all(user);
    copy(&root.join("harness/targets/sim/examples/operator"), &user.join("src"));
    copy(&root.join("harness/targets/sim/tests/findings"), &user.join("tests/findings"));
    copy(&root.join("Cargo.lock"), &user.join("Cargo.lock"));
    write("src/lib.rs", LIBRARY);

    let readme = read("README.md");
    let section = readme.split("\n## ").find(|it| it.starts_with("Test a kube-rs")).unwrap();
    let released = read("harness/crashloop/tests/released/simulation.md");
    // The released examples come first, so each keeps its number.
    let pages = [&released, section, &read("docs/simulation.md")];
    let mut examples = Vec::new();
    for example in pages.into_iter().flat_map(|page| blocks(page, "rust")) {
        if !examples.contains(&example) {
            examples.push(example);
        }
    }
    let modules =
        examples.iter().enumerate().map(|(n, it)| format!("mod example_{n} {{\n{it}}}\n"));
    write("tests/examples.rs", &modules.collect::<String>());

    let dependency = blocks(section, "toml").next().unwrap();
    let dependency = dependency.replace(ADDRESS, &format!("file://{}", repository.display()));
    let workspace: toml::Table = read("Cargo.toml").parse().unwrap();
    let profile = toml::to_string(&BTreeMap::from([("profile", &workspace["profile"])])).unwrap();
    write("Cargo.toml", &[MANIFEST, &dependency, &profile].join("\n"));
    write("ballast/Cargo.toml", &ballast(root));
    write("ballast/src/lib.rs", "");
    examples.iter().map(|example| example.matches("#[test]").count()).sum()
}

fn blocks<'a>(markdown: &'a str, language: &str) -> impl Iterator<Item = &'a str> {
    let fenced = markdown.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| Some(block.strip_prefix(language)?.trim_start()))
}

/// A package that is never built. It asks for the features that our workspace asks for.
fn ballast(root: &Path) -> String {
    let metadata = output_of(&mut cargo(root, "metadata --no-deps --format-version 1"));
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut wanted = BTreeMap::<_, (bool, BTreeSet<_>)>::new();
    let all = list(&metadata["packages"]).into_iter().flat_map(|it| list(&it["dependencies"]));
    for dependency in all.filter(|it| it["path"].is_null()) {
        let entry =
            wanted.entry((text(&dependency["name"]), text(&dependency["req"]))).or_default();
        entry.0 |= dependency["uses_default_features"] == true;
        entry.1.extend(list(&dependency["features"]).iter().map(text));
    }
    let dependencies = wanted.into_iter().map(|((name, version), (defaults, features))| {
        (name, json!({"version": version, "default-features": defaults, "features": features}))
    });
    let package = json!({"name": "ballast", "edition": "2024"});
    toml::to_string(&json!({"package": package, "dependencies": Value::from_iter(dependencies)}))
        .unwrap()
}
