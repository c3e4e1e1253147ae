//! Whether an object tells the user of a failure. When in doubt, it does.

use crashloop_manifest::json::Json;
use serde_json::Value;

/// Parts of the words for a failure, in lower case.
const FAILURE_WORDS: &str = "fail,error,invalid,denied,refus,reject,forbid,degrade,stalled,stuck,\
    block,unable,cannot,can't,could not,couldn't,unhealthy,problem,exception,warning,broken,\
    immutable,not allowed,unsupported,misconfig";
/// The same for the name of a field, or a condition's type, that is false when all is well.
const BUSY_WORDS: &str = "progress,reconciling,pending,suspend,pause,delet,terminat,upgrading";
/// The same for a field that is true when all is well.
const HEALTH_WORDS: &str = "ready,healthy,available,synced,succe,valid";
/// A text that holds this much of an error quotes it.
const QUOTE_CHARS: usize = 40;

/// The starts of the server's message and of each of its causes.
pub(super) fn quotes_of(status: &Value) -> Vec<String> {
    let messages = status["details"]["causes"].items().iter().chain([status]);
    let starts = messages.map(|it| it["message"].text().chars().take(QUOTE_CHARS).collect());
    starts.filter(|start: &String| !start.is_empty()).collect()
}

/// Whether any text in `value` holds one of `quotes`, perhaps with its quotation marks escaped.
pub(super) fn quotes_any(value: &Value, quotes: &[String]) -> bool {
    any_text(value, &|text| {
        let unescaped = text.replace("\\\"", "\"");
        quotes.iter().any(|quote| text.contains(quote) || unescaped.contains(quote))
    })
}

pub(crate) fn is_warning(event: &Value) -> bool {
    event["type"] == "Warning"
        || ["reason", "message", "note"].iter().any(|it| names_a_failure(&event[it]))
}

/// Whether a status has words for a failure, or a count of failures.
pub(crate) fn names_a_failure(status: &Value) -> bool {
    match status {
        Value::String(text) => has_any(text, FAILURE_WORDS),
        Value::Array(items) => items.iter().any(names_a_failure),
        // `Degraded: False`, with the reason `NoErrors`, says that all is well, as does `NoWarnings: True`.
        _ if is_condition(status) && has_any(status["type"].text(), FAILURE_WORDS) => {
            let negated = status["type"].text().strip_prefix("No");
            let is_negated = negated.is_some_and(|rest| rest.starts_with(char::is_uppercase));
            status["status"] != if is_negated { "True" } else { "False" }
        }
        _ => status.entries().any(|(key, value)| {
            has_any(key, FAILURE_WORDS) && !value.is_zero() || names_a_failure(value)
        }),
    }
}

/// Whether a status says that something is not as it should be, without saying that it failed.
pub(crate) fn is_unwell(status: &Value) -> bool {
    match status {
        Value::String(text) => has_any(text, "notready,not ready,unready,unavailable"),
        Value::Array(items) => items.iter().any(is_unwell),
        _ if is_condition(status) => {
            let is_negative = |words| has_any(status["type"].text(), words);
            status["status"] != "True" && !is_negative(FAILURE_WORDS) && !is_negative(BUSY_WORDS)
        }
        _ => status.entries().any(|(key, value)| {
            let is_false = *value == false || value.text().eq_ignore_ascii_case("false");
            is_false && has_any(key, HEALTH_WORDS) || is_unwell(value)
        }),
    }
}

fn is_condition(value: &Value) -> bool {
    value["type"].is_string() && matches!(value["status"].text(), "True" | "False" | "Unknown")
}

fn has_any(text: &str, words: &str) -> bool {
    let text = text.to_lowercase();
    words.split(',').any(|word| text.contains(word))
}

fn any_text(value: &Value, is_it: &impl Fn(&str) -> bool) -> bool {
    let mut children = value.items().iter().chain(value.entries().map(|(_, child)| child));
    value.as_str().is_some_and(is_it) || children.any(|child| any_text(child, is_it))
}
