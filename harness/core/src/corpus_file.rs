//! One entry of a corpus as a file. Its name is a digest of its content, so folders merge by copying.

use crate::json_file::{self, FileError};
use crate::{Step, WriteError, secrets, store};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::Path;

const FORMAT: u64 = 1;
const NOUN: &str = "corpus entry";

#[derive(Serialize, Deserialize)]
struct File<S> {
    format: u64,
    /// The steps in words, for whoever reviews the folder.
    #[serde(default)]
    summary: Vec<String>,
    steps: Vec<S>,
}

/// Fails unless entries can be saved in `folder`.
pub fn prepare(folder: &Path) -> Result<(), WriteError> {
    store::probe(folder)
}

/// Writes `steps` into `folder` with no secret, and says whether it lacked them.
pub fn save<S: Step>(folder: &Path, steps: &[S]) -> Result<bool, WriteError> {
    let file = File {
        format: FORMAT,
        summary: steps.iter().map(|step| secrets::mask(&step.to_string())).collect(),
        steps: steps.iter().map(masked).collect(),
    };
    let digest = Sha256::digest(Value::from(file.steps.clone()).to_string());
    let name: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    let path = folder.join(name + ".json");
    if load::<S>(&path).is_ok() {
        return Ok(false);
    }
    let text = serde_json::to_string_pretty(&file).expect("a step has only string keys") + "\n";
    store::write_keeping_earlier(&path, text.as_bytes()).map(|()| true)
}

/// The steps of the entry at `path`, with the secrets that this run was given.
pub fn load<S: Step>(path: &Path) -> Result<Vec<S>, FileError> {
    let mut content = json_file::parse(&json_file::read(path)?, path, NOUN, FORMAT)?;
    let mut lacking = BTreeSet::new();
    secrets::each_string(&mut content, &mut |text| *text = secrets::fill(text, &mut lacking));
    Ok(json_file::typed::<File<S>>(content, path, NOUN)?.steps)
}

fn masked<S: Step>(step: &S) -> Value {
    let mut step = serde_json::to_value(step).expect("a step has only string keys");
    secrets::each_string(&mut step, &mut |text| *text = secrets::hide_in_input(text));
    step
}
