//! Finding the controller's ServiceAccount, and deciding whether its roles can be enforced.

use std::collections::BTreeSet;
use std::sync::Arc;

use crashloop_apiserver::rbac::{Grants, Policy};
use crashloop_core::{Finding, Notes, Search};
use crashloop_manifest::json::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::check::INFO;
use super::identity::Identity;
use super::roles::{installed_roles, kinds_of};
use crate::manifests::Manifest;
use crate::{Manifests, Setup};

/// A namespace, which may be empty, and a name.
type Account = (String, String);

const UNENFORCED: &str = "RBAC is not enforced";

/// `setup`, with the identity that its manifests give the controller.
pub(crate) fn for_search(setup: &Setup, search: &Search) -> Setup {
    // Someone who skips the check need not hear why it could not be made.
    let is_skipped = search.skips(INFO.name);
    let notes = if is_skipped { Notes::default() } else { search.notes.clone() };
    let identity = identify(setup, &notes);
    with(setup, identity.map(|it| Identity { is_enforced: it.is_enforced && !is_skipped, ..it }))
}

/// `setup`, with the identity that `finding` was found with, if any.
pub(crate) fn for_replay(setup: &Setup, finding: &Finding) -> Setup {
    let saved = finding.context.as_ref().map(|context| &context["identity"]);
    with(setup, saved.and_then(|it| Identity::deserialize(it).ok()))
}

fn with(setup: &Setup, identity: Option<Identity>) -> Setup {
    let mut setup = setup.clone();
    let manifests = Arc::make_mut(&mut setup.manifests);
    if let Some(Identity { namespace, .. }) = &identity {
        setup.launch.pod.namespace.get_or_insert_with(|| namespace.clone());
        // The installer creates each namespace that an object is in.
        let all = || manifests.others.iter().chain(&manifests.samples).map(|it| &it.object);
        let brings_it = |object: &Value| {
            let field = if object["kind"] == "Namespace" { "name" } else { "namespace" };
            object["metadata"][field] == **namespace
        };
        if namespace != "default" && !namespace.starts_with("kube-") && !all().any(brings_it) {
            let metadata = json!({"name": namespace});
            let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
            manifests.others.push(Manifest { object, place: String::new() });
        }
    }
    manifests.identity = identity;
    setup
}

fn identify(setup: &Setup, notes: &Notes) -> Option<Identity> {
    let manifests = &*setup.manifests;
    let bindings = || of_kinds(manifests, &["RoleBinding", "ClusterRoleBinding"]);
    bindings().next()?;
    let bound = BTreeSet::from_iter(bindings().flat_map(accounts_in));
    let running = workload_accounts(manifests);
    let candidates = if running.len() == 1 { &running } else { &bound };
    let account = match (&setup.service_account, Vec::from_iter(candidates).as_slice()) {
        (Some(given), _) => given,
        (None, []) => return None,
        (None, [only]) => *only,
        (None, several) => {
            let names = Vec::from_iter(several.iter().map(|(_, name)| name.as_str())).join(", ");
            notes.note(format!(
                "{UNENFORCED}: the controller's ServiceAccount may be any of {names}; name its \
                 Deployment with --deployment"
            ));
            return None;
        }
    };
    let mut identity = place(account, &bound, setup);
    let installation = installed_roles(manifests);
    let grants = Policy::of(&installation.server).grants(&identity.user());
    let names_it = |binding: &Value| accounts_in(binding).any(|(_, name)| name == identity.name);
    let is_installed = |binding: &Value| {
        let same = |object: &Value| {
            object["kind"] == binding["kind"]
                && object["metadata"]["name"] == binding["metadata"]["name"]
        };
        installation.installed.iter().any(|it| same(&it.object))
    };
    let is_guess = setup.service_account.is_none() && running.len() != 1;
    if let Some(refused) = bindings().find(|it| names_it(it) && !is_installed(it)) {
        let name = refused["metadata"]["name"].text();
        notes.note(format!("{UNENFORCED}: the API server refuses the binding {name}"));
    } else if let Some((kind, name)) = grants.absent_roles.first() {
        notes.note(format!(
            "{UNENFORCED}: {identity} is bound to the {kind} {name}, whose rules are not in the \
             manifests; add them with -f"
        ));
    } else if !has_shipped_roles(&grants, &identity) {
        return None;
    } else if is_guess && !reach_a_sample(&grants, manifests) {
        notes.note(format!(
            "{UNENFORCED}: {identity} has no access to any sample, so it may not be the \
             controller's; give its Deployment with -f and --deployment"
        ));
        return None;
    } else {
        notes.note(format!("enforcing the roles of {identity}"));
        identity.is_enforced = true;
    }
    Some(identity)
}

