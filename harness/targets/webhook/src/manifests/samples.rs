//! A sample for each rule and version: the user's where there is one, or else one from the schema.

use super::sample::Sample;
use super::{Manifests, ManifestsError};
use crate::subresource::{self, Form};
use crashloop_apiserver::review::{LabelSelector, Rule, Webhook};
use crashloop_manifest::{Kind, Mutator, SERVER_METADATA, Stage};
use serde_json::{Value, json};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// What a rule for every resource is tried with, beside the samples.
const COMMON_KINDS: [&str; 5] = ["Pod", "Deployment", "ConfigMap", "Service", "Namespace"];

impl Manifests {
    pub(super) fn choose_samples(&mut self) -> Result<(), ManifestsError> {
        let documents = [self.bundle.install.clone(), self.bundle.samples.clone()].concat();
        for namespace in documents.iter().filter(|it| it.kind() == Some("Namespace")) {
            let name = namespace.name().unwrap_or_default();
            self.declare(name, namespace.value["metadata"]["labels"].clone());
        }
        for document in self.bundle.samples.clone() {
            let kind = self.kind_of(&document.value);
            self.add_sample(&kind, document.value.clone())
                .map_err(|cause| ManifestsError::Sample { place: document.place(), cause })?;
        }
        let rules: Vec<Rule> = self.hooks.iter().flat_map(|hook| hook.rules.clone()).collect();
        let mut wanted: Vec<Kind> = rules.iter().flat_map(|rule| self.kinds_for(rule)).collect();
        wanted.extend(self.converters.iter().flat_map(|it| it.versions.clone()));
        let is_asked_for = |kind: &&Kind| {
            let mut forms = subresource::forms(kind);
            forms.any(|form| self.hooks.iter().any(|hook| self.asks_for(hook, kind, form)))
        };
        let equivalent = self.bundle.kinds().iter().filter(|it| it.served).filter(is_asked_for);
        wanted.extend(equivalent.cloned());
        for kind in wanted {
            let name = format!("{} {}", kind.api_version(), kind.kind);
            let is_it = |it: &Sample| it.kind.is(&kind.api_version(), &kind.kind);
            if self.samples.iter().any(|it| is_it(it) && it.valid.is_some()) {
                continue;
            }
            let made = Mutator::from_schema(&kind, Stage::Stored).map_err(|it| it.to_string());
            let note = match made.and_then(|made| self.add_sample(&kind, made.sample().clone())) {
                Ok(()) => format!("no valid sample of {name}: one is made from its schema"),
                Err(cause) => format!("no valid sample of {name}, and none could be made: {cause}"),
            };
            self.note(note);
        }
        Ok(())
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn kinds_for(&mut self, rule: &Rule) -> Vec<Kind> {
        let is_covered = |kind: &Kind| {
            subresource::forms(kind).any(|(operation, sub)| rule.covers(operation, kind, sub))
        };
        let named = rule.resources.iter().map(|it| it.split('/').next().unwrap_or_default());
        let named: Vec<&str> = named.filter(|it| *it != "*").collect();
        let custom = self.bundle.kinds().iter().filter(|it| it.served).cloned();
        let mut kinds: Vec<Kind> = custom.chain(Kind::builtins()).filter(is_covered).collect();
        let is_chosen = |kind: &Kind| {
            !kind.is_builtin()
                || named.contains(&&*kind.plural)
                || COMMON_KINDS.contains(&&*kind.kind)
        };
        if kinds.iter().any(is_chosen) {
            kinds.retain(is_chosen);
        }
        let known: Vec<&Kind> =
            kinds.iter().chain(self.samples.iter().map(|it| &it.kind)).collect();
        let unknown = named.iter().filter(|name| !known.iter().any(|it| it.plural == **name));
        let unknown: Vec<&str> = unknown.copied().collect();
        if !unknown.is_empty() {
            let (groups, versions) = (rule.api_groups.join(", "), rule.api_versions.join(", "));
            let place = format!("{} of {groups}/{versions}", unknown.join(", "));
            self.note(format!("not tested, for want of a CRD or a sample: {place}"));
        }
        kinds
    }

    /// Adds `object` as it is where that reaches a webhook, and relabelled for each that it misses.
    fn add_sample(&mut self, kind: &Kind, object: Value) -> Result<(), String> {
        let forms_for = |hook: &Webhook| {
            let is_asked = |form: &Form| self.asks_for(hook, kind, *form);
            subresource::forms(kind).filter(is_asked).collect::<Vec<_>>()
        };
        let hooks: Vec<_> =
            self.hooks.iter().filter(|it| !forms_for(it).is_empty()).cloned().collect();
        if hooks.is_empty() && self.converter_of(kind).is_none() {
            return Ok(());
        }
        let mut forms: Vec<Form> = hooks.iter().flat_map(|hook| forms_for(hook)).collect();
        forms.sort_by_key(|(operation, sub)| (*sub, *operation));
        forms.dedup();
        let object = as_written_by_a_client(kind, object)?;
        let mut variants = if hooks.is_empty() { vec![object.clone()] } else { Vec::new() };
        for hook in &hooks {
            if !variants.iter().any(|variant| self.selects(hook, kind, variant)) {
                variants.push(self.relabelled(hook, kind, object.clone()));
            }
        }
        for variant in variants {
            let is_mutated = hooks.iter().any(|it| it.mutating && self.selects(it, kind, &variant));
            let at =
                |stage| Mutator::new(kind, variant.clone(), stage).map_err(|it| it.to_string());
            let unvalidated = is_mutated.then(|| at(Stage::Mutating)).transpose()?;
            let valid = match at(Stage::Stored) {
                Err(cause) if unvalidated.is_none() => return Err(cause),
                valid => valid.ok(),
            };
            self.samples.push(Sample {
                kind: kind.clone(),
                forms: forms.clone(),
                arrived: kind.admit(variant, Stage::Mutating).map_err(|it| it.to_string())?,
                valid,
                unvalidated,
            });
        }
        Ok(())
    }

    fn declare(&mut self, namespace: &str, labels: Value) {
        let mut labels = if labels.is_object() { labels } else { json!({}) };
        labels[NAME_LABEL] = namespace.into();
        self.namespaces.insert(namespace.to_owned(), labels);
    }

    fn selects(&self, hook: &Webhook, kind: &Kind, object: &Value) -> bool {
        let metadata = &object["metadata"];
        let around = match metadata["namespace"].as_str() {
            Some(namespace) => self.namespaces.get(namespace),
            None => (kind.kind == "Namespace").then_some(&metadata["labels"]),
        };
        hook.object_selector.matches(&metadata["labels"])
            && around.is_none_or(|labels| hook.namespace_selector.matches(labels))
    }

    fn relabelled(&mut self, hook: &Webhook, kind: &Kind, mut object: Value) -> Value {
        let metadata = &mut object["metadata"];
        let mut satisfy = |selector: &LabelSelector| {
            if !selector.matches(&metadata["labels"]) {
                selector.satisfy(&mut metadata["labels"]);
            }
        };
        satisfy(&hook.object_selector);
        if kind.kind == "Namespace" {
            satisfy(&hook.namespace_selector);
        }
        if let Some(namespace) = metadata["namespace"].as_str() {
            metadata["namespace"] = self.namespace_for(&hook.namespace_selector, namespace).into();
        }
        metadata.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        object
    }

    /// `own` if it matches, or can be labelled to match; or else another namespace.
    fn namespace_for(&mut self, selector: &LabelSelector, own: &str) -> String {
        let is_new = !self.namespaces.contains_key(own);
        let before =
            self.namespaces.get(own).cloned().unwrap_or_else(|| json!({ NAME_LABEL: own }));
        if !is_new && selector.matches(&before) {
            return own.to_owned();
        }
        if let Some((name, _)) =
            self.namespaces.iter().find(|(_, it)| !is_new && selector.matches(it))
        {
            return name.clone();
        }
        let mut labels = before;
        selector.satisfy(&mut labels);
        let name = match labels[NAME_LABEL].as_str() {
            Some(name) if name != own || is_new => name.to_owned(),
            _ => format!("selected-{}", self.namespaces.len()),
        };
        self.declare(&name, labels);
        name
    }
}

/// With a name and a namespace, and without what the server fills in.
pub(super) fn as_written_by_a_client(kind: &Kind, mut object: Value) -> Result<Value, String> {
    kind.prune(&mut object).map_err(|cause| cause.to_string())?;
    let mut metadata = object["metadata"].as_object().cloned().unwrap_or_default();
    metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()));
    let prefix = metadata.remove("generateName");
    let prefix = prefix.as_ref().and_then(Value::as_str).unwrap_or_default();
    metadata.entry("name").or_insert_with(|| format!("{prefix}sample").into());
    if kind.namespaced {
        metadata.entry("namespace").or_insert("default".into());
    } else {
        metadata.remove("namespace");
    }
    object["metadata"] = metadata.into();
    Ok(object)
}
