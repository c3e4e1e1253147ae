//! Reading webhook configurations, and matching requests against them.

use crate::review::condition::{self, Condition, Matched};
use crate::review::{Endpoint, LabelSelector, Operation, Request, Rule, or_default};
use crashloop_manifest::Kind;
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

const TIMEOUT_SECONDS_MAX: u64 = 30;

/// A configuration that the API server would refuse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct ConfigError {
    pub(crate) place: String,
    pub(crate) cause: String,
}

/// One admission webhook.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Webhook {
    /// Its name in the configuration.
    pub name: String,
    /// How it is called.
    pub endpoint: Endpoint,
    /// Whether it may patch.
    pub mutating: bool,
    /// Whether a request proceeds when calling the webhook fails: `failurePolicy: Ignore`.
    pub fails_open: bool,
    /// Whether it is called again after a later change: `reinvocationPolicy: IfNeeded`.
    pub reinvoked: bool,
    /// Whether it also gets other versions of its resources, converted: `matchPolicy: Equivalent`.
    pub equivalent: bool,
    /// Whether its `sideEffects` let a dry run reach it. If not, the dry run is refused.
    pub allows_dry_run: bool,
    /// What it asks for.
    pub rules: Vec<Rule>,
    /// Applies to the labels of the request's namespace.
    pub namespace_selector: LabelSelector,
    /// Applies to the labels of the new or the old object.
    pub object_selector: LabelSelector,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    name: String,
    client_config: Value,
    #[serde(deserialize_with = "or_default")]
    admission_review_versions: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    rules: Vec<Rule>,
    #[serde(deserialize_with = "or_default")]
    namespace_selector: LabelSelector,
    #[serde(deserialize_with = "or_default")]
    object_selector: LabelSelector,
    #[serde(deserialize_with = "or_default")]
    match_conditions: Vec<Value>,
    timeout_seconds: Option<u64>,
    failure_policy: Option<String>,
    match_policy: Option<String>,
    reinvocation_policy: Option<String>,
    side_effects: Option<String>,
}

impl Webhook {
    /// The webhooks of a mutating or validating configuration, v1 or v1beta1, in their order.
    pub fn all_in(configuration: &Value) -> Result<Vec<Self>, ConfigError> {
        let webhooks: Vec<Value> = or_default(&configuration["webhooks"])
            .map_err(|cause| ConfigError { place: "webhooks".into(), cause: cause.to_string() })?;
        let read = webhooks.iter().enumerate().map(|(index, webhook)| {
            Self::read(configuration, webhook)
                .map_err(|cause| ConfigError { place: format!("webhooks[{index}]"), cause })
        });
        read.collect()
    }

    fn read(configuration: &Value, webhook: &Value) -> Result<Self, String> {
        let written = Written::deserialize(webhook).map_err(|cause| cause.to_string())?;
        let is_beta = configuration["apiVersion"] == "admissionregistration.k8s.io/v1beta1";
        let seconds = written.timeout_seconds.unwrap_or(if is_beta { 30 } else { 10 });
        if !(1..=TIMEOUT_SECONDS_MAX).contains(&seconds) {
            return Err(format!("timeoutSeconds must be from 1 to {TIMEOUT_SECONDS_MAX}"));
        }
        let versions = &written.admission_review_versions;
        if versions.is_empty() && !is_beta {
            return Err("admissionReviewVersions is required".into());
        }
        let conditions = written.match_conditions.iter().map(|condition| {
            Condition::compile(condition["expression"].as_str().unwrap_or_default())
        });
        Ok(Self {
            endpoint: Endpoint::read(
                &written.client_config,
                versions,
                Duration::from_secs(seconds),
            )?,
            mutating: configuration["kind"] == "MutatingWebhookConfiguration",
            fails_open: written.failure_policy.map_or(is_beta, |policy| policy == "Ignore"),
            reinvoked: written.reinvocation_policy.is_some_and(|policy| policy == "IfNeeded"),
            equivalent: written.match_policy.map_or(!is_beta, |policy| policy == "Equivalent"),
            allows_dry_run: written.side_effects.is_some_and(|it| it.starts_with("None")),
            conditions: conditions.collect(),
            name: written.name,
            rules: written.rules,
            namespace_selector: written.namespace_selector,
            object_selector: written.object_selector,
        })
    }

    /// Whether the API server would call it for `request`, in a namespace with these labels.
    pub fn matches(&self, request: &Request, namespace_labels: &Value) -> bool {
        self.selects(request, namespace_labels) && self.match_conditions(request) == Matched::Call
    }

    /// Whether it may change a new object of `kind`, before that is validated.
    pub fn may_complete(&self, kind: &Kind) -> bool {
        self.mutating && self.rules.iter().any(|rule| rule.covers(Operation::Create, kind, ""))
    }

    /// What its `matchConditions` decide about a request that it selects.
    pub fn match_conditions(&self, request: &Request) -> Matched {
        condition::evaluate(&self.conditions, request, self.fails_open)
    }

    /// Whether its `matchConditions` depend on what the request's user may do.
    pub fn asks_authorizer(&self) -> bool {
        self.conditions.iter().any(Condition::asks_authorizer)
    }

    /// Whether its rules and selectors match `request`, in a namespace with these labels.
    pub fn selects(&self, request: &Request, namespace_labels: &Value) -> bool {
        let Request { operation, kind, subresource, object, old_object, .. } = request;
        let is_namespace = kind.group.is_empty() && kind.plural == "namespaces";
        let is_exempt = kind.group == "admissionregistration.k8s.io";
        let labels_of_namespace = match (is_namespace, operation) {
            (true, Operation::Delete) => Some(&old_object["metadata"]["labels"]),
            (true, _) => Some(&object["metadata"]["labels"]),
            (false, _) => kind.namespaced.then_some(namespace_labels),
        };
        let is_selected = |object: &Value| {
            object.get("metadata").is_some_and(|it| self.object_selector.matches(&it["labels"]))
        };
        !is_exempt
            && self.rules.iter().any(|rule| rule.covers(*operation, kind, subresource))
            && labels_of_namespace.is_none_or(|labels| self.namespace_selector.matches(labels))
            && (self.object_selector.is_empty() || is_selected(object) || is_selected(old_object))
    }
}