/// Manifests that kustomize or Helm has yet to finish leave out namespaces, or disagree on them.
fn place((namespace, name): &Account, bound: &BTreeSet<Account>, setup: &Setup) -> Identity {
    let or_default = |it: &String| if it.is_empty() { "default".to_owned() } else { it.clone() };
    let kinds = ["Role", "RoleBinding", "ServiceAccount", "Deployment", "StatefulSet", "DaemonSet"];
    let is_finished =
        of_kinds(&setup.manifests, &kinds).all(|it| !it["metadata"]["namespace"].is_zero());
    let namesakes = bound.iter().filter(|(_, it)| it == name && !is_finished);
    let mut other_namespaces = Vec::from_iter(namesakes.map(|(it, _)| or_default(it)));
    let namespace = match other_namespaces.last() {
        Some(named) if namespace.is_empty() => named.clone(),
        _ => or_default(namespace),
    };
    other_namespaces.retain(|it| *it != namespace);
    let is_placed = is_finished && setup.launch.pod.is_from_deployment;
    Identity { namespace, name: name.clone(), other_namespaces, is_placed, is_enforced: false }
}

fn of_kinds<'a>(manifests: &'a Manifests, kinds: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    let objects = manifests.others.iter().map(|it| &it.object);
    objects.filter(|object| kinds.contains(&object["kind"].text()))
}

fn accounts_in(binding: &Value) -> impl Iterator<Item = Account> {
    let subjects = binding["subjects"].items().iter().filter(|it| it["kind"] == "ServiceAccount");
    subjects.map(|subject| {
        let home = if subject["namespace"].is_zero() { &binding["metadata"] } else { subject };
        (home["namespace"].text().to_owned(), subject["name"].text().to_owned())
    })
}

/// Jobs are left out: in an installation they are hooks, such as one that makes certificates.
fn workload_accounts(manifests: &Manifests) -> BTreeSet<Account> {
    let workloads = of_kinds(manifests, &["Deployment", "StatefulSet", "DaemonSet"]);
    let account = |workload: &Value| {
        let pod = &workload["spec"]["template"]["spec"];
        let name = pod["serviceAccountName"].as_str().or(pod["serviceAccount"].as_str());
        (workload["metadata"]["namespace"].text().to_owned(), name.unwrap_or("default").to_owned())
    };
    workloads.map(account).collect()
}

/// Whether it has more than any account has.
fn has_shipped_roles(grants: &Grants, identity: &Identity) -> bool {
    let fresh = Policy::of(&crashloop_apiserver::ApiServer::new());
    grants.all.len() > fresh.grants(&identity.user()).all.len()
}

fn reach_a_sample(grants: &Grants, manifests: &Manifests) -> bool {
    let mut kinds = kinds_of(manifests);
    kinds.retain(|kind| {
        let mut samples = manifests.samples.iter().map(|it| &it.object);
        samples.any(|it| kind.is(it["apiVersion"].text(), it["kind"].text()))
    });
    grants.all.iter().map(|grant| &grant.permission).any(|held| {
        kinds.iter().any(|kind| {
            [&*kind.group, "*"].contains(&&*held.group)
                && [&*kind.plural, "*"].contains(&held.plural())
        })
    })
}
