//! The ways in which two parents get in each other's way.

use crate::answer::Answer;
use crate::fact::Problem;
use crate::object::{holds, name_of, namespace_of, title_of};
use crashloop_manifest::json::Json;
use serde_json::Value;

/// A shorter text is found in a name by chance.
const TRACE_CHARS_MIN: usize = 3;

/// Where the second parent's children collide with the first's. What the user gave both parents,
/// such as the name of a Service, is the user's to keep apart.
pub(crate) fn clash(
    (first, alone): (&Value, &Answer),
    (second, beside): (&Value, &Answer),
) -> Option<Problem> {
    let is_from_user = |text: &str| {
        let is_source = |it: &Value| {
            it.as_str()
                .is_some_and(|it| it == text || it.len() >= TRACE_CHARS_MIN && text.contains(it))
        };
        let metadata = &second["metadata"];
        let parts = second.entries().filter(|(key, _)| *key == "spec" || *key == "data");
        let mut parts =
            parts.map(|(_, it)| it).chain([&metadata["labels"], &metadata["annotations"]]);
        parts.any(|part| holds(part, &is_source))
            || beside.related.iter().any(|(identity, _)| identity.ends_with(&format!("/{text}")))
    };
    let problem = |cause, words| Some(Problem { cause, words });
    let home = namespace_of(first);
    if let Some((kind, _)) = beside.strays.iter().find(|(_, it)| it == home && !is_from_user(it)) {
        let words = format!("puts the {kind} of a parent in {} into {home}", namespace_of(second));
        return problem(format!("the namespace of the {kind}"), words);
    }
    for (identity, child) in &beside.children {
        let (kind, title) = (child["kind"].text(), title_of(child));
        if alone.children.contains_key(identity) && !is_from_user(name_of(child)) {
            let words = format!("asks for {title} for two parents, and only the first can have it");
            return problem(format!("the name of the {kind}"), words);
        }
        let Some(selector) = selector_of(child) else { continue };
        let selects = |it: &&Value| {
            namespace_of(it) == namespace_of(child)
                && pod_labels(it)
                    .is_some_and(|labels| selector.entries().all(|(key, it)| labels[key] == *it))
        };
        if beside.children.values().any(|it| selects(&it))
            && !selector.entries().any(|(_, it)| is_from_user(it.text()))
            && let Some(other) = alone.children.values().find(selects)
        {
            let words =
                format!("lets {title} select the Pods of another parent's {}", title_of(other));
            return problem(format!("the selector of the {kind}"), words);
        }
    }
    None
}

/// How the first parent's children have changed `now`, after the `event` of the second.
pub(crate) fn leak(
    alone: &Answer,
    now: &Answer,
    (first, second): (&Value, &Value),
    event: &str,
) -> Option<Problem> {
    // A hook may take other parents into account, if it has asked for them.
    if alone.related != now.related {
        return None;
    }
    let mark =
        if name_of(first) == name_of(second) { namespace_of(second) } else { name_of(second) };
    let is_marked = |child: &&Value| holds(child, &|it| it.text().contains(mark));
    let count = |all: &Answer, like: &Value| {
        all.children.values().filter(|it| it["kind"] == like["kind"]).count()
    };
    let (child, what) = match now.children.values().find(is_marked) {
        Some(child) if !alone.children.values().any(|it| is_marked(&it)) => {
            (child, format!("puts {mark} into the first parent's {}", title_of(child)))
        }
        _ => {
            let child = alone.children.values().find(|it| count(now, it) < count(alone, it))?;
            (child, format!("drops the first parent's {}", title_of(child)))
        }
    };
    let cause = format!("the first parent's {}", child["kind"].text());
    Some(Problem { cause, words: format!("{what} once a second parent {event}") })
}

/// The labels by which a Service or a workload chooses its Pods.
fn selector_of(child: &Value) -> Option<&Value> {
    let selector = &child["spec"]["selector"];
    let labels = match child["apiVersion"].text() {
        "v1" if child["kind"] == "Service" => selector,
        "apps/v1" if selector["matchExpressions"].is_zero() => &selector["matchLabels"],
        _ => return None,
    };
    (!labels.is_zero()).then_some(labels)
}

fn pod_labels(child: &Value) -> Option<&Value> {
    match child["apiVersion"].text() {
        "v1" if child["kind"] == "Pod" => Some(&child["metadata"]["labels"]),
        "apps/v1" => Some(&child["spec"]["template"]["metadata"]["labels"]),
        _ => None,
    }
}
