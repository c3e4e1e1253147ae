//! Which resources are served: the built-in ones, and those of the stored definitions.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use crate::review::Conversion;
use crashloop_manifest::Kind;
use serde_json::Value;

use crate::resource::Resource;
use crashloop_manifest::json::Json;

/// The versions of each resource, by its name.
type Versions = BTreeMap<String, Vec<Arc<Resource>>>;

/// The rest of what a real server lists, as `apiVersion`, plural, kind and whether it is
/// namespaced. Discovery lists them too, or a client would give up without ever asking.
pub(crate) const UNSTORED: [(&str, &str, &str, bool); 10] = [
    ("v1", "bindings", "Binding", true),
    ("v1", "componentstatuses", "ComponentStatus", false),
    ("apiregistration.k8s.io/v1", "apiservices", "APIService", false),
    ("authentication.k8s.io/v1", "selfsubjectreviews", "SelfSubjectReview", false),
    ("authentication.k8s.io/v1", "tokenreviews", "TokenReview", false),
    ("authorization.k8s.io/v1", "localsubjectaccessreviews", "LocalSubjectAccessReview", true),
    ("authorization.k8s.io/v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", false),
    ("authorization.k8s.io/v1", "selfsubjectrulesreviews", "SelfSubjectRulesReview", false),
    ("authorization.k8s.io/v1", "subjectaccessreviews", "SubjectAccessReview", false),
    ("autoscaling/v1", "horizontalpodautoscalers", "HorizontalPodAutoscaler", true),
];

/// Subresources to which an object of another kind is posted, as the parent's plural, their name, and
/// that object's `apiVersion` and kind.
pub(crate) const POSTED: [(&str, &str, &str, &str); 3] = [
    ("pods", "binding", "v1", "Binding"),
    ("pods", "eviction", "policy/v1", "Eviction"),
    ("serviceaccounts", "token", "authentication.k8s.io/v1", "TokenRequest"),
];

static BUILTIN: LazyLock<Versions> = LazyLock::new(|| {
    let mut versions = Versions::new();
    for resource in Kind::builtins().into_iter().map(Resource::builtin) {
        let is_unstored = UNSTORED.iter().any(|(api_version, plural, ..)| {
            *api_version == resource.api_version && *plural == resource.kind.plural
        });
        if resource.kind.served && !is_unstored {
            versions.entry(resource.name.clone()).or_default().push(Arc::new(resource));
        }
    }
    versions
});

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    custom: Arc<Versions>,
}

impl Catalog {
    fn versions(&self, name: &str) -> &[Arc<Resource>] {
        BUILTIN.get(name).or_else(|| self.custom.get(name)).map_or(&[], Vec::as_slice)
    }

    pub fn served(&self) -> impl Iterator<Item = &Arc<Resource>> {
        let all = BUILTIN.values().chain(self.custom.values()).flatten();
        all.filter(|resource| resource.kind.served)
    }

    pub fn find(&self, name: &str, version: &str) -> Option<&Arc<Resource>> {
        let mut versions = self.versions(name).iter();
        versions.find(|resource| resource.kind.version == version && resource.kind.served)
    }

    pub fn find_kind(&self, api_version: &str, kind: &str) -> Option<&Arc<Resource>> {
        let mut all = self.custom.values().chain(BUILTIN.values()).flatten();
        all.find(|one| one.kind.kind == kind && one.api_version == api_version && one.kind.served)
    }

    /// The version in which a resource is stored, whether it is served or not.
    pub fn stored(&self, name: &str) -> Option<&Arc<Resource>> {
        self.versions(name).iter().find(|one| one.api_version == one.stored_version)
    }

    /// Serves a definition that has passed validation.
    pub fn define(&mut self, definition: &Value) {
        let kinds = Kind::from_crd(definition).unwrap_or_default();
        let Some(stored) = kinds.iter().find(|kind| kind.storage).map(Kind::api_version) else {
            return;
        };
        let converter = Conversion::of_crd(definition).ok().flatten().map(|it| it.endpoint);
        let resource = |kind| Arc::new(Resource::new(kind, stored.clone(), converter.clone()));
        let name = definition["metadata"]["name"].text().into();
        Arc::make_mut(&mut self.custom).insert(name, kinds.into_iter().map(resource).collect());
    }

    pub fn forget(&mut self, name: &str) {
        Arc::make_mut(&mut self.custom).remove(name);
    }
}
