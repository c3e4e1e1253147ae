//! One served version of a kind, and the ways in which built-in kinds differ.

use std::sync::OnceLock;

use crate::review::Endpoint;
use crashloop_manifest::Kind;
use serde_json::{Value, json};

use crate::Key;
use crashloop_manifest::json::Json;

pub(crate) const NAMESPACES: &str = "namespaces";
pub(crate) const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";
pub(crate) const CREATED_BY_UPDATE: &str = "events leases endpoints services limitranges roles \
    rolebindings clusterroles clusterrolebindings runtimeclasses";

pub(crate) struct Resource {
    pub kind: Kind,
    /// The plural and the group, as in `deployments.apps`.
    pub name: String,
    pub api_version: String,
    /// The `apiVersion` in which its objects are written to the store.
    pub stored_version: String,
    pub is_custom: bool,
    /// Its conversion webhook.
    pub converter: Option<Endpoint>,
    blank: OnceLock<Value>,
}

impl Resource {
    pub fn builtin(kind: Kind) -> Self {
        let stored_version = if kind.kind == "Event" { "v1".into() } else { kind.api_version() };
        Self::new(kind, stored_version, None)
    }

    pub fn new(kind: Kind, stored_version: String, converter: Option<Endpoint>) -> Self {
        let name = qualified(&kind.plural, &kind.group);
        Self {
            api_version: kind.api_version(),
            is_custom: !kind.is_builtin() && name != DEFINITIONS,
            name,
            kind,
            stored_version,
            converter,
            blank: OnceLock::new(),
        }
    }

    /// Both groups of Events share one store.
    pub fn stored_name(&self) -> &str {
        if self.name == "events.events.k8s.io" { "events" } else { &self.name }
    }

    pub fn key(&self, namespace: &str, name: &str) -> Key {
        Key::new(self.stored_name(), if self.kind.namespaced { namespace } else { "" }, name)
    }

    /// As in `Deployment.apps`.
    pub fn qualified_kind(&self) -> String {
        qualified(&self.kind.kind, &self.kind.group)
    }

    pub fn collection_path(&self, namespace: &str) -> String {
        let root = if self.kind.group.is_empty() { "api" } else { "apis" };
        let version = &self.api_version;
        let plural = &self.kind.plural;
        if self.kind.namespaced && !namespace.is_empty() {
            format!("/{root}/{version}/namespaces/{namespace}/{plural}")
        } else {
            format!("/{root}/{version}/{plural}")
        }
    }

    /// The zero value of its Go type, against which a create is compared.
    pub fn blank(&self) -> &Value {
        self.blank.get_or_init(|| {
            let mut blank = json!({"apiVersion": self.api_version, "kind": self.kind.kind});
            if !self.is_custom {
                // An empty object always decodes.
                let _ = self.kind.prune(&mut blank);
            }
            if self.name == DEFINITIONS {
                blank.set("spec", json!({"names": {}}));
                blank.set("status", json!({"acceptedNames": {"kind": "", "plural": ""}}));
            }
            blank.default_to("metadata", json!({}));
            blank
        })
    }

    fn is_among(&self, plurals: &str) -> bool {
        !self.is_custom && plurals.split_ascii_whitespace().any(|one| one == self.kind.plural)
    }

    /// Whether a PUT to an absent name creates the object.
    pub fn is_created_by_update(&self) -> bool {
        self.is_among(CREATED_BY_UPDATE)
    }

    /// Whether an update without a `resourceVersion` is refused.
    pub fn needs_version_to_update(&self) -> bool {
        self.is_custom
            || self.is_among(
                "leases customresourcedefinitions poddisruptionbudgets runtimeclasses csidrivers \
                 csinodes csistoragecapacities volumeattachments mutatingwebhookconfigurations \
                 validatingwebhookconfigurations validatingadmissionpolicies \
                 validatingadmissionpolicybindings",
            )
    }

    pub fn has_generation(&self) -> bool {
        self.is_custom
            || self.is_among(
                "deployments pods statefulsets daemonsets replicasets replicationcontrollers jobs \
                 cronjobs podtemplates poddisruptionbudgets ingresses ingressclasses \
                 networkpolicies endpointslices priorityclasses customresourcedefinitions \
                 mutatingwebhookconfigurations validatingwebhookconfigurations flowschemas \
                 validatingadmissionpolicies validatingadmissionpolicybindings deviceclasses \
                 prioritylevelconfigurations resourceslices",
            )
    }

    /// Whether a delete responds with the object, and not with a `Status`.
    pub fn returns_deleted_object(&self) -> bool {
        self.is_among(
            "pods services serviceaccounts persistentvolumes persistentvolumeclaims podtemplates \
             resourcequotas namespaces storageclasses csidrivers csinodes volumeattachments \
             volumeattributesclasses deviceclasses resourceclaims resourceclaimtemplates \
             resourceslices",
        )
    }

    pub fn orphans_by_default(&self) -> bool {
        self.is_among("jobs replicationcontrollers")
    }

    /// Whether a field selector may name `field`.
    pub fn is_selectable(&self, field: &str) -> bool {
        let own = match self.name.as_str() {
            "pods" => {
                "spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName \
                 spec.hostNetwork status.phase status.podIP status.nominatedNodeName"
            }
            "events" => {
                "involvedObject.kind involvedObject.namespace involvedObject.name \
                 involvedObject.uid involvedObject.apiVersion involvedObject.resourceVersion \
                 involvedObject.fieldPath reason reportingComponent source type"
            }
            "events.events.k8s.io" => {
                "regarding.kind regarding.namespace regarding.name regarding.uid \
                 regarding.apiVersion regarding.resourceVersion regarding.fieldPath reason \
                 reportingController type"
            }
            "secrets" => "type",
            "services" => "spec.clusterIP spec.type",
            "namespaces" => "status.phase",
            "nodes" => "spec.unschedulable",
            "replicationcontrollers" | "replicasets.apps" => "status.replicas",
            "jobs.batch" => "status.successful",
            "certificatesigningrequests.certificates.k8s.io" => "spec.signerName",
            _ => "",
        };
        field == "metadata.name"
            || (field == "metadata.namespace" && (self.kind.namespaced || !self.is_custom))
            || own.split_ascii_whitespace().any(|known| known == field)
            || self.kind.selectable_fields.iter().any(|known| known.to_string() == field)
    }

    /// The subresources that the real server has, and the model lacks. `with_pod_scripts` serves
    /// `exec` and `log` in front of it.
    pub fn unmodelled_subresources(&self) -> &'static [&'static str] {
        match self.name.as_str() {
            "pods" => {
                &["attach", "ephemeralcontainers", "exec", "log", "portforward", "proxy", "resize"]
            }
            "nodes" | "services" => &["proxy"],
            "certificatesigningrequests.certificates.k8s.io" => &["approval"],
            _ => &[],
        }
    }
}

fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() { name.into() } else { [name, ".", group].concat() }
}
