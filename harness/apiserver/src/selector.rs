//! Label and field selectors.

use serde_json::Value;

use crate::names::{is_label_value, is_qualified_name};
use crate::resource::Resource;
use crate::{Call, Status};
use crashloop_manifest::json::Json;

#[derive(Debug, Clone)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    Absent,
    Above(i64),
    Below(i64),
}

#[derive(Debug, Clone)]
struct FieldTest {
    pointer: String,
    /// What an absent field compares as.
    zero: &'static str,
    value: String,
    is_equal: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Selector {
    labels: Vec<(String, Test)>,
    fields: Vec<FieldTest>,
}

impl Selector {
    pub fn of_call(call: &Call, resource: &Resource) -> Result<Self, Status> {
        let mut selector = Self::default();
        if let Some(text) = call.query("labelSelector").filter(|text| !text.trim().is_empty()) {
            for term in label_terms(text) {
                let refusal =
                    || Status::bad_request(format!("unable to parse requirement: {term:?}"));
                selector.labels.push(label_test(term.trim()).ok_or_else(refusal)?);
            }
        }
        let terms = call.query("fieldSelector").unwrap_or("").split(',');
        for term in terms.filter(|term| !term.is_empty()) {
            selector.fields.push(field_test(term, resource)?);
        }
        if !call.name.is_empty() {
            let (pointer, value) = ("/metadata/name".into(), call.name.clone());
            selector.fields.push(FieldTest { pointer, zero: "", value, is_equal: true });
        }
        Ok(selector)
    }

    /// From a `LabelSelector` object; `None` if it is malformed.
    pub fn of_object(selector: &Value) -> Option<Self> {
        let mut labels = Vec::new();
        for (key, value) in selector["matchLabels"].entries() {
            labels.push((key.clone(), Test::In(vec![value.text().into()])));
        }
        for expression in selector["matchExpressions"].items() {
            let values: Vec<_> =
                expression["values"].items().iter().map(|v| v.text().into()).collect();
            let test = match (expression["operator"].text(), values.is_empty()) {
                ("In", false) => Test::In(values),
                ("NotIn", false) => Test::NotIn(values),
                ("Exists", true) => Test::Exists,
                ("DoesNotExist", true) => Test::Absent,
                _ => return None,
            };
            labels.push((expression["key"].text().into(), test));
        }
        Some(Self { labels, fields: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }

    /// Whether it asks for one name.
    pub fn is_for_one_name(&self) -> bool {
        self.fields.iter().any(|test| test.is_equal && test.pointer == "/metadata/name")
    }

    pub fn matches(&self, object: &Value) -> bool {
        let label_holds = |(key, test): &(String, Test)| {
            let value = object["metadata"]["labels"][key].as_str();
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            let is_among = |values: &[String]| values.iter().any(|v| Some(v.as_str()) == value);
            match test {
                Test::In(values) => is_among(values),
                Test::NotIn(values) => !is_among(values),
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        };
        let field_holds = |test: &FieldTest| {
            let is_equal = match object.pointer(&test.pointer) {
                None | Some(Value::Null) => test.value == test.zero,
                Some(Value::String(text)) => *text == test.value,
                Some(other) => test.value.parse::<Value>().is_ok_and(|value| value == *other),
            };
            is_equal == test.is_equal
        };
        self.labels.iter().all(label_holds) && self.fields.iter().all(field_holds)
    }

    /// The label part, in the syntax of a query.
    pub fn label_text(&self) -> String {
        let mut labels: Vec<_> = self.labels.iter().collect();
        labels.sort_by_key(|(key, _)| key);
        let term = |(key, test): &(String, Test)| match test {
            Test::In(values) if values.len() == 1 => format!("{key}={}", values[0]),
            Test::In(values) => format!("{key} in ({})", values.join(",")),
            Test::NotIn(values) => format!("{key} notin ({})", values.join(",")),
            Test::Exists => key.clone(),
            Test::Absent => format!("!{key}"),
            Test::Above(bound) => format!("{key}>{bound}"),
            Test::Below(bound) => format!("{key}<{bound}"),
        };
        labels.into_iter().map(term).collect::<Vec<_>>().join(",")
    }
}

/// Splits at the commas that are outside parentheses.
fn label_terms(text: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    text.split(move |letter| {
        is_inside = (is_inside || letter == '(') && letter != ')';
        letter == ',' && !is_inside
    })
}

fn label_test(term: &str) -> Option<(String, Test)> {
    let values = |list: &str| {
        let values: Vec<String> = list.split(',').map(|value| value.trim().into()).collect();
        values.iter().all(|value| is_label_value(value)).then_some(values)
    };
    let set = |text: &str| values(text.trim().strip_prefix('(')?.strip_suffix(')')?);
    let (key, test) = if let Some(key) = term.strip_prefix('!') {
        (key.trim(), Test::Absent)
    } else {
        let end = term.find([' ', '=', '!', '<', '>']).unwrap_or(term.len());
        let rest = term[end..].trim_start();
        let operators = ["==", "!=", "=", ">", "<", "in", "notin"];
        let test = match operators.iter().find_map(|op| Some((*op, rest.strip_prefix(op)?))) {
            None if rest.is_empty() => Test::Exists,
            None => return None,
            Some(("!=", value)) => Test::NotIn(values(value)?),
            Some((">", bound)) => Test::Above(bound.trim().parse().ok()?),
            Some(("<", bound)) => Test::Below(bound.trim().parse().ok()?),
            Some(("in", list)) => Test::In(set(list)?),
            Some(("notin", list)) => Test::NotIn(set(list)?),
            Some((_, value)) => Test::In(values(value)?),
        };
        (&term[..end], test)
    };
    is_qualified_name(key).then(|| (key.into(), test))
}

fn field_test(term: &str, resource: &Resource) -> Result<FieldTest, Status> {
    if term.contains('\\') {
        return Err(Status::unmodelled("escapes in field selectors"));
    }
    let split = ["!=", "==", "="].iter().find_map(|op| Some((*op, term.split_once(op)?)));
    let Some((operator, (field, value))) = split else {
        return Err(Status::bad_request(format!("invalid selector: can't understand '{term}'")));
    };
    if !resource.is_selectable(field) {
        return Err(Status::bad_request(format!("field label not supported: {field}")));
    }
    let (path, zero) = match (resource.name.as_str(), field) {
        ("events", "source") => ("source.component", ""),
        ("events.events.k8s.io", "reportingController") => ("reportingComponent", ""),
        ("jobs.batch", "status.successful") => ("status.succeeded", "0"),
        _ if resource.is_custom => (field, ""),
        (_, "spec.unschedulable" | "spec.hostNetwork") => (field, "false"),
        (_, "status.replicas") => (field, "0"),
        _ => (field, ""),
    };
    let mut pointer = format!("/{}", path.replace('.', "/"));
    if resource.name == "events.events.k8s.io" {
        pointer = pointer.replace("/regarding/", "/involvedObject/");
    }
    Ok(FieldTest { pointer, zero, value: value.into(), is_equal: operator != "!=" })
}
