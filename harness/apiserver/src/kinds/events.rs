//! An Event is one object in two groups, under different names for its fields.

use serde_json::Value;

use crashloop_manifest::json::Json;

/// In the core group, and in `events.k8s.io`.
const NAMES: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
    ("reportingComponent", "reportingController"),
];

pub(crate) fn convert_event(event: &mut Value, api_version: &str) {
    for (core, newer) in NAMES {
        let (from, to) = if api_version == "v1" { (newer, core) } else { (core, newer) };
        let value = event.remove(from);
        event.set(to, value);
    }
}
