//! Label selectors.

use crate::review::or_default;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

/// A `LabelSelector`. The default one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    #[serde(deserialize_with = "or_default", alias = "matchAnnotations")]
    match_labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default")]
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
struct Requirement {
    key: String,
    operator: Operator,
    #[serde(default, deserialize_with = "or_default")]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Requirement {
    fn holds(&self, labels: &Value) -> bool {
        let value = labels[&self.key].as_str();
        let is_listed = self.values.iter().any(|listed| Some(listed.as_str()) == value);
        match self.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

impl LabelSelector {
    /// `None` if it is malformed. Null matches everything.
    pub fn parse(selector: &Value) -> Option<Self> {
        or_default(selector).ok()
    }

    /// Whether it asks for nothing.
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    /// `labels` is a map of strings, or null.
    pub fn matches(&self, labels: &Value) -> bool {
        self.match_labels.iter().all(|(key, value)| labels[key] == **value)
            && self.match_expressions.iter().all(|requirement| requirement.holds(labels))
    }

    /// Changes `labels` no more than it takes to match, unless the selector contradicts itself.
    pub fn satisfy(&self, labels: &mut Value) {
        let mut map = labels.as_object().cloned().unwrap_or_default();
        for requirement in self.match_expressions.iter().filter(|it| !it.holds(labels)) {
            let Requirement { key, operator, values } = requirement;
            match operator {
                Operator::NotIn | Operator::DoesNotExist => map.remove(key),
                _ => map.insert(key.clone(), values.first().map_or("true", String::as_str).into()),
            };
        }
        map.extend(self.match_labels.iter().map(|(key, value)| (key.clone(), (**value).into())));
        *labels = map.into();
    }
}
