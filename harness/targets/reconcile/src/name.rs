//! The names of objects, as steps and findings give them.

use std::fmt;

use crashloop_manifest::json::{Json, each_string};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Where copies of the samples are created under their own names.
pub(super) const SECOND_NAMESPACE: &str = "crashloop-second";
const NAME_SHOWN_MAX: usize = 50;

/// Names an object as a manifest does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(missing_docs)]
pub struct ObjectName {
    pub api_version: String,
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    /// The name of `object`.
    pub fn of(object: &Value) -> Self {
        Self {
            api_version: object["apiVersion"].text().into(),
            kind: object["kind"].text().into(),
            namespace: object["metadata"]["namespace"].text().into(),
            name: object["metadata"]["name"].text().into(),
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = short_name(&self.name);
        match self.namespace.as_str() {
            "" => write!(f, "{} {name}", self.kind),
            namespace => write!(f, "{} {namespace}/{name}", self.kind),
        }
    }
}

/// A long name with each long run of one character written as `p{249}`. Distinct names stay distinct.
pub(super) fn short_name(name: &str) -> String {
    if name.len() <= NAME_SHOWN_MAX {
        return name.to_owned();
    }
    let characters: Vec<char> = name.chars().collect();
    let runs = characters.chunk_by(char::eq).map(|run| match run.len() {
        ..10 => run.iter().collect(),
        length => format!("{}{{{length}}}", run[0]),
    });
    runs.collect()
}

/// Whether any text of `object`, outside its metadata, is `name`.
pub(super) fn refers_to(object: &Value, name: &str) -> bool {
    let (mut object, mut is_named) = (object.clone(), false);
    object.remove("metadata");
    each_string(&mut object, &mut |text| is_named |= text == name);
    is_named
}
