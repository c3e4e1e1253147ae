//! Label selectors, as objects and as query strings.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use crate::json::or_default;
use crate::names::{is_label_value, is_qualified};

/// A label selector. The default one matches everything. `Display` gives its query string.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "SelectorObject")]
pub struct LabelSelector {
    requirements: Vec<Requirement>,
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
    /// An entry of `matchLabels`, or `=` in a query.
    #[serde(skip)]
    Equals,
    #[serde(skip)]
    GreaterThan(i64),
    #[serde(skip)]
    LessThan(i64),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SelectorObject {
    // Metacontroller's annotation selectors differ only in this key.
    #[serde(deserialize_with = "or_default", alias = "matchAnnotations")]
    match_labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default")]
    match_expressions: Vec<Requirement>,
}

impl From<SelectorObject> for LabelSelector {
    fn from(object: SelectorObject) -> Self {
        let equality =
            |(key, value)| Requirement { key, operator: Operator::Equals, values: vec![value] };
        let equalities = object.match_labels.into_iter().map(equality);
        Self { requirements: equalities.chain(object.match_expressions).collect() }
    }
}

impl LabelSelector {
    /// Reads a `LabelSelector` object. `None` if it is malformed. Null matches everything.
    pub fn parse(selector: &Value) -> Option<Self> {
        or_default(selector).ok()
    }

    /// Reads a request's `labelSelector` parameter. The error is the term that is malformed.
    pub fn parse_query(query: &str) -> Result<Self, &str> {
        if query.trim().is_empty() {
            return Ok(Self::default());
        }
        let terms = split_terms(query).map(|term| Requirement::parse(term.trim()).ok_or(term));
        Ok(Self { requirements: terms.collect::<Result<_, _>>()? })
    }

    /// Whether it has no requirement.
    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// `labels` is a map of strings, or null.
    pub fn matches(&self, labels: &Value) -> bool {
        self.requirements.iter().all(|requirement| requirement.holds(labels))
    }

    /// Changes `labels` no more than it takes to match, unless the selector contradicts itself.
    pub fn satisfy(&self, labels: &mut Value) {
        let mut map = labels.as_object().cloned().unwrap_or_default();
        // An equality leaves no choice of value, so it is applied last.
        let mut requirements = Vec::from_iter(&self.requirements);
        requirements.retain(|it| it.operator == Operator::Equals || !it.holds(labels));
        requirements.sort_by_key(|it| it.operator == Operator::Equals);
        for requirement in requirements {
            match requirement.example() {
                Some(value) => map.insert(requirement.key.clone(), value.into()),
                None => map.remove(&requirement.key),
            };
        }
        *labels = map.into();
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut requirements = Vec::from_iter(&self.requirements);
        requirements.sort_by_key(|requirement| &requirement.key);
        let terms: Vec<_> = requirements.into_iter().map(Requirement::to_term).collect();
        f.write_str(&terms.join(","))
    }
}

impl Requirement {
    fn parse(term: &str) -> Option<Self> {
        let new = |key: &str, operator, values| {
            is_qualified(key).then(|| Self { key: key.into(), operator, values })
        };
        if let Some(key) = term.strip_prefix('!') {
            return new(key.trim(), Operator::DoesNotExist, Vec::new());
        }
        let (key, rest) = term.split_at(term.find([' ', '=', '!', '<', '>']).unwrap_or(term.len()));
        let rest = rest.trim_start();
        if rest.is_empty() {
            return new(key, Operator::Exists, Vec::new());
        }
        let symbols = ["==", "!=", "=", ">", "<", "in", "notin"];
        let (symbol, operand) =
            symbols.into_iter().find_map(|symbol| Some((symbol, rest.strip_prefix(symbol)?)))?;
        let operand = operand.trim();
        let set = || parse_values(operand.strip_prefix('(')?.strip_suffix(')')?);
        match symbol {
            "!=" => new(key, Operator::NotIn, parse_values(operand)?),
            ">" => new(key, Operator::GreaterThan(operand.parse().ok()?), Vec::new()),
            "<" => new(key, Operator::LessThan(operand.parse().ok()?), Vec::new()),
            "in" => new(key, Operator::In, set()?),
            "notin" => new(key, Operator::NotIn, set()?),
            _ => new(key, Operator::Equals, parse_values(operand)?),
        }
    }

    fn holds(&self, labels: &Value) -> bool {
        let value = labels[&self.key].as_str();
        let is_listed = || self.values.iter().any(|listed| Some(listed.as_str()) == value);
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match self.operator {
            Operator::Equals | Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::GreaterThan(bound) => number().is_some_and(|number| number > bound),
            Operator::LessThan(bound) => number().is_some_and(|number| number < bound),
        }
    }

    /// A value of the label that meets the requirement. `None` means leaving the label out.
    fn example(&self) -> Option<String> {
        match self.operator {
            Operator::NotIn | Operator::DoesNotExist => None,
            Operator::GreaterThan(bound) => Some(bound.saturating_add(1).to_string()),
            Operator::LessThan(bound) => Some(bound.saturating_sub(1).to_string()),
            _ => Some(self.values.first().map_or("true", String::as_str).to_owned()),
        }
    }

    fn to_term(&self) -> String {
        let key = &self.key;
        let values = self.values.join(",");
        match self.operator {
            Operator::Equals | Operator::In if self.values.len() == 1 => format!("{key}={values}"),
            Operator::Equals | Operator::In => format!("{key} in ({values})"),
            Operator::NotIn => format!("{key} notin ({values})"),
            Operator::Exists => key.clone(),
            Operator::DoesNotExist => format!("!{key}"),
            Operator::GreaterThan(bound) => format!("{key}>{bound}"),
            Operator::LessThan(bound) => format!("{key}<{bound}"),
        }
    }
}

/// Splits at the commas that are outside parentheses.
fn split_terms(query: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    query.split(move |letter| {
        is_inside = (is_inside || letter == '(') && letter != ')';
        letter == ',' && !is_inside
    })
}

fn parse_values(list: &str) -> Option<Vec<String>> {
    let values: Vec<String> = list.split(',').map(|value| value.trim().into()).collect();
    values.iter().all(|value| is_label_value(value)).then_some(values)
}
