//! Access reviews.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::permission::joined;
use super::{Permission, Policy, User};

/// Fills in the status of a Self, Local or plain SubjectAccessReview that `asker` has created.
/// Returns what it asked about.
pub fn answer_review(review: &mut Value, policy: &Policy, asker: &User) -> Permission {
    let spec = &review["spec"];
    let user = match review["kind"].text() {
        "SelfSubjectAccessReview" => asker.clone(),
        _ => User::new(spec["user"].text(), spec["groups"].strings()),
    };
    let attributes = match &spec["resourceAttributes"] {
        Value::Null => &spec["nonResourceAttributes"],
        attributes => attributes,
    };
    let part = |name: &str| attributes[name].text().to_owned();
    let wanted = Permission {
        group: part("group"),
        resource: joined(&part("resource"), &part("subresource")),
        path: part("path"),
        name: part("name"),
        verb: part("verb"),
        namespace: part("namespace"),
    };
    review.set("status", json!({"allowed": policy.grants(&user).allow(&wanted)}));
    wanted
}
