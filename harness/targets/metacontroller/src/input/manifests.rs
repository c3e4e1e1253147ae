//! What the manifests say: the controllers, their parents, and the rest of the cluster.

use super::{Catalog, Declaration, parents};
use crate::object::{holds, identity_of, masked, name_of, namespace_of, title_of};
use crashloop_core::{Finding, text};
use crashloop_manifest::{Bundle, Document, Invariant, Kind, Mutator, Stage, declared_invariants};
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// What the context of a finding calls a cluster whose workloads run.
const WITH_WORKLOADS: &str = "workloads";

/// The manifests cannot be used. The message names the file, the line and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(String);

/// The controllers to play, and the objects around them.
#[derive(Debug)]
pub struct Manifests {
    pub(crate) catalog: Catalog,
    pub(crate) declarations: Vec<Declaration>,
    /// Each parent to vary, with the position of its declaration.
    pub(crate) parents: Vec<(usize, Mutator)>,
    /// What a customize hook can select, as it is stored.
    pub(crate) objects: Vec<Value>,
    /// The CRDs, as they were given.
    pub(crate) definitions: Vec<Value>,
    pub(crate) invariants: Vec<Invariant>,
    /// False for a finding from a cluster in which workloads only got statuses.
    pub(crate) has_workloads: bool,
    documents: Vec<Value>,
    notes: Vec<String>,
}

impl Manifests {
    /// Finds each declaration's parents among the samples.
    pub fn new(bundle: &Bundle) -> Result<Self, InputError> {
        let mut manifests = Self::describe(bundle)?;
        for (position, declaration) in manifests.declarations.iter().enumerate() {
            let hooks: Vec<_> = declaration.endpoints().map(ToString::to_string).collect();
            manifests.notes.push(format!("{}: {}", declaration.name(), hooks.join(", ")));
            manifests.notes.extend(caveats(declaration));
            for rule in &declaration.parents {
                let found = parents::parents(declaration, rule, bundle, &mut manifests.notes);
                let found = found.map_err(InputError)?.into_iter();
                manifests.parents.extend(found.map(|parent| (position, parent)));
            }
        }
        let endpoints = manifests.declarations.iter().flat_map(Declaration::endpoints);
        let hosts: BTreeSet<&str> = endpoints.map(|it| it.authority.as_str()).collect();
        if hosts.len() > 1 {
            let hosts = Vec::from_iter(hosts).join(", ");
            manifests.notes.push(format!("the subject gets the requests to all of {hosts}"));
        }
        Ok(manifests)
    }

    /// Those under which `finding` was made. Its case holds the parent.
    pub fn of_finding(finding: &Finding) -> Result<Self, InputError> {
        let saved = finding.context.as_ref().and_then(|context| context["manifests"].as_array());
        let saved = saved.ok_or_else(|| InputError("it holds no manifests".to_owned()))?;
        let document = |(value, line): (&Value, usize)| Document {
            value: value.clone(),
            file: "its manifests".to_owned(),
            line,
        };
        let bundle = Bundle::sort(saved.iter().zip(1..).map(document).collect());
        let manifests = Self::describe(&bundle.map_err(|cause| InputError(cause.to_string()))?)?;
        let has_workloads =
            finding.context.as_ref().is_some_and(|it| it["cluster"] == WITH_WORKLOADS);
        Ok(Self { has_workloads, ..manifests })
    }

