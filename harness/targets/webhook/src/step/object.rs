//! The object of a request: a sample, its edits, and what shrinking has cut away.

use crashloop_core::Step;
use crashloop_manifest::{Edit, Mutant, Path, Segment};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

const NEVER_CUT: [&str; 5] =
    ["apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Object {
    #[serde(flatten)]
    pub mutant: Mutant,
    /// Parts of the sample that play no part in the failure. An index cuts its list short there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut: Vec<Path>,
}

impl From<Mutant> for Object {
    fn from(mutant: Mutant) -> Self {
        Self { mutant, cut: Vec::new() }
    }
}

impl Object {
    pub fn edited(&self) -> Value {
        self.cut_down(self.mutant.value())
    }

    pub fn unedited(&self) -> Value {
        self.cut_down(Value::clone(&self.mutant.sample))
    }

    fn cut_down(&self, mut value: Value) -> Value {
        for path in &self.cut {
            while path.get(&value).is_some() && !path.segments().is_empty() {
                Edit::Remove { path: path.clone() }.apply(&mut value);
            }
        }
        value
    }

    /// Fewer edits, then less of the sample. Cuts go in one pass, so each is tried once.
    pub fn simpler(&self) -> Vec<Self> {
        let mutants = self.mutant.simpler().into_iter();
        let mut places = Vec::new();
        collect_places(&Path::default(), &self.edited(), &mut places);
        let is_edited = |path: &Path| {
            let mut edited = self.mutant.edits.iter().map(Edit::path);
            edited.any(|it| it.starts_with(path) || path.starts_with(it))
        };
        places.retain(|path| {
            self.cut.last().is_none_or(|last| path > last)
                && !NEVER_CUT.iter().any(|kept| *path == Path::from(*kept))
                && !is_edited(path)
        });
        let cuts = places.into_iter().map(|path| Self {
            mutant: self.mutant.clone(),
            cut: self.cut.iter().cloned().chain([path]).collect(),
        });
        mutants.map(|mutant| Self { mutant, cut: self.cut.clone() }).chain(cuts).collect()
    }
}

/// `items` without its first, then without its second, and so on.
pub(super) fn each_left_out<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    (0..items.len()).map(|index| [&items[..index], &items[index + 1..]].concat())
}

/// Each place inside `value`, in order, but for the first item of a list.
fn collect_places(at: &Path, value: &Value, places: &mut Vec<Path>) {
    let items = value.as_array().into_iter().flatten().enumerate().map(|(n, it)| (at.index(n), it));
    let entries = value.as_object().into_iter().flatten().map(|(key, it)| (at.key(key), it));
    for (path, child) in items.chain(entries) {
        if path.segments().last() != Some(&Segment::Index(0)) {
            places.push(path.clone());
        }
        collect_places(&path, child, places);
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sample = &self.mutant.sample;
        let [kind, name] = [&sample["kind"], &sample["metadata"]["name"]].map(Value::as_str);
        write!(f, "{} {}", kind.unwrap_or_default(), name.unwrap_or_default())?;
        if !self.mutant.edits.is_empty() {
            write!(f, " {}", self.mutant)?;
        }
        if !self.cut.is_empty() {
            f.write_str(" (cut down)")?;
        }
        Ok(())
    }
}
