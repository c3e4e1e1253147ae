//! Creating Pods, claims and Jobs. These are requests like any other, and may be refused.

use std::sync::Arc;

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use crate::background::CONTROLLER_MANAGER;
use crate::webhooks::{Attempt, Stop};
use crate::workloads::read::{is_controlled_by, reference_to};
use crate::workloads::resources::{PODS, PODS_OF_CLUSTER_MAX, PODS_OF_WORKLOAD_MAX};
use crate::workloads::state::Creation;
use crate::{ApiServer, Call, Key, Object, Status, names};

/// The serials of these requests are apart from all others.
const FIRST_SERIAL: u64 = 1 << 61;

/// A Pod of `owner`, from `template`, with a generated name.
pub(super) fn pod_from(template: &Value, owner: &Object) -> Value {
    let mut metadata = json!({
        "generateName": format!("{}-", owner.key().name),
        "namespace": owner.key().namespace,
        "ownerReferences": [reference_to(owner)],
    });
    for field in ["labels", "annotations", "finalizers"] {
        metadata.copy_field(field, &template["metadata"]);
    }
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
}

impl ApiServer {
    /// Whether `owner` may have another Pod. If not, that counts as a refusal.
    pub(super) fn has_room_for_pod(&mut self, owner: &Object) -> bool {
        let living = || self.list(PODS, "").filter(|it| !it.is_terminating());
        let own = living().filter(|it| is_controlled_by(it, owner)).count();
        let (quota, limit) = if own >= PODS_OF_WORKLOAD_MAX {
            ("crashloop-workload", PODS_OF_WORKLOAD_MAX)
        } else if living().count() >= PODS_OF_CLUSTER_MAX {
            ("crashloop-cluster", PODS_OF_CLUSTER_MAX)
        } else {
            return true;
        };
        let message = format!(
            "pods \"{}-\" is forbidden: exceeded quota: {quota}, requested: pods=1, \
             used: pods={limit}, limited: pods={limit}",
            owner.key().name
        );
        self.note_refusal(owner, message);
        // Asking again costs nothing.
        self.workloads.holds.entry(owner.key().clone()).or_default().may_retry = true;
        false
    }

    /// Says whether the Pod now exists.
    ///
    /// A generated name differs from run to run, as in a real cluster. But its first letter is the
    /// earliest that no other Pod of the owner has, so the Pods sort the same way in each run.
    pub(super) fn create_pod(&mut self, owner: &Object, pod: &Value) -> bool {
        let pods = self.list(PODS, &owner.key().namespace);
        let own = pods.filter(|it| is_controlled_by(it, owner) && !it.is_terminating());
        let taken = Vec::from_iter(own.filter_map(|it| names::slot_of(&it.key().name)));
        let slot = (0..PODS_OF_WORKLOAD_MAX).find(|slot| !taken.contains(slot)).unwrap_or(0);
        self.has_room_for_pod(owner) && self.request_creation(owner, pod, slot)
    }

    /// Says whether the object now exists. If it needs a webhook, it waits for the next advance.
    pub(super) fn request_creation(&mut self, owner: &Object, object: &Value, slot: usize) -> bool {
        let hold = self.workloads.holds.get(owner.key());
        let is_held = hold.is_some_and(|it| it.refusal.is_some() && !it.may_retry);
        if is_held || !self.is_namespace_open(&owner.key().namespace) {
            return false;
        }
        let Ok(path) = self.path_of(object) else { return false };
        let call = Call::new("POST", &format!("{path}?fieldManager={CONTROLLER_MANAGER}"), object);
        let creation = Creation { call: Arc::new(call), slot };
        let attempt = self.begin_creation(&creation);
        match self.route(&creation.call, &attempt, self.revision()) {
            Ok(_) => {
                self.workloads.holds.remove(owner.key());
                return true;
            }
            Err(Stop::Refused(status)) => {
                let message = self.noted(status).message;
                self.note_refusal(owner, message);
            }
            Err(Stop::Ask(_)) => {
                self.workloads.holds.entry(owner.key().clone()).or_default().waiting =
                    Some(creation)
            }
        }
        false
    }

    /// Why the latest creation for `owner` was refused.
    pub(super) fn refusal_of(&self, owner: &Object) -> Option<String> {
        self.workloads.holds.get(owner.key())?.refusal.clone()
    }

    pub(crate) fn begin_creation(&mut self, creation: &Creation) -> Attempt {
        self.serial += 1;
        let mut serials = FIRST_SERIAL + (self.serial << 10)..;
        let fits = |serial: &u64| names::slot_of(&names::suffix(*serial, 5)) == Some(creation.slot);
        Attempt::new(serials.find(fits).unwrap_or_default(), self.time)
    }

    /// A request that waits for a webhook, and the workload that made it.
    pub(crate) fn take_waiting_creation(&mut self) -> Option<(Key, Creation)> {
        let mut holds = self.workloads.holds.iter_mut();
        holds.find_map(|(owner, hold)| Some((owner.clone(), hold.waiting.take()?)))
    }

    /// Tells `owner` how such a request ended.
    pub(crate) fn end_creation(&mut self, owner: &Key, refusal: Option<Status>) {
        self.workloads.is_acting = true;
        match refusal.zip(self.get(owner).cloned()) {
            Some((status, owner)) => self.note_refusal(&owner, status.message),
            None => drop(self.workloads.holds.remove(owner)),
        }
        self.workloads.is_acting = false;
        self.workloads.wake(owner.clone());
        self.react();
    }

    pub(super) fn retry_creations(&mut self) {
        let mut owners = Vec::new();
        for (owner, hold) in self.workloads.holds.iter_mut().filter(|(_, it)| it.refusal.is_some())
        {
            hold.may_retry = true;
            owners.push(owner.clone());
        }
        owners.into_iter().for_each(|owner| self.workloads.wake(owner));
    }

    /// Only the first of a series of refusals is reported. The message may name the Pod, and a new
    /// one each time would keep the program under test, and so the retries, going for ever.
    fn note_refusal(&mut self, owner: &Object, message: String) {
        let hold = self.workloads.holds.entry(owner.key().clone()).or_default();
        hold.may_retry = false;
        if hold.refusal.is_some() {
            return;
        }
        hold.refusal = Some(message.clone());
        let Key { namespace, name, .. } = owner.key();
        let suffix = names::digest(&[namespace, name, owner["kind"].text()]);
        let name = format!("{}.{suffix:016x}", &name[..name.floor_char_boundary(200)]);
        self.make(json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": namespace},
            "involvedObject": {
                "apiVersion": owner["apiVersion"], "kind": owner["kind"], "namespace": namespace,
                "name": owner.key().name, "uid": owner.uid(),
            },
            "type": "Warning", "reason": "FailedCreate", "count": 1,
            "message": format!("Error creating: {message}"),
            "source": {"component": format!("{}-controller", owner["kind"].text().to_lowercase())},
            "firstTimestamp": self.now(), "lastTimestamp": self.now(),
        }));
    }
}
