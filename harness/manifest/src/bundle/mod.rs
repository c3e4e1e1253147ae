//! Sorts what the user gave into descriptions of the subject, and samples.

mod install;
mod kustomize;
mod spelling;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crashloop_core::text::{count, escape_controls};
use serde_json::Value;

use crate::json::Json;
use crate::kind::{CrdError, Kind};
use crate::read::{Document, ReadError, broken_link_notes, read_path};

/// How many objects a note names.
const NAMED_MAX: usize = 6;

/// The documents of `-f` and `-k`, by what they are for.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// CustomResourceDefinitions.
    pub crds: Vec<Document>,
    /// Mutating and validating webhook configurations.
    pub webhooks: Vec<Document>,
    /// Metacontroller's composite and decorator controllers.
    pub metacontrollers: Vec<Document>,
    /// What installs the subject, such as its own Deployment and RBAC. These are not mutated.
    pub install: Vec<Document>,
    /// Everything else.
    pub samples: Vec<Document>,
    /// What was taken for what, and what was skipped: one line each, safe to print.
    pub notes: Vec<String>,
    kinds: Vec<Kind>,
}

/// Input that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BundleError {
    /// A file could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A document is not a Kubernetes object.
    #[error("{place}: this is not a Kubernetes object: {problem}")]
    NotAnObject {
        /// Its file and line.
        place: String,
        /// What it lacks.
        problem: &'static str,
    },
    /// A document's kind is a known one, but for its case or a stray character.
    #[error("{place}: there is no kind {given:?}; did you mean {known}?")]
    Misspelt {
        /// Its file and line.
        place: String,
        /// What it says.
        given: String,
        /// The kind that it resembles.
        known: String,
    },
    /// The API server would refuse a CRD.
    #[error("{place}: this CustomResourceDefinition is invalid: {cause}")]
    Crd {
        /// Its file and line.
        place: String,
        /// What is wrong with it.
        cause: CrdError,
    },
    /// A kustomization could not be rendered.
    #[error("{folder}: `kubectl kustomize` could not render it: {problem}")]
    Kustomize {
        /// The folder given to `-k`.
        folder: String,
        /// What went wrong.
        problem: String,
    },
}

impl Bundle {
    /// Reads `paths`, renders `kustomizations` with `kubectl kustomize`, and sorts the documents.
    pub fn load(paths: &[PathBuf], kustomizations: &[PathBuf]) -> Result<Self, BundleError> {
        let (mut documents, mut notes) = (Vec::new(), Vec::new());
        for path in paths {
            let found = read_path(path)?;
            if found.is_empty() {
                notes.push(escape_controls(&format!("{} holds no documents", path.display())));
            }
            notes.extend(broken_link_notes(path));
            documents.extend(found);
        }
        for folder in kustomizations {
            documents.extend(kustomize::render(folder)?);
        }
        let mut bundle = Self::sort(documents)?;
        bundle.notes.extend(notes);
        Ok(bundle)
    }

    /// Sorts documents by kind. Of two CRDs for one kind the later counts, as with `kubectl apply`.
    pub fn sort(documents: Vec<Document>) -> Result<Self, BundleError> {
        let (documents, skipped) = kustomize::set_aside(documents);
        let mut bundle = Self::default();
        let mut rest = Vec::new();
        for document in documents {
            match identity(&document)? {
                ("apiextensions.k8s.io", "CustomResourceDefinition") => bundle.define(document)?,
                ("admissionregistration.k8s.io", kind)
                    if kind.ends_with("WebhookConfiguration") =>
                {
                    bundle.webhooks.push(document);
                }
                ("metacontroller.k8s.io", "CompositeController" | "DecoratorController") => {
                    bundle.metacontrollers.push(document);
                }
                _ => rest.push(document),
            }
        }
        spelling::check(&bundle, &rest)?;
        (bundle.install, bundle.samples) = install::split(&bundle, rest);
        bundle.notes = bundle.summary(&skipped).iter().map(|note| escape_controls(note)).collect();
        Ok(bundle)
    }

