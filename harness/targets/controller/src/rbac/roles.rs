//! The shipped roles, and what all runs together have shown about them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use crashloop_apiserver::Installation;
use crashloop_apiserver::rbac::{Grant, Grants, Permission, Policy, ROLE_KINDS, User};
use crashloop_core::{Notes, lock};
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use crashloop_reconcile::{ObjectName, Step};
use serde_json::Value;

use super::identity::Identity;
use crate::Manifests;

/// Shared by all copies of one controller.
pub(crate) struct Roles {
    pub(super) identity: Identity,
    pub(super) user: User,
    pub(super) shipped: Arc<View>,
    pub(super) kinds: Vec<Kind>,
    /// Whether a case can change the roles by itself.
    pub(super) has_sample_roles: bool,
    pub(super) notes: Notes,
    sample_names: BTreeSet<ObjectName>,
    learnt: Mutex<Learnt>,
}

/// The roles of a cluster at one moment, and what they give the controller.
pub(super) struct View {
    pub policy: Policy,
    pub grants: Grants,
}

#[derive(Default)]
pub(super) struct Learnt {
    /// The [rules](rule_for) that the controller cannot do without, each with how that showed.
    pub missing: BTreeMap<String, String>,
    /// The forbidden calls that it made once, and did without.
    pub probes: BTreeSet<Permission>,
    /// The rules that were waived because they are granted in some other namespace.
    pub misplaced: BTreeSet<String>,
    /// The names and namespaces that it uses when the samples are as the user wrote them.
    pub familiar: BTreeSet<String>,
    /// The signatures of crashes in runs that were started again.
    pub discarded_crashes: BTreeSet<String>,
    unused: BTreeSet<Grant>,
}

/// What tells one missing rule from another.
pub(super) fn rule_for(wanted: &Permission) -> String {
    format!("{} {}", wanted.verb, wanted.target())
}

fn is_role(object: &Value) -> bool {
    ROLE_KINDS.contains(&object["kind"].text())
}

/// A model with only the roles and bindings of `manifests`.
pub(super) fn installed_roles(manifests: &Manifests) -> Installation {
    let objects = manifests.others.iter().map(|it| &it.object).filter(|it| is_role(it));
    Installation::new(&Vec::from_iter(objects.cloned()), &[])
}

pub(super) fn kinds_of(manifests: &Manifests) -> Vec<Kind> {
    [manifests.kinds().unwrap_or_default(), Kind::builtins()].concat()
}

impl Roles {
    /// `None` unless they are to be enforced.
    pub fn new(manifests: &Manifests, notes: &Notes) -> Option<Arc<Self>> {
        let identity = manifests.identity.clone().filter(|it| it.is_enforced)?;
        let (user, installation) = (identity.user(), installed_roles(manifests));
        let policy = Policy::of(&installation.server);
        let grants = policy.grants(&user);
        let is_shipped = |grant: &&Grant| {
            let mut names = installation.installed.iter().map(|it| ObjectName::of(&it.object));
            names.any(|it| (it.kind, it.name) == grant.role)
        };
        let unused = grants.all.iter().filter(is_shipped).cloned().collect();
        let samples = manifests.plan().ok()?.clean().steps;
        Some(Arc::new(Self {
            identity,
            user,
            shipped: Arc::new(View { policy, grants }),
            kinds: kinds_of(manifests),
            has_sample_roles: manifests.samples.iter().any(|it| is_role(&it.object)),
            notes: notes.clone(),
            sample_names: samples.iter().filter_map(applied_name).collect(),
            learnt: Mutex::new(Learnt { unused, ..Learnt::default() }),
        }))
    }

    pub(super) fn learnt(&self) -> MutexGuard<'_, Learnt> {
        lock(&self.learnt)
    }

    /// Whether `steps` apply anything but the samples as the user wrote them.
    pub(super) fn are_varied(&self, steps: &[Step]) -> bool {
        let is_copy = |step| applied_name(step).is_some_and(|it| !self.sample_names.contains(&it));
        steps.iter().any(|step| step.is_mutated() || is_copy(step))
    }

    /// Notes that a call drew on `used`.
    pub(super) fn count(&self, used: &[Permission], is_varied: bool) {
        let mut learnt = self.learnt();
        for wanted in used {
            learnt.unused.retain(|Grant { permission: held, .. }| {
                let namespace =
                    if self.identity.is_placed { &wanted.namespace } else { &held.namespace };
                !held.covers(&Permission { namespace: namespace.clone(), ..wanted.clone() })
            });
            if !is_varied {
                learnt.familiar.extend([wanted.name.clone(), wanted.namespace.clone()]);
            }
        }
    }

    /// Keeps the crashes with these signatures from counting as crashes in calibration.
    pub fn discard_crashes(&self, signatures: impl IntoIterator<Item = String>) {
        self.learnt().discarded_crashes.extend(signatures);
    }

    pub fn has_discarded(&self, signature: &str) -> bool {
        self.learnt().discarded_crashes.contains(signature)
    }

    /// Says what was forbidden or waived without being a finding.
    pub fn note_tolerated(&self) {
        let learnt = self.learnt();
        let probes = learnt.probes.iter().filter(|it| !learnt.missing.contains_key(&rule_for(it)));
        self.notes.list("forbidden once, and the controller did without", probes.map(rule_for));
        let heading = "granted only in another namespace, and let through for want of \
                       --deployment or of namespaces in the manifests";
        self.notes.list(heading, &learnt.misplaced);
    }

    /// Lists, role by role, what is granted and was never used.
    pub fn note_unused(&self) {
        let mut verbs: BTreeMap<_, BTreeMap<String, BTreeSet<String>>> = BTreeMap::new();
        for Grant { role, permission } in self.learnt().unused.clone() {
            let target = format!("{} {}", permission.target(), permission.name);
            let of_target = verbs.entry(role).or_default().entry(target.trim_end().to_owned());
            of_target.or_default().insert(permission.verb);
        }
        for ((kind, name), targets) in verbs {
            let rules = targets
                .into_iter()
                .map(|(target, verbs)| format!("{target} ({})", Vec::from_iter(verbs).join(" ")));
            self.notes.list(&format!("granted by the {kind} {name}, and used by no case"), rules);
        }
    }
}

fn applied_name(step: &Step) -> Option<ObjectName> {
    let Step::Apply { object, .. } = step else { return None };
    Some(ObjectName::of(&object.sample))
}
