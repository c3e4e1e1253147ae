//! Writing what a reply says of the parent: its status, and a decorator's labels and annotations.

use super::Play;
use crate::cluster::{Verb, Write};
use crate::fact::Fact;
use crate::input::Declaration;
use crate::object::Object;
use crate::protocol::{Flaw, Reply};
use crashloop_manifest::Refusal;
use serde_json::{Value, json};

impl Play<'_> {
    pub(super) fn update_parent(
        &mut self,
        declaration: &Declaration,
        reply: &Reply,
    ) -> Result<(), Flaw> {
        let Some(kind) = self.cluster.parent.as_ref().map(|parent| parent.kind) else {
            return Ok(());
        };
        let mut new = self.parent().clone();
        if declaration.is_composite {
            new["status"] = composite_status(declaration, reply, &new);
        } else {
            if !reply.status.is_null() {
                new["status"] = reply.status.clone();
            }
            for (key, changes) in [("labels", &reply.labels), ("annotations", &reply.annotations)] {
                for (name, value) in changes.as_object().into_iter().flatten() {
                    let map = new["metadata"].map_at(key);
                    map.copy_key(changes, name);
                    if value.is_null() {
                        map.remove_key(name);
                    }
                }
            }
        }
        if new["status"] != self.parent()["status"] && (kind.has_status || declaration.is_composite)
        {
            let old = self.parent().clone();
            let stored = self.cluster.server.update_status(kind, &old, &new);
            self.store_parent(stored, &new)?;
        }
        if !declaration.is_composite {
            let old = self.parent().clone();
            new["metadata"].copy_key(&old["metadata"], "resourceVersion");
            let stored = self.cluster.server.update(kind, &old, new.clone());
            self.store_parent(stored, &new)?;
        }
        Ok(())
    }

    fn store_parent(
        &mut self,
        stored: Result<Option<Value>, Refusal>,
        sent: &Value,
    ) -> Result<(), Flaw> {
        let stored = stored.map_err(|refusal| Flaw::unwritable(sent, &refusal))?;
        if let (Some(new), Some(parent)) = (stored, &mut self.cluster.parent) {
            let write = Write::between(Verb::Update, &parent.object, &new);
            parent.object = new;
            self.wrote(Some(Write { is_parent: true, ..write }));
        }
        Ok(())
    }

    pub(super) fn wrote(&mut self, write: Option<Write>) {
        if let Some(write) = write {
            self.writes.push(write.clone());
            self.record("cluster", Fact::Wrote(write));
        }
    }
}

/// The hook's status, with what metacontroller adds to it.
fn composite_status(declaration: &Declaration, reply: &Reply, parent: &Value) -> Value {
    let mut status = if reply.status.is_null() { json!({}) } else { reply.status.clone() };
    status["observedGeneration"] = parent["metadata"]["generation"].clone();
    let mut conditions = status["conditions"].list().to_vec();
    if declaration.is_rolling() && conditions.iter().all(|it| it["type"] != "Updated") {
        let message = format!("latest ControllerRevision: {}", parent.name());
        conditions.push(json!({
            "type": "Updated", "status": "True", "reason": "OnLatestRevision", "message": message,
        }));
        status["conditions"] = conditions.into();
    }
    status
}
