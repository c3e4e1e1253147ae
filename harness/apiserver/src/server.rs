//! The model's state.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::background::Backlog;
use crate::catalog::Catalog;
use crate::resource::DEFINITIONS;
use crate::store::Store;
use crate::workloads::WorkloadState;
use crate::{Call, Change, Key, Object};

/// 2026-01-01T00:00:00Z.
const START_TIME: i64 = 1_767_225_600;

/// A model of kube-apiserver 1.34, with the controllers that delete things and make workloads ready.
///
/// It has no clock and no I/O, so the same requests always get the same responses. A clone is a
/// snapshot.
#[derive(Clone)]
pub struct ApiServer {
    pub(crate) store: Store,
    pub(crate) catalog: Catalog,
    pub(crate) backlog: Backlog,
    pub(crate) workloads: WorkloadState,
    pub(crate) time: i64,
    /// The cluster's CA, if this models a whole cluster and not only its API server.
    pub(crate) ca_pem: Option<Arc<str>>,
    /// Counts writes. Uids, generated names and addresses are made from it.
    pub(crate) serial: u64,
    pub(crate) unmodelled: BTreeSet<String>,
}

impl ApiServer {
    /// A server that holds what kube-apiserver creates by itself: the four namespaces, the Service
    /// `default/kubernetes`, the system PriorityClasses and the default ClusterRoles.
    pub fn new() -> Self {
        static FRESH: LazyLock<ApiServer> = LazyLock::new(|| {
            let mut server = ApiServer {
                store: Store::default(),
                catalog: Catalog::default(),
                backlog: Backlog::default(),
                workloads: WorkloadState::default(),
                time: START_TIME,
                ca_pem: None,
                serial: 0,
                unmodelled: BTreeSet::new(),
            };
            for name in ["default", "kube-node-lease", "kube-public", "kube-system"] {
                let body =
                    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
                server.handle(&Call::new(
                    "POST",
                    "/api/v1/namespaces?fieldManager=kube-apiserver",
                    &body,
                ));
            }
            server.bootstrap();
            server
        });
        FRESH.clone()
    }

    /// Stores an object, unless it is stored already just as it is.
    pub(crate) fn commit(&mut self, key: Key, value: Value) -> Object {
        if let Some(same) = self.store.get(&key).filter(|stored| ***stored == value) {
            return same.clone();
        }
        let change = self.store.put(key, value);
        self.notice(&change);
        if change.object.key().resource == DEFINITIONS {
            self.establish(&change);
        }
        change.object
    }

    pub(crate) fn erase(&mut self, key: &Key) -> Option<Object> {
        let change = self.store.remove(key)?;
        self.notice(&change);
        if key.resource == DEFINITIONS {
            self.catalog.forget(&key.name);
        }
        Some(change.object)
    }

    /// Sets the time that new timestamps show, in seconds since 1970. It starts at 2026-01-01.
    pub fn set_time(&mut self, unix_seconds: i64) {
        self.time = unix_seconds;
    }

    /// The number of the latest write.
    pub fn revision(&self) -> u64 {
        self.store.revision()
    }

    /// The writes after `revision` that have not been compacted away, the background's included.
    pub fn changes_since(&self, revision: u64) -> impl DoubleEndedIterator<Item = &Change> {
        self.store.changes_since(revision)
    }

    /// Forgets the history up to `revision`. A watch or a page that needs it gets 410.
    pub fn compact(&mut self, revision: u64) {
        self.store.compact(revision);
    }

    /// An object, as it is stored.
    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.store.get(key)
    }

    /// The objects of a resource such as `deployments.apps`. An empty `namespace` means all.
    pub fn list(&self, resource: &str, namespace: &str) -> impl Iterator<Item = &Object> {
        self.store.list(resource, namespace)
    }

    /// Every object.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.store.all()
    }

    /// What it was asked for and does not model. Unless this is empty, a run is inconclusive.
    pub fn unmodelled(&self) -> &BTreeSet<String> {
        &self.unmodelled
    }
}

impl Default for ApiServer {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ApiServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiServer").field("revision", &self.revision()).finish_non_exhaustive()
    }
}
