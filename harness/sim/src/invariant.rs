//! The user's own checks.

use std::sync::Arc;

use crashloop_cluster::{ApiServer, Key};
use kube::Resource;
use serde::de::DeserializeOwned;

use crate::panics;

/// The objects in the cluster, as an invariant sees them.
pub struct Objects<'a>(pub(crate) &'a ApiServer);

impl Objects<'_> {
    /// The objects of one kind in all namespaces. Any that `K` cannot decode are left out.
    pub fn list<K: Resource<DynamicType = ()> + DeserializeOwned>(&self) -> Vec<K> {
        let resource = resource::<K>();
        let objects = self.0.list(&resource, "");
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
    pub name: String,
    /// Whether it must hold after every write, and not only in the end.
    pub is_always: bool,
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

    pub fn problem(&self, server: &ApiServer) -> Option<String> {
        match panics::catch(|| (self.holds)(&Objects(server))) {
            Ok(holds) => (!holds).then(|| "it does not hold".to_owned()),
            Err(assertion) => Some(assertion.to_string()),
        }
    }
}
