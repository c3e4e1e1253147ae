//! The user's own checks.

use std::sync::Arc;

use crashloop_apiserver::{ApiServer, Key, Object, is_default_object};
use crashloop_reconcile::Fact;
use kube::Resource;
use serde::de::DeserializeOwned;

use crate::panics;

/// The objects in the cluster, as an invariant sees them.
pub struct Objects<'a>(pub(crate) &'a ApiServer);

impl Objects<'_> {
    /// The objects of one kind in all namespaces. Any that `K` cannot decode are left out, and so
    /// are the API server's own Service, PriorityClasses and ClusterRoles until someone writes them.
    pub fn list<K: Resource<DynamicType = ()> + DeserializeOwned>(&self) -> Vec<K> {
        let resource = resource::<K>();
        let is_untouched_default = |object: &Object| {
            is_default_object(object) && object.revision() <= ApiServer::new().revision()
        };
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

fn resource<K: Resource<DynamicType = ()>>() -> String {
    match &*K::group(&()) {
        "" => K::plural(&()).into_owned(),
        group => format!("{}.{group}", K::plural(&())),
    }
}

#[derive(Clone)]
pub(crate) struct Invariant {
    name: String,
    /// Whether it must hold throughout, and not only in the end.
    is_always: bool,
    holds: Arc<dyn Fn(&Objects) -> bool + Send + Sync>,
}

impl Invariant {
    pub fn always(name: &str, holds: impl Fn(&Objects) -> bool + Send + Sync + 'static) -> Self {
        Self { name: name.to_owned(), is_always: true, holds: Arc::new(holds) }
    }

    pub fn eventually(
        name: &str,
        holds: impl Fn(&Objects) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { is_always: false, ..Self::always(name, holds) }
    }

    fn problem(&self, server: &ApiServer) -> Option<String> {
        match panics::catch(|| (self.holds)(&Objects(server))) {
            Ok(holds) => (!holds).then(|| "it does not hold".to_owned()),
            Err(assertion) => Some(assertion.to_string()),
        }
    }
}

/// The invariants over one run. Each is reported once: when the controller breaks it, or at the end.
pub(crate) struct InvariantMonitor(Vec<(Invariant, Standing)>);

enum Standing {
    Holds,
    /// The last write broke it.
    JustBroken(String),
    /// Someone else broke it, so the controller has until the end of the run to restore it.
    Excused,
}

impl InvariantMonitor {
    pub fn new(invariants: Vec<Invariant>) -> Self {
        Self(invariants.into_iter().map(|invariant| (invariant, Standing::Holds)).collect())
    }

    /// To be called after every write.
    pub fn review(&mut self, server: &ApiServer) {
        for (invariant, standing) in self.0.iter_mut().filter(|(it, _)| it.is_always) {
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
        self.0.retain(|(invariant, standing)| {
            let Standing::JustBroken(problem) = standing else { return true };
            broken.push(Fact::Invariant {
                name: invariant.name.clone(),
                problem: Some(problem.clone()),
            });
            false
        });
        broken
    }

    pub fn conclude(&mut self, server: &ApiServer) -> Vec<Fact> {
        let judge = |(it, _): (Invariant, _)| Fact::Invariant {
            problem: it.problem(server),
            name: it.name,
        };
        self.0.drain(..).map(judge).collect()
    }
}
