//! Forbidden calls that may be the harness's doing, and so are let through.

use crashloop_apiserver::rbac::{Denial, Grants, Permission};

use super::roles::{Roles, rule_for};

impl Roles {
    /// Whether a deployed controller, given what users write, might never meet `denial`.
    /// `is_varied` says that the case has mutated samples, or copies under other names.
    pub(super) fn excuses(&self, denial: &Denial, grants: &Grants, is_varied: bool) -> bool {
        let Denial { wanted, not_held, .. } = denial;
        let is_escalation = !not_held.is_empty();
        let is_misplaced = |it: &Permission| self.is_granted_elsewhere(it, grants);
        if !self.identity.is_placed
            && (is_misplaced(wanted) || is_escalation && not_held.iter().all(is_misplaced))
        {
            self.learnt().misplaced.insert(rule_for(wanted));
            return true;
        }
        // A mutation can name any role, kind, namespace or object, and a denial is then correct.
        is_varied && (is_escalation || self.is_about_a_stranger(wanted, grants))
    }

    fn is_granted_elsewhere(&self, wanted: &Permission, grants: &Grants) -> bool {
        let is_namespaced = !wanted.namespace.is_empty() || self.scope_of(wanted) == Some(true);
        is_namespaced && grants.would_allow(wanted, |held| held.namespace.clear())
    }

    fn is_about_a_stranger(&self, wanted: &Permission, grants: &Grants) -> bool {
        let [has_new_name, has_new_namespace] = [&wanted.name, &wanted.namespace]
            .map(|it| !it.is_empty() && !self.learnt().familiar.contains(it));
        let is_unknown_kind = wanted.path.is_empty() && self.scope_of(wanted).is_none();
        is_unknown_kind
            || grants.would_allow(wanted, |held| {
                if has_new_name {
                    held.name.clear();
                }
                if has_new_namespace || !self.identity.is_placed && !wanted.namespace.is_empty() {
                    held.namespace.clear();
                }
            })
    }

    /// Whether the resource is namespaced, if it is known.
    fn scope_of(&self, wanted: &Permission) -> Option<bool> {
        let mut kinds = self.kinds.iter();
        let kind = kinds.find(|it| it.group == wanted.group && it.plural == wanted.plural())?;
        Some(kind.namespaced)
    }
}
