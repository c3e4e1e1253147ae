//! Which refusals no retry can cure, and what tells one such cause from another.

use crashloop_manifest::json::Json;
use serde_json::Value;

/// An applied object that does not fit the schema is the one bad request that gets a 500.
const MISFIT: &str = "failed to create typed patch object";

/// The cause in the server's `status`, if the fault is in what was sent.
///
/// It is not for a conflict, a missing target, a webhook that is down, or any 403 but a webhook's:
/// those depend on the rest of the cluster.
pub(super) fn lasting_cause(code: u16, status: &Value) -> Option<String> {
    let message = status["message"].text();
    let field = status["details"]["causes"].items().iter().map(field_and_reason).min();
    match (code, denying_webhook(message)) {
        (500, None) if message.starts_with(MISFIT) => Some("does not fit the schema".to_owned()),
        (409 | 429 | 500.., _) => None,
        (_, Some(webhook)) => Some(format!("denied by {webhook}")),
        // A failed `test` in a JSON patch is a conflict by another name, and names no field.
        (422, None) => field.map(|(_, cause)| cause),
        (400, None) => Some("bad request".to_owned()),
        (413, None) => Some("too large".to_owned()),
        _ => None,
    }
}

fn denying_webhook(message: &str) -> Option<&str> {
    let (name, _) = message.strip_prefix("admission webhook \"")?.split_once("\" denied ")?;
    Some(name)
}

/// The flag sorts last a cause that names no field, such as the remark that CEL rules were skipped.
fn field_and_reason(cause: &Value) -> (bool, String) {
    let mut depth = 0_usize;
    let outside_brackets = cause["field"].text().chars().filter(|c| {
        depth += usize::from(*c == '[');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(*c == ']'));
        is_outside
    });
    let field: String = outside_brackets.collect();
    let reason = cause["reason"].text().trim_start_matches("FieldValue");
    (matches!(field.as_str(), "" | "<nil>"), format!("{field} {reason}").trim().to_owned())
}
