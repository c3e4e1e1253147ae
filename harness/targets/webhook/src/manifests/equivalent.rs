//! `matchPolicy: Equivalent`: a webhook also gets the other versions of a custom resource, converted.
//!
//! Built-in kinds are left out, since their conversions are code of the API server's.

use super::Manifests;
use crate::subresource::Form;
use crashloop_apiserver::review::{Operation, Webhook};
use crashloop_manifest::Kind;

impl Manifests {
    /// The version in which `hook` gets a request for `kind`, if its rules ask for that.
    pub(crate) fn version_for<'a>(
        &'a self,
        hook: &Webhook,
        kind: &'a Kind,
        (operation, subresource): (Operation, &str),
    ) -> Option<&'a Kind> {
        if hook.rules.iter().any(|rule| rule.covers(operation, kind, subresource)) {
            return Some(kind);
        }
        // As on the API server, an earlier rule wins over an earlier version.
        hook.rules.iter().filter(|_| hook.equivalent).find_map(|rule| {
            self.versions_of(kind).find(|other| rule.covers(operation, other, subresource))
        })
    }

    /// Whether the rules of `hook` ask for such a request, in any version.
    pub(super) fn asks_for(&self, hook: &Webhook, kind: &Kind, form: Form) -> bool {
        self.version_for(hook, kind, form).is_some()
    }

    fn versions_of<'a>(&'a self, kind: &'a Kind) -> impl Iterator<Item = &'a Kind> {
        let is_sibling = |it: &&Kind| it.group == kind.group && it.kind == kind.kind;
        self.bundle.kinds().iter().filter(is_sibling).filter(|it| it.served || it.storage)
    }
}
