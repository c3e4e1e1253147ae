//! What the user's manifests say that the subject serves.

mod equivalent;
mod lifecycle;
mod real_server;
mod registered;
mod sample;
mod samples;

pub(crate) use lifecycle::Lifecycle;
pub(crate) use sample::Sample;

use crate::registry::is_given;
use crashloop_apiserver::ControlPlaneError;
use crashloop_apiserver::review::{ConfigError, Conversion, Endpoint, Matched, Request, Webhook};
use crashloop_core::Finding;
use crashloop_manifest::{Bundle, BundleError, Document, Kind, assumed_conversion, mask_secrets};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The webhooks of a bundle, and samples that reach them.
#[derive(Debug)]
pub struct Manifests {
    pub(crate) bundle: Bundle,
    /// In the order in which the API server calls them.
    pub(crate) hooks: Vec<Arc<Webhook>>,
    pub(crate) converters: Vec<Converter>,
    pub(crate) samples: Vec<Sample>,
    /// The labels of each namespace that a sample lives in.
    pub(crate) namespaces: BTreeMap<String, Value>,
    /// The kinds of which a real server accepts a sample that the model would refuse.
    lenient_kinds: Vec<Kind>,
    notes: Vec<String>,
}

/// The conversion webhook of one CRD.
#[derive(Debug)]
pub(crate) struct Converter {
    pub endpoint: Endpoint,
    pub versions: Vec<Kind>,
    /// The CRD names no conversion. kubebuilder adds it with a patch, which `-f` does not apply.
    pub is_guessed: bool,
}

