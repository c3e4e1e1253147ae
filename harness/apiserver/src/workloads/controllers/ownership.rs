//! Adopting the objects that a workload's selector matches, and releasing those that it no longer does.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::workloads::read::{controller_of, is_controlled_by, labels, reference_to, selector};
use crate::workloads::resources::REPLICATION_CONTROLLERS;
use crate::{ApiServer, Object};

impl ApiServer {
    /// The objects of `resource` that `owner` controls, once it has adopted and released.
    pub(super) fn claim(&mut self, owner: &Object, resource: &str) -> Vec<Object> {
        self.claim_if(owner, resource, |_| true)
    }

    /// The same, where an object must also be a member by its name.
    pub(super) fn claim_if(
        &mut self,
        owner: &Object,
        resource: &str,
        is_member: impl Fn(&Object) -> bool,
    ) -> Vec<Object> {
        let written = &owner["spec"]["selector"];
        let selector = match owner.key().resource.as_str() {
            REPLICATION_CONTROLLERS => selector(&json!({"matchLabels": written})),
            _ => selector(written),
        };
        let Some(selector) = selector else { return Vec::new() };
        let all = self.list(resource, &owner.key().namespace);
        let candidates =
            all.filter(|it| controller_of(it).is_none() || is_controlled_by(it, owner));
        let mut claimed = Vec::new();
        for object in Vec::from_iter(candidates.cloned()) {
            let is_wanted = selector.matches(labels(&object)) && is_member(&object);
            match (is_controlled_by(&object, owner), is_wanted) {
                (true, true) => claimed.push(object),
                _ if owner.is_terminating() => {}
                (true, false) => self.edit(&object, |it| set_owner(it, owner, None)),
                (false, true) if !object.is_terminating() => {
                    self.edit(&object, |it| set_owner(it, owner, Some(reference_to(owner))));
                    claimed.extend(self.get(object.key()).cloned());
                }
                (false, _) => {}
            }
        }
        claimed
    }
}

fn set_owner(object: &mut Value, owner: &Object, reference: Option<Value>) {
    let metadata = object.slot("metadata");
    let others = metadata["ownerReferences"].items().iter().filter(|it| it["uid"] != owner.uid());
    metadata.set_items("ownerReferences", others.cloned().chain(reference).collect());
}
