//! All that one user may do.

use super::Permission;

/// One permission that a user holds, and where it comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    /// `Role` or `ClusterRole`, and its name. For an aggregated role, this is the part with the rule.
    pub role: (String, String),
    /// Its namespace is that of the binding.
    pub permission: Permission,
}

/// What the bindings give one user.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// In the order of the bindings.
    pub all: Vec<Grant>,
    /// The roles that are bound to the user, but do not exist or aggregate nothing.
    pub absent_roles: Vec<(String, String)>,
}

impl Grants {
    /// Whether any of them covers `wanted`.
    pub fn allow(&self, wanted: &Permission) -> bool {
        self.all.iter().any(|grant| grant.permission.covers(wanted))
    }

    /// Whether they would allow `wanted`, if `widen` were applied to each.
    pub fn would_allow(&self, wanted: &Permission, widen: impl Fn(&mut Permission)) -> bool {
        self.all.iter().any(|grant| {
            let mut held = grant.permission.clone();
            widen(&mut held);
            held.covers(wanted)
        })
    }
}