/// Manifests with which no webhook can be tested.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestsError {
    /// The API server would refuse a configuration.
    #[error("{place}: {cause}")]
    Configuration {
        /// Its file and line.
        place: String,
        /// What is wrong with it.
        cause: ConfigError,
    },
    /// A sample would not get as far as any webhook.
    #[error("{place}: the API server would refuse this sample: {cause}")]
    Sample {
        /// Its file and line.
        place: String,
        /// Why.
        cause: String,
    },
    /// The real API server, which was to judge the samples, is not running.
    #[error("--cluster real: {0}")]
    ControlPlane(#[from] ControlPlaneError),
    /// Those in a finding do not load.
    #[error(transparent)]
    Bundle(#[from] BundleError),
}

impl Manifests {
    /// Reads the configurations, and chooses or makes a sample for each of their rules.
    pub fn new(bundle: Bundle) -> Result<Self, ManifestsError> {
        Self::for_cluster(bundle, false)
    }

    /// As [`new`](Self::new). If `is_real`, a real API server decides which samples are valid.
    pub fn for_cluster(bundle: Bundle, is_real: bool) -> Result<Self, ManifestsError> {
        let (hooks, converters) = (hooks(&bundle)?, converters(&bundle)?);
        let mut manifests = Self {
            notes: bundle.notes.clone(),
            bundle,
            hooks,
            converters,
            samples: Vec::new(),
            namespaces: BTreeMap::new(),
            lenient_kinds: Vec::new(),
        };
        if is_real {
            manifests.validate_on_real_server()?;
        }
        manifests.choose_samples()?;
        Ok(manifests)
    }

    /// What was taken for what, and what was made up or left out.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether they ask for no request at all, so that the program has to register its webhooks.
    pub(crate) fn is_empty(&self) -> bool {
        self.hooks.iter().all(|hook| hook.rules.is_empty()) && self.converters.is_empty()
    }

    /// The user's documents, for a finding to carry. A replay learns the others from the program.
    pub(crate) fn to_context(&self) -> Value {
        let Bundle { crds, webhooks, install, samples, .. } = &self.bundle;
        let values = |documents: &[Document]| {
            documents.iter().filter(|it| is_given(it)).map(|it| it.value.clone()).collect()
        };
        let [crds, webhooks, install, samples]: [Vec<Value>; 4] =
            [crds, webhooks, install, samples].map(|documents| values(documents));
        let mut context =
            json!({ "crds": crds, "webhooks": webhooks, "install": install, "samples": samples });
        mask_secrets(&mut context);
        context
    }

    /// Those that `finding` carries.
    pub(crate) fn of_finding(finding: &Finding, is_real: bool) -> Result<Self, ManifestsError> {
        let documents = |key: &str| -> Vec<Document> {
            let values = finding.context.iter().filter_map(|it| it[key].as_array()).flatten();
            let document = |(value, line): (&Value, usize)| Document {
                value: value.clone(),
                file: format!("context.{key}"),
                line,
            };
            values.zip(1..).map(document).collect()
        };
        let mut bundle = Bundle::sort([documents("crds"), documents("webhooks")].concat())?;
        bundle.install = documents("install");
        bundle.samples = documents("samples");
        Self::for_cluster(bundle, is_real)
    }

    pub(crate) fn converter_of(&self, kind: &Kind) -> Option<&Converter> {
        self.converters.iter().find(|it| it.converts(kind))
    }

    /// Whether the API server would call `hook` for `request`.
    pub(crate) fn reaches(&self, hook: &Webhook, request: &Request) -> bool {
        self.matched(hook, request) == Matched::Call
    }

    /// What the API server does about `hook` when it gets `request`.
    pub(crate) fn matched(&self, hook: &Webhook, request: &Request) -> Matched {
        if !self.selects_request(hook, request) {
            return Matched::Skip;
        }
        match hook.match_conditions(request) {
            // It exempts users with some permission, so take the request for that of one without.
            Matched::Skip if hook.asks_authorizer() => {
                let mut unprivileged = request.clone();
                unprivileged.is_authorized = false;
                hook.match_conditions(&unprivileged)
            }
            matched => matched,
        }
    }

    /// Whether the rules and selectors of `hook` match `request`.
    pub(crate) fn selects_request(&self, hook: &Webhook, request: &Request) -> bool {
        hook.selects(request, self.namespaces.get(&request.namespace).unwrap_or(&Value::Null))
    }

    pub(crate) fn kind_of(&self, object: &Value) -> Kind {
        let kind = self.bundle.kind_of(object);
        let is_same = |it: &&Kind| it.is(&kind.api_version(), &kind.kind);
        self.lenient_kinds.iter().rfind(is_same).cloned().unwrap_or(kind)
    }
}

impl Converter {
    pub fn converts(&self, kind: &Kind) -> bool {
        self.versions.iter().any(|it| it.group == kind.group && it.kind == kind.kind)
    }
}

/// Of two configurations with one name the later counts, as with `kubectl apply`.
fn hooks(bundle: &Bundle) -> Result<Vec<Arc<Webhook>>, ManifestsError> {
    let by_name: BTreeMap<_, _> = (bundle.webhooks.iter())
        .map(|it| ((it.kind(), it.name().map_or_else(|| it.place(), String::from)), it))
        .collect();
    let mut hooks = Vec::new();
    for document in by_name.into_values() {
        let read = Webhook::all_in(&document.value).map_err(refused(document))?;
        hooks.extend(read.into_iter().map(Arc::new));
    }
    Ok(hooks)
}

fn converters(bundle: &Bundle) -> Result<Vec<Converter>, ManifestsError> {
    let mut converters = Vec::new();
    for crd in &bundle.crds {
        let spec = &crd.value["spec"];
        let is_own = |it: &&Kind| spec["group"] == it.group && spec["names"]["kind"] == it.kind;
        let versions = bundle.kinds().iter().filter(is_own).filter(|it| it.served || it.storage);
        let versions: Vec<Kind> = versions.cloned().collect();
        let assumed = assumed_conversion(&crd.value).map(|it| json!({"spec": {"conversion": it}}));
        let is_guessed = assumed.is_some();
        let conversion = Conversion::of_crd(assumed.as_ref().unwrap_or(&crd.value));
        if let Some(conversion) = conversion.map_err(refused(crd))?
            && versions.len() > 1
        {
            converters.push(Converter { endpoint: conversion.endpoint, versions, is_guessed });
        }
    }
    Ok(converters)
}

fn refused(document: &Document) -> impl FnOnce(ConfigError) -> ManifestsError {
    move |cause| ManifestsError::Configuration { place: document.place(), cause }
}
