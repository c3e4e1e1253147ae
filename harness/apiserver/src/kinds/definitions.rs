//! CustomResourceDefinitions: their defaults, their conditions, and when they are served.

use crashloop_manifest::Kind;
use serde_json::{Value, json};

use super::metadata::add_once;
use crate::object::timestamp;
use crate::status::Cause;
use crate::{ApiServer, Change};
use crashloop_manifest::json::Json;

/// Holds a definition until its objects are gone.
pub(crate) const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

pub(super) fn prepare(definition: &mut Value) {
    let spec = definition.slot("spec");
    let kind = spec["names"]["kind"].text().to_owned();
    spec.slot("names").default_to("singular", kind.to_lowercase());
    spec.slot("names").default_to("listKind", format!("{kind}List"));
    spec.slot("conversion").default_to("strategy", "None");
    let stored = spec["versions"].items().iter().find(|version| version["storage"] == true);
    if let Some(name) = stored.map(|version| version["name"].text().to_owned()) {
        add_once(definition.slot("status"), "storedVersions", name);
    }
}

pub(super) fn validate(definition: &Value, old: Option<&Value>) -> Vec<Cause> {
    let spec = &definition["spec"];
    let name = &definition["metadata"]["name"];
    let mut causes = Vec::new();
    if *name != format!("{}.{}", spec["names"]["plural"].text(), spec["group"].text()) {
        causes.push(Cause::invalid(
            "metadata.name",
            name,
            "must be spec.names.plural+\".\"+spec.group",
        ));
    }
    if !spec["group"].text().contains('.') {
        causes.push(Cause::invalid(
            "spec.group",
            &spec["group"],
            "should be a domain with at least one dot",
        ));
    }
    if spec["versions"].items().iter().filter(|version| version["storage"] == true).count() != 1 {
        let why = "must have exactly one version marked as storage version";
        causes.push(Cause::invalid("spec.versions", &"".into(), why));
    }
    if old.is_some_and(|old| old["spec"]["scope"] != spec["scope"]) {
        causes.push(Cause::immutable("spec.scope", &spec["scope"]));
    }
    let is_changed = old.is_none_or(|old| old["spec"] != *spec);
    if causes.is_empty()
        && is_changed
        && let Err(error) = Kind::from_crd(definition)
    {
        causes.push(Cause::invalid("spec", &"".into(), &error.to_string()));
    }
    causes
}

pub(crate) fn mark_definition_terminating(definition: &mut Value, time: i64) {
    add_once(definition.slot("metadata"), "finalizers", CLEANUP);
    let message =
        "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    add_condition(definition, ["Terminating", "InstanceDeletionPending", message], time);
}

fn add_condition(definition: &mut Value, [kind, reason, message]: [&str; 3], time: i64) {
    let conditions = definition["status"]["conditions"].items();
    if conditions.iter().all(|condition| condition["type"] != kind) {
        let condition = json!({
            "type": kind, "status": "True", "reason": reason, "message": message,
            "lastTransitionTime": timestamp(time),
        });
        let conditions = [conditions, &[condition]].concat();
        definition.slot("status").set_items("conditions", conditions);
    }
}

impl ApiServer {
    /// Serves a new or changed definition, and says so in its status with a second write.
    pub(crate) fn establish(&mut self, change: &Change) {
        if change.before.as_ref().is_some_and(|before| before["spec"] == change.object["spec"]) {
            return;
        }
        self.catalog.define(&change.object);
        let mut definition = change.object.to_value();
        definition.slot("status").set("acceptedNames", change.object["spec"]["names"].clone());
        add_condition(
            &mut definition,
            ["NamesAccepted", "NoConflicts", "no conflicts found"],
            self.time,
        );
        let established =
            ["Established", "InitialNamesAccepted", "the initial names have been accepted"];
        add_condition(&mut definition, established, self.time);
        self.write_as("kube-apiserver", "status", &change.object, definition);
    }
}
