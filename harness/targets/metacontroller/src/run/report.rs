//! What a hook tells the user.

use super::cluster::Cluster;
use crate::object::{name_of, namespace_of};
use crate::protocol::Response;
use crashloop_manifest::json::{Json, each_string};
use serde_json::{Value, json};

/// What the user can read on the parent, now that `response` has been applied.
pub(super) fn report_of(cluster: &Cluster, response: &Response) -> Value {
    let Some((kind, parent)) = cluster.parent() else { return Value::Null };
    let mut report = json!({ "labels": response.labels, "annotations": response.annotations });
    if !kind.is_builtin() && (cluster.declaration.is_composite || !response.status.is_null()) {
        let mut status = parent["status"].clone();
        let conditions = status["conditions"].items().iter();
        let own = conditions.filter(|it| it["reason"] != "OnLatestRevision").cloned().collect();
        status.set_items("conditions", own);
        report.set("status", status);
    }
    // A message says nothing new by naming another parent.
    each_string(&mut report, &mut |text| {
        if text.contains([' ', '/']) {
            *text = text.replace(name_of(&parent), "").replace(namespace_of(&parent), "");
        }
    });
    report
}
