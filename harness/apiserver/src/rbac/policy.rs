//! The roles and bindings of a cluster at one moment.

use std::collections::{BTreeMap, BTreeSet};

use crashloop_manifest::LabelSelector;
use crashloop_manifest::json::Json;
use serde_json::Value;

use super::{GROUP, Grant, Grants, Permission, User, defaults};
use crate::{Answer, Api, ApiServer, Call};

/// The kinds that a [`Policy`] is made of.
pub const ROLE_KINDS: [&str; 4] = ["Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"];

/// The roles and bindings of a cluster.
#[derive(Clone, Debug)]
pub struct Policy {
    /// By namespace and name. The namespace of a ClusterRole is empty.
    roles: BTreeMap<(String, String), Value>,
    bindings: Vec<Value>,
}

impl Policy {
    /// Those that the model holds.
    pub fn of(server: &ApiServer) -> Self {
        let resources = ROLE_KINDS.map(|kind| format!("{}.{GROUP}", plural(kind)));
        let objects = resources.iter().flat_map(|resource| server.list(resource, ""));
        Self::new(objects.map(|object| object.to_value()))
    }

    /// Those that any server holds, unless it does not list them.
    pub async fn read(api: &dyn Api) -> Option<Self> {
        let mut objects = Vec::new();
        for kind in ROLE_KINDS {
            let path = format!("/apis/{GROUP}/v1/{}", plural(kind));
            let Answer::Done(reply) = api.send(Call::new("GET", &path, &Value::Null)).await else {
                return None;
            };
            let mut list: Value = serde_json::from_slice(reply.body()).ok()?;
            for mut object in std::mem::take(list.get_mut("items")?.as_array_mut()?) {
                object.set("kind", kind);
                objects.push(object);
            }
        }
        Some(Self::new(objects))
    }

    fn new(objects: impl IntoIterator<Item = Value>) -> Self {
        let (bindings, roles): (Vec<_>, Vec<_>) =
            defaults::objects().chain(objects).partition(|it| it.has("roleRef"));
        let key = |role: &Value| {
            let metadata = &role["metadata"];
            (metadata["namespace"].text().to_owned(), metadata["name"].text().to_owned())
        };
        Self { roles: roles.into_iter().map(|role| (key(&role), role)).collect(), bindings }
    }

    /// All that `user` may do.
    pub fn grants(&self, user: &User) -> Grants {
        let mut grants = Grants::default();
        for binding in &self.bindings {
            let (namespace, role) = (binding["metadata"]["namespace"].text(), &binding["roleRef"]);
            if !binding["subjects"].items().iter().any(|subject| user.is(subject, namespace)) {
                continue;
            }
            match self.granted_by(role, namespace) {
                Some(granted) => grants.all.extend(granted),
                None => grants.absent_roles.push(kind_and_name(role, role)),
            }
        }
        grants
    }

    /// What a binding in `namespace` grants by its `roleRef`. `None` if that leads to no role.
    pub(super) fn granted_by(&self, reference: &Value, namespace: &str) -> Option<Vec<Grant>> {
        let home = if reference["kind"] == "Role" { namespace } else { "" };
        let role = self.roles.get(&(home.to_owned(), reference["name"].text().to_owned()))?;
        let parts = self.parts_of(role);
        let grants = parts.iter().flat_map(|part| {
            part["rules"].items().iter().flat_map(Permission::all_in).map(|permission| Grant {
                role: kind_and_name(part, &part["metadata"]),
                permission: Permission { namespace: namespace.to_owned(), ..permission },
            })
        });
        (!parts.is_empty()).then(|| grants.collect())
    }

    /// The roles whose rules make up `role`. kube-controller-manager overwrites the rules of an
    /// aggregated role, so its own do not count.
    fn parts_of<'a>(&'a self, role: &'a Value) -> Vec<&'a Value> {
        let (mut parts, mut pending, mut seen) = (Vec::new(), vec![role], BTreeSet::new());
        while let Some(role) = pending.pop() {
            if !seen.insert(role["metadata"]["name"].text()) {
                continue;
            }
            if !role.has("aggregationRule") {
                parts.push(role);
            }
            let selectors = role["aggregationRule"]["clusterRoleSelectors"].items();
            for selector in selectors.iter().filter_map(LabelSelector::parse) {
                let cluster_roles = self.roles.values().filter(|it| it["kind"] == "ClusterRole");
                pending
                    .extend(cluster_roles.filter(|it| selector.matches(&it["metadata"]["labels"])));
            }
        }
        parts
    }
}

fn plural(kind: &str) -> String {
    kind.to_lowercase() + "s"
}

fn kind_and_name(kinded: &Value, named: &Value) -> (String, String) {
    (kinded["kind"].text().to_owned(), named["name"].text().to_owned())
}