    /// Every version of every kind that its CRDs declare.
    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// The kind from one of its CRDs, or else the built-in one, or else one without a schema.
    pub fn kind(&self, api_version: &str, kind: &str) -> Kind {
        self.known_kind(api_version, kind).unwrap_or_else(|| Kind::schemaless(api_version, kind))
    }

    /// As [`Bundle::kind`], for an object.
    pub fn kind_of(&self, object: &Value) -> Kind {
        self.kind(object["apiVersion"].text(), object["kind"].text())
    }

    fn known_kind(&self, api_version: &str, kind: &str) -> Option<Kind> {
        let custom = self.kinds.iter().find(|known| known.is(api_version, kind));
        custom.cloned().or_else(|| Kind::builtin(api_version, kind))
    }

    fn define(&mut self, crd: Document) -> Result<(), BundleError> {
        let kinds = Kind::from_crd(&crd.value)
            .map_err(|cause| BundleError::Crd { place: crd.place(), cause })?;
        let (group, kind) = (&crd.value["spec"]["group"], &crd.value["spec"]["names"]["kind"]);
        self.kinds.retain(|old| old.group != *group || old.kind != *kind);
        self.crds.retain(|old| {
            old.value["spec"]["group"] != *group || old.value["spec"]["names"]["kind"] != *kind
        });
        self.kinds.extend(kinds);
        self.crds.push(crd);
        Ok(())
    }

    fn summary(&self, skipped: &[String]) -> Vec<String> {
        let groups = [
            (&self.crds, "CRD", ""),
            (&self.webhooks, "webhook configuration", ""),
            (&self.metacontrollers, "metacontroller declaration", ""),
            (&self.install, "object", " of the subject's installation, not mutated"),
            (&self.samples, "sample", ""),
        ];
        let mut notes = Vec::new();
        for (documents, noun, remark) in groups.into_iter().filter(|(it, ..)| !it.is_empty()) {
            let names = documents.iter().map(|document| match (noun, document.name()) {
                ("CRD", Some(name)) => name.into(),
                (_, Some(name)) => format!("{} {name}", document.kind().unwrap_or_default()),
                (_, None) => document.place(),
            });
            notes.push(format!(
                "{}{remark}: {}",
                count(documents.len() as u64, noun),
                some_of(names)
            ));
        }
        if !skipped.is_empty() {
            let files = count(skipped.len() as u64, "kustomize file");
            notes.push(format!(
                "skipped {files} (-k renders them): {}",
                some_of(skipped.iter().cloned())
            ));
        }
        let mut remarks = BTreeMap::new();
        for sample in &self.samples {
            let (version, kind) = (sample.value["apiVersion"].text(), sample.value["kind"].text());
            let remark = match self
                .known_kind(version, kind)
                .map(|it| it.prune(&mut sample.value.clone()))
            {
                None => format!(
                    "no schema for {version} {kind}, so any JSON counts as admissible; add its CRD"
                ),
                Some(Ok(unknown)) if !unknown.is_empty() => {
                    format!(
                        "the API server drops {}",
                        some_of(unknown.iter().map(ToString::to_string))
                    )
                }
                Some(_) => continue,
            };
            remarks.entry(remark).or_insert_with(|| sample.place());
        }
        notes.extend(remarks.into_iter().map(|(remark, place)| format!("{place}: {remark}")));
        notes
    }
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(NAMED_MAX);
    let list = names.take(NAMED_MAX).collect::<Vec<_>>().join(", ");
    if more == 0 { list } else { format!("{list} and {more} more") }
}

/// A document's group and kind.
fn identity(document: &Document) -> Result<(&str, &str), BundleError> {
    let problem = match (document.api_version(), document.kind()) {
        _ if document.value.is_array() => "it is a list, and no item has `apiVersion` and `kind`",
        _ if !document.value.is_object() => "it is not a map",
        (_, None | Some("")) => "it has no `kind`",
        (_, Some(kind)) if !kind.is_ascii() => "its `kind` has a character that is not ASCII",
        (None | Some(""), _) => "it has no `apiVersion`",
        (Some(version), Some(kind)) => {
            return Ok((version.split_once('/').map_or("", |(group, _)| group), kind));
        }
    };
    Err(BundleError::NotAnObject { place: document.place(), problem })
}