    /// What was taken for what, and what is not modelled: one line each.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn context(&self) -> Value {
        let mut context = json!({ "manifests": self.documents });
        if self.has_workloads {
            context["cluster"] = WITH_WORKLOADS.into();
        }
        context
    }

    /// Whether it is one of the user's objects.
    pub(crate) fn is_given(&self, object: &Value) -> bool {
        let is_same =
            |it: &Value| name_of(it) == name_of(object) && identity_of(it) == identity_of(object);
        self.objects.iter().any(is_same)
    }

    fn describe(bundle: &Bundle) -> Result<Self, InputError> {
        if bundle.metacontrollers.is_empty() {
            let advice = "give the hook's CompositeController or DecoratorController with -f or -k";
            return Err(InputError(format!("no metacontroller declaration: {advice}")));
        }
        let catalog = Catalog::of(bundle);
        let mut declarations: Vec<Declaration> = Vec::new();
        for document in &bundle.metacontrollers {
            let declaration = Declaration::parse(&document.value, &catalog).map_err(|cause| {
                let title = text::escape_controls(title_of(&document.value).trim_end());
                InputError(format!(
                    "{}: {title}: {}",
                    document.place(),
                    text::escape_controls(&cause)
                ))
            })?;
            // Of two with one name the later counts, as with `kubectl apply`.
            declarations.retain(|it| title_of(&it.value) != title_of(&declaration.value));
            declarations.push(declaration);
        }
        let others = || bundle.samples.iter().chain(&bundle.install);
        let documents = bundle.crds.iter().chain(&bundle.metacontrollers).chain(others());
        let documents = documents.chain(declared_invariants(bundle).iter().map(|it| it.document()));
        let kinds = seen_kinds(bundle, &catalog, &declarations);
        let invariants = declared_invariants(bundle).iter().map(|it| Invariant::new(it, &kinds));
        Ok(Self {
            invariants: invariants
                .collect::<Result<_, _>>()
                .map_err(|it| InputError(it.to_string()))?,
            has_workloads: true,
            objects: stored(&catalog, others()),
            documents: documents.map(|document| masked(&document.value)).collect(),
            definitions: bundle.crds.iter().map(|document| document.value.clone()).collect(),
            catalog,
            declarations,
            parents: Vec::new(),
            notes: Vec::new(),
        })
    }
}

/// The custom kinds. One that a hook sees is stored in the version in which it sees it.
fn seen_kinds(bundle: &Bundle, catalog: &Catalog, declarations: &[Declaration]) -> Vec<Kind> {
    let seen = declarations.iter().flat_map(|it| {
        it.parents.iter().map(|rule| &rule.kind).chain(it.children.iter().map(|rule| &rule.kind))
    });
    let seen = seen.filter(|it| !it.is_builtin()).cloned().map(|mut kind| {
        kind.storage = true;
        kind
    });
    seen.chain(bundle.kinds().iter().chain(catalog.undefined()).cloned()).collect()
}

/// The objects that the API server takes, and the namespaces that they need.
fn stored<'a>(catalog: &Catalog, documents: impl Iterator<Item = &'a Document>) -> Vec<Value> {
    let mut objects: Vec<Value> = documents.map(|document| document.value.clone()).collect();
    let spaces = objects.iter().map(namespace_of).chain(["default"]);
    let spaces: BTreeSet<String> = spaces.filter(|it| !it.is_empty()).map(String::from).collect();
    let space =
        |name| json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } });
    objects.splice(..0, spaces.into_iter().map(space));
    let admitted = objects.into_iter().filter_map(|object| {
        let kind = catalog.kind_of(&object)?;
        let stage = if object["status"].is_object() { Stage::Stored } else { Stage::Created };
        kind.admit(parents::placed(kind, object), stage).ok()
    });
    let mut seen = BTreeSet::new();
    let mut latest: Vec<Value> = admitted.rev().filter(|it| seen.insert(identity_of(it))).collect();
    latest.sort_by_key(identity_of);
    latest
}

fn caveats(declaration: &Declaration) -> Vec<String> {
    let spec = &declaration.value["spec"];
    let lacks_subresource = declaration.is_composite && !declaration.parents[0].kind.has_status;
    let has_credentials = holds(spec, &|value| {
        ["authorization", "basicAuth", "clientTLS"].iter().any(|key| value[key].is_object())
    });
    let caveats = [
        (
            lacks_subresource,
            "metacontroller ignores it until the parent's CRD has a status subresource; it is \
             tested as if that were there",
        ),
        (
            declaration.is_rolling(),
            "a rolling update is made all at once, so the hook is not called for old revisions",
        ),
        (has_credentials, "requests are plain HTTP, and carry no credentials"),
    ];
    let applying = caveats.into_iter().filter(|(applies, _)| *applies);
    applying.map(|(_, caveat)| format!("{}: {caveat}", declaration.name())).collect()
}
