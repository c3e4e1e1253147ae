//! The children that a response asks for, as metacontroller prepares and checks them.

use super::{BadValue, Excuse, Flaw, annotate, annotations};
use crate::input::Declaration;
use crate::object::{identity_of, namespace_of, title_of};
use crashloop_manifest::LabelSelector;
use crashloop_manifest::json::{Json, each_scalar};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Marks an attachment as one decorator's own.
pub(crate) const DECORATOR: &str = "metacontroller.k8s.io/decorator-controller";
pub(crate) const GENERATED_LABEL: &str = "controller-uid";

/// What a composite's children must match. `None` if metacontroller could make no selector.
pub(crate) fn child_selector(declaration: &Declaration, parent: &Value) -> Option<LabelSelector> {
    let generated = json!({ "matchLabels": { GENERATED_LABEL: parent["metadata"]["uid"] } });
    let source =
        if declaration.reads_selector() { &parent["spec"]["selector"] } else { &generated };
    LabelSelector::parse(source).filter(|selector| !selector.is_empty())
}

/// The children by identity. Those that metacontroller would lose sight of go to `advice`.
pub(crate) fn desired_children(
    declaration: &Declaration,
    parent: &Value,
    children: Vec<Value>,
    advice: &mut Vec<Flaw>,
) -> Result<BTreeMap<String, Value>, Flaw> {
    let selector = child_selector(declaration, parent).unwrap_or_default();
    let mut desired = BTreeMap::new();
    for mut child in children {
        if namespace_of(&child).is_empty() && !namespace_of(parent).is_empty() {
            child.slot("metadata").set("namespace", namespace_of(parent));
        }
        if !annotations::are_readable(&child) {
            let words = format!(
                "gives {} annotations that are not a map of strings, so metacontroller drops them \
                 all",
                title_of(&child)
            );
            let bad = BadValue::set("annotations", &child["metadata"]["annotations"]);
            advice.push(Flaw::refused("annotation type", words).advice().unless_passed_on(bad));
        }
        if declaration.is_composite {
            label(declaration, parent, &selector, &mut child)?;
        } else {
            annotate(&mut child, DECORATOR, declaration.name().to_owned());
        }
        if is_observable(declaration, parent, &child, advice)?
            && let Some(twin) = desired.insert(identity_of(&child), child)
        {
            let words = format!("has {} twice, and metacontroller keeps only one", title_of(&twin));
            let flaw = Flaw::refused(format!("repeated {}", twin["kind"].text()), words);
            let name = BadValue::new("name", &twin["metadata"]["name"]);
            advice.push(flaw.advice().unless_passed_on(name));
        }
    }
    Ok(desired)
}

fn label(
    declaration: &Declaration,
    parent: &Value,
    selector: &LabelSelector,
    child: &mut Value,
) -> Result<(), Flaw> {
    // Unlike the API server, metacontroller takes no null for the map or for a value.
    let is_text =
        |labels: &Value| labels.as_object().is_some_and(|it| it.values().all(Value::is_string));
    if child["metadata"].get("labels").is_some_and(|labels| !is_text(labels)) {
        let words = format!("gives {} labels that are not a map of strings", title_of(child));
        return Err(Flaw::refused("label type", words).unless_touching("labels"));
    }
    if !declaration.reads_selector() && child["metadata"]["labels"][GENERATED_LABEL].is_null() {
        let uid = parent["metadata"]["uid"].clone();
        child.slot("metadata").slot("labels").set(GENERATED_LABEL, uid);
    }
    if selector.matches(&child["metadata"]["labels"]) {
        return Ok(());
    }
    let mut traces = vec!["labels".to_owned()];
    each_scalar(&mut parent["spec"]["selector"].clone(), &mut |it| {
        traces.extend(it.as_str().map(String::from));
    });
    let words = format!("gives {} labels that do not match the parent's selector", title_of(child));
    let flaw = Flaw::refused(format!("labels of {}", child["kind"].text()), words);
    Err(flaw.unless(Excuse::Touching(traces)))
}

fn is_observable(
    declaration: &Declaration,
    parent: &Value,
    child: &Value,
    advice: &mut Vec<Flaw>,
) -> Result<bool, Flaw> {
    let title = title_of(child);
    if child["apiVersion"].text().is_empty() {
        let flaw = Flaw::refused("no apiVersion", format!("gives {title} no apiVersion"));
        return Err(flaw.unless_touching("apiVersion"));
    }
    let home = namespace_of(parent);
    let (rule, problem, excuse) = match declaration.child_rule(child) {
        None => {
            let problem =
                format!("{} does not declare that kind in that version", declaration.name());
            ("undeclared", problem, Excuse::Touching(vec!["apiVersion".into(), "kind".into()]))
        }
        Some(rule) if !home.is_empty() && !rule.kind.namespaced => {
            ("cluster-wide", "a namespaced parent cannot own it".to_owned(), Excuse::Never)
        }
        Some(_) if !home.is_empty() && namespace_of(child) != home => {
            let namespace = BadValue::set("namespace", &child["metadata"]["namespace"]);
            let problem = "it is outside the parent's namespace".to_owned();
            ("foreign", problem, Excuse::PassedOn(vec![namespace]))
        }
        Some(_) => return Ok(true),
    };
    let words = format!(
        "has {title} of {}, which metacontroller never reads back, updates or deletes: {problem}",
        child["apiVersion"].text()
    );
    advice.push(Flaw::refused(format!("{rule} child"), words).advice().unless(excuse));
    Ok(false)
}
