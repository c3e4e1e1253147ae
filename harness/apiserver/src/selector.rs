//! The objects that a request selects, by label and by field.

use serde_json::Value;

use crate::resource::Resource;
use crate::{Call, Status};
use crashloop_manifest::LabelSelector;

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
    labels: LabelSelector,
    fields: Vec<FieldTest>,
}

impl Selector {
    pub fn of_call(call: &Call, resource: &Resource) -> Result<Self, Status> {
        let labels = LabelSelector::parse_query(call.query("labelSelector").unwrap_or(""))
            .map_err(|term| {
                Status::bad_request(format!("unable to parse requirement: {term:?}"))
            })?;
        let mut selector = Self { labels, fields: Vec::new() };
        let terms = call.query("fieldSelector").unwrap_or("").split(',');
        for term in terms.filter(|term| !term.is_empty()) {
            selector.fields.push(field_test(term, resource)?);
        }
        if !call.name.is_empty() {
            let pointer = "/metadata/name".into();
            let value = call.name.clone();
            selector.fields.push(FieldTest { pointer, zero: "", value, is_equal: true });
        }
        Ok(selector)
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }

    /// Whether it asks for one name.
    pub fn is_for_one_name(&self) -> bool {
        self.fields.iter().any(|test| test.is_equal && test.pointer == "/metadata/name")
    }

    pub fn matches(&self, object: &Value) -> bool {
        let field_holds = |test: &FieldTest| {
            let is_equal = match object.pointer(&test.pointer) {
                None | Some(Value::Null) => test.value == test.zero,
                Some(Value::String(text)) => *text == test.value,
                Some(other) => test.value.parse::<Value>().is_ok_and(|value| value == *other),
            };
            is_equal == test.is_equal
        };
        self.labels.matches(&object["metadata"]["labels"]) && self.fields.iter().all(field_holds)
    }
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
