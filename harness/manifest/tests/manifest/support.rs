//! Fixtures that several tests share.

use std::path::PathBuf;
use std::sync::LazyLock;

use crashloop_manifest::{Bundle, Kind, Mutator, Stage, read_str};
use serde_json::Value;

static FIXTURES: LazyLock<Bundle> = LazyLock::new(|| {
    Bundle::load(&[PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")], &[]).unwrap()
});

/// The fixture of this kind.
pub fn sample(kind: &str) -> (Kind, Value) {
    let document = FIXTURES.samples.iter().find(|it| it.kind() == Some(kind)).unwrap();
    (FIXTURES.kind_of(&document.value), document.value.clone())
}

pub fn mutator(kind: &str, stage: Stage) -> Mutator {
    let (kind, sample) = sample(kind);
    Mutator::new(&kind, sample, stage).unwrap()
}

pub fn yaml(text: &str) -> Value {
    read_str("test.yaml", text).unwrap().remove(0).value
}

/// The fixture of this kind, with the value at a JSON pointer replaced or added.
pub fn sample_with(kind: &str, pointer: &str, value: &str) -> (Kind, Value) {
    let (kind, mut object) = sample(kind);
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[key] = yaml(&format!("it: {value}"))["it"].take();
    (kind, object)
}

/// Asserts that each change to a fixture is refused, with an error that starts as given.
pub fn assert_refused(kind: &str, changes: &[(&str, &str, &str)]) {
    for (pointer, value, error) in changes {
        let (kind, object) = sample_with(kind, pointer, value);
        let refusal = kind.admit(object, Stage::Stored).expect_err(pointer).to_string();
        assert!(refusal.starts_with(error), "{pointer} = {value}: {refusal}");
    }
}
