//! Rustdoc's JSON of `crashloop` and of the crates beneath it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::{cargo, output_of};

/// Hidden items are listed too: hiding one takes nothing away from a user.
pub const JSON_FLAGS: [&str; 4] =
    ["-Zunstable-options", "--output-format=json", "--document-hidden-items", "--cap-lints=allow"];

/// Methods of `Simulation` for our own tests, which have always been hidden.
const NEVER_PUBLIC: [&str; 3] = ["histories", "histories_in", "search_among"];

/// Each crate's JSON, by its name.
pub type Crates = BTreeMap<String, Value>;

/// Each of our crates that a user with all features builds, and its features.
pub fn features() -> BTreeMap<String, Vec<String>> {
    let arguments = "tree --package crashloop --all-features --edges normal --prefix none --format";
    let tree = output_of(cargo(".", arguments).arg("{lib}|{f}|"));
    let mut crates = BTreeMap::new();
    for line in tree.lines().filter(|line| line.starts_with("crashloop")) {
        let fields: Vec<_> = line.split('|').collect();
        crates.insert(fields[0].into(), fields[1].split_terminator(',').map(Into::into).collect());
    }
    crates
}

/// `cargo doc` would check every dependency again. The doctests' flags name those already built.
pub fn document(features: &BTreeMap<String, Vec<String>>) -> Crates {
    let folder = tempfile::tempdir().unwrap();
    for (name, features) in features {
        let mut flags = Vec::from(JSON_FLAGS.map(String::from));
        flags.extend(features.iter().map(|feature| format!("--cfg=feature=\"{feature}\"")));
        fs::write(folder.path().join(format!("{name}.flags")), flags.join("\n")).unwrap();
    }
    let wrapper = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/api/rustdoc.sh");
    let mut doctests = cargo(".", "test --workspace --doc");
    output_of(doctests.env("RUSTDOC", wrapper).env("API_FOLDER", folder.path()));
    features.keys().map(|name| (name.clone(), read(folder.path(), name))).collect()
}

pub fn read(folder: &Path, name: &str) -> Value {
    let file = fs::read(folder.join(format!("{name}.json"))).unwrap();
    let mut json: Value = serde_json::from_slice(&file).unwrap();
    let index = json["index"].as_object_mut().unwrap();
    index.retain(|_, item| !NEVER_PUBLIC.iter().any(|name| item["name"] == *name));
    json
}
