//! The user's own checks.

use std::sync::Arc;

use crashloop_apiserver::{ApiServer, InvariantResult, Key, Object, is_default_object};
use crashloop_manifest::json::Json;
use crashloop_reconcile::Fact;
use kube::Resource;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::panics;

const CLUSTER_MANAGERS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kubelet"];

/// The objects in the cluster, as an invariant sees them.
pub struct Objects<'a>(pub(crate) &'a ApiServer);

impl Objects<'_> {
    /// The objects of one kind in all namespaces. Any that `K` cannot decode are left out, and so
    /// are the objects that every cluster has, such as its Nodes, until someone writes them.
    pub fn list<K: Resource<DynamicType = ()> + DeserializeOwned>(&self) -> Vec<K> {
        let resource = resource::<K>();
        let objects = self.0.list(&resource, "").filter(|object| !is_untouched_default(object));
        objects.filter_map(|object| K::deserialize(&**object).ok()).collect()
    }

    /// One object, if it exists and `K` can decode it. A cluster-scoped one has the namespace `""`.
    pub fn get<K>(&self, namespace: &str, name: &str) -> Option<K>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        K::deserialize(&**self.0.get(&Key::new(&resource::<K>(), namespace, name))?).ok()
    }
}

fn is_untouched_default(object: &Object) -> bool {
    let is_cluster = |entry: &Value| CLUSTER_MANAGERS.contains(&entry["manager"].text());
    is_default_object(object) && object["metadata"]["managedFields"].items().iter().all(is_cluster)
}

fn resource<K: Resource<DynamicType = ()>>() -> String {
    match &*K::group(&()) {
        "" => K::plural(&()).into_owned(),
        group => format!("{}.{group}", K::plural(&())),
    }
}

#[derive(Clone)]
pub(crate) enum Invariant {
    Closure(Closure),
    /// From a document of the kind `Invariant`.
    Cel(crashloop_manifest::Invariant),
}

#[derive(Clone)]
pub(crate) struct Closure {
    name: String,
    /// Whether it must hold throughout, and not only in the end.
    is_always: bool,
    holds: Arc<dyn Fn(&Objects) -> bool + Send + Sync>,
}

impl Invariant {
    pub fn always(name: &str, holds: impl Fn(&Objects) -> bool + Send + Sync + 'static) -> Self {
        Self::Closure(Closure { name: name.to_owned(), is_always: true, holds: Arc::new(holds) })
    }

    pub fn eventually(
        name: &str,
        holds: impl Fn(&Objects) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::Closure(Closure { name: name.to_owned(), is_always: false, holds: Arc::new(holds) })
    }
}

impl Closure {
    fn problem(&self, server: &ApiServer) -> Option<String> {
        match panics::catch(|| (self.holds)(&Objects(server))) {
            Ok(holds) => (!holds).then(|| "it does not hold".to_owned()),
            Err(assertion) => Some(assertion.to_string()),
        }
    }
}

/// The invariants over one run. Each is reported once: when the controller breaks it, or at the end.
pub(crate) struct InvariantMonitor {
    closures: Vec<(Closure, Standing)>,
    pub cel: crashloop_apiserver::InvariantMonitor,
    /// The revision at the last review.
    reviewed: Option<u64>,
}

enum Standing {
    Holds,
    /// The last write broke it.
    JustBroken(String),
    /// Someone else broke it, so the controller has until the end of the run to restore it.
    Excused,
}

impl InvariantMonitor {
    pub fn new(invariants: Vec<Invariant>) -> Self {
        let (mut closures, mut cel) = (Vec::new(), Vec::new());
        for invariant in invariants {
            match invariant {
                Invariant::Closure(closure) => closures.push((closure, Standing::Holds)),
                Invariant::Cel(invariant) => cel.push(invariant),
            }
        }
        let cel = crashloop_apiserver::InvariantMonitor::new(&cel);
        Self { closures, cel, reviewed: None }
    }

    /// To be called after every write, and after every move of the workloads.
    pub fn review(&mut self, server: &ApiServer) {
        // A request makes the first change. The cluster's own controllers make any others.
        if let Some(earlier) = self.reviewed.replace(server.revision()) {
            self.cel.review(server, earlier + 1..=earlier + 1);
        }
        for (invariant, standing) in self.closures.iter_mut().filter(|(it, _)| it.is_always) {
            *standing = match (invariant.problem(server), &standing) {
                (None, _) => Standing::Holds,
                (Some(problem), Standing::Holds) => Standing::JustBroken(problem),
                (Some(_), _) => Standing::Excused,
            };
        }
    }

    /// What the last write broke, now that it is known to be the controller's.
    pub fn blame(&mut self) -> Vec<Fact> {
        let mut broken = Vec::new();
        self.closures.retain(|(invariant, standing)| {
            let Standing::JustBroken(problem) = standing else { return true };
            broken.push(Fact::Invariant {
                name: invariant.name.clone(),
                problem: Some(problem.clone()),
            });
            false
        });
        broken.extend(self.cel.blame().into_iter().map(fact_of));
        broken
    }

    pub fn conclude(&mut self, server: &ApiServer) -> Vec<Fact> {
        let judge =
            |(it, _): (Closure, _)| Fact::Invariant { problem: it.problem(server), name: it.name };
        let cel = self.cel.conclude(server).into_iter().map(fact_of);
        self.closures.drain(..).map(judge).chain(cel).collect()
    }
}

fn fact_of(InvariantResult { name, problem }: InvariantResult) -> Fact {
    Fact::Invariant { name, problem }
}
