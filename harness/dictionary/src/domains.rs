//! The domains under which a program keeps its own labels and annotations.

use crate::shape::{among, is_domain};

/// Many projects have a name under these, so sharing one says nothing.
const SHARED: &str = "co.jp co.uk com.au com.br com.cn github.io k8s.io kubernetes.io sigs.k8s.io \
    x-k8s.io";
/// Any sample may have keys under these, whichever program it is for.
const COMMON: &str = "app.kubernetes.io helm.sh kubectl.kubernetes.io meta.helm.sh";

/// The domains that the user's manifests name, and their parents.
pub(crate) struct Domains<'a>(Vec<&'a str>);

impl<'a> Domains<'a> {
    pub(crate) fn new(given: &'a [String]) -> Self {
        let mut all = Vec::new();
        for domain in given.iter().filter(|domain| !among(COMMON, domain)) {
            let parents = std::iter::successors(Some(domain.as_str()), |domain| {
                domain.split_once('.').map(|(_, parent)| parent)
            });
            all.extend(parents.take_while(|domain| is_domain(domain) && !among(SHARED, domain)));
        }
        // The longest comes first, so that a search finds the whole of a domain.
        all.sort_by_key(|domain| (std::cmp::Reverse(domain.len()), *domain));
        all.dedup();
        Self(all)
    }

    pub(crate) fn all(&self) -> &[&'a str] {
        &self.0
    }

    /// Whether `domain` is one of these, or lies under one.
    pub(crate) fn hold(&self, domain: &str) -> bool {
        self.0.iter().any(|own| {
            let is_under = |rest: &str| rest.is_empty() || rest.ends_with('.');
            // A project whose API group is `a.x-k8s.io` often has keys under `a.sigs.k8s.io`.
            let project = own.strip_suffix(".x-k8s.io");
            domain.strip_suffix(own).is_some_and(is_under)
                || project.is_some() && project == domain.strip_suffix(".sigs.k8s.io")
        })
    }
}

/// Whether keys under `domain` belong to Kubernetes itself, or to Helm.
pub(crate) fn is_common(domain: &str) -> bool {
    among(COMMON, domain) || domain == "kubernetes.io" || domain.ends_with(".kubernetes.io")
}
