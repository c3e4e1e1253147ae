//! The ControllerRevisions in which StatefulSets and DaemonSets keep their templates.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::workloads::read::{count, labels, reference_to};
use crate::workloads::resources::REVISIONS;
use crate::{ApiServer, Key, Object, names};

pub(super) struct History {
    /// The revision with the owner's template.
    pub latest: Object,
    /// The earliest first.
    pub older: Vec<Object>,
}

pub(super) fn template_in(revision: &Value) -> Value {
    let mut template = revision["data"]["spec"]["template"].clone();
    template.remove("$patch");
    template
}

impl ApiServer {
    /// Makes the owner's template its latest revision. `None` if one is needed and cannot be made.
    pub(super) fn history_of(&mut self, owner: &Object, hash_label: &str) -> Option<History> {
        let template = &owner["spec"]["template"];
        let mut older = self.claim(owner, REVISIONS);
        older.sort_by_key(|it| count(&it["revision"]));
        let same = older.iter().rposition(|it| template_in(it) == *template);
        let same = same.map(|index| older.remove(index));
        let next = older.last().map_or(0, |it| count(&it["revision"])).saturating_add(1);
        if let Some(latest) = same {
            if count(&latest["revision"]) < next {
                self.edit(&latest, |it| it.set("revision", next));
            }
            return Some(History { latest, older });
        }
        if owner.is_terminating() {
            return None;
        }
        let Key { namespace, name, .. } = owner.key();
        let named = |hash: &str| format!("{}-{hash}", &name[..name.floor_char_boundary(223)]);
        let is_free =
            |hash: &String| self.get(&Key::new(REVISIONS, namespace, &named(hash))).is_none();
        let hash = names::template_hashes(template).find(is_free)?;
        let mut metadata = json!({
            "name": named(&hash), "namespace": namespace, "labels": labels(template),
            "ownerReferences": [reference_to(owner)],
        });
        metadata.slot("labels").set(hash_label, hash);
        metadata.copy_field("annotations", &owner["metadata"]);
        let mut patch = template.clone();
        patch.set("$patch", "replace");
        let latest = self.make(json!({
            "apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": metadata,
            "data": {"spec": {"template": patch}}, "revision": next,
        }))?;
        Some(History { latest, older })
    }

    /// Deletes the earliest of the revisions that are not in use, down to the owner's limit.
    pub(super) fn prune_history(
        &mut self,
        owner: &Object,
        history: &History,
        is_used: impl Fn(&Object) -> bool,
    ) {
        let unused = Vec::from_iter(history.older.iter().filter(|it| !is_used(it)));
        let kept = usize::try_from(count(&owner["spec"]["revisionHistoryLimit"]));
        for revision in &unused[..unused.len().saturating_sub(kept.unwrap_or(usize::MAX))] {
            self.discard(revision);
        }
    }
}
