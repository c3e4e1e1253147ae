//! What the manifests say about how the program is stopped, and whether its certificate is renewed.

use super::Manifests;
use crashloop_manifest::Document;
use crashloop_manifest::json::Json;
use serde_json::Value;

/// On a webhook configuration or a CRD, these ask an issuer for its CA. Such issuers renew.
const ISSUER_ANNOTATIONS: [&str; 2] =
    ["cert-manager.io/inject-ca-from", "service.beta.openshift.io/inject-cabundle"];
/// On a workload, these have it restarted when a Secret changes.
const RESTARTER_ANNOTATIONS: [&str; 2] = ["reloader.stakater.com/", "wave.pusher.com/"];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Lifecycle {
    /// With a `preStop` hook, requests may have ceased before SIGTERM comes.
    pub has_pre_stop: bool,
    /// What shows that the certificate is replaced while the program runs, if anything does.
    pub renewal: Option<String>,
}

impl Manifests {
    pub(crate) fn lifecycle(&self) -> Lifecycle {
        let workloads = self.workloads();
        let mut containers = workloads.iter().flat_map(|it| pod(it)["containers"].items());
        let mut annotated = workloads.iter().flat_map(|it| [*it, &it["spec"]["template"]]);
        let is_restarted = annotated.any(|it| annotation(it, &RESTARTER_ANNOTATIONS).is_some());
        let mut definitions = self.bundle.webhooks.iter().chain(&self.bundle.crds);
        let renewal = (definitions.find_map(|it| annotation(&it.value, &ISSUER_ANNOTATIONS)))
            .map(|key| format!("the annotation {key}"))
            .or_else(|| self.certificate())
            .or_else(|| workloads.iter().find_map(|it| self.issued_secret(pod(it))));
        Lifecycle {
            has_pre_stop: containers.any(|it| it["lifecycle"].has("preStop")),
            renewal: renewal.filter(|_| !is_restarted),
        }
    }

    fn objects(&self, kind: &str) -> impl Iterator<Item = &Value> {
        let documents = self.bundle.install.iter().chain(&self.bundle.samples);
        documents.filter(move |it| it.kind() == Some(kind)).map(|it| &it.value)
    }

    /// The DNS names of the Services in front of the webhooks.
    fn services(&self) -> impl Iterator<Item = &str> {
        let converters = self.converters.iter().map(|it| &it.endpoint);
        self.hooks.iter().map(|it| &it.endpoint).chain(converters).map(|it| &*it.service)
    }

    /// Those behind the webhooks' Services, or else all of the installation.
    fn workloads(&self) -> Vec<&Value> {
        let is_in_front = |service: &&Value| {
            let prefix = format!("{}.", service["metadata"]["name"].text());
            self.services().any(|name| name.starts_with(&prefix))
        };
        let selectors: Vec<_> =
            self.objects("Service").filter(is_in_front).map(|it| &it["spec"]["selector"]).collect();
        let is_selected = |workload: &&Value| {
            let labels = &workload["spec"]["template"]["metadata"]["labels"];
            selectors.iter().any(|it| it.entries().all(|(key, value)| labels[key] == *value))
        };
        let installed = self.bundle.install.iter().map(|it: &Document| &it.value);
        let installed = installed.filter(|it| it["kind"] != "Job" && pod(it).is_object());
        let selected: Vec<_> = installed.clone().filter(is_selected).collect();
        if selected.is_empty() { installed.collect() } else { selected }
    }

    /// A Certificate of cert-manager's for one of the webhooks' Services.
    fn certificate(&self) -> Option<String> {
        let certificate = self.objects("Certificate").find(|it| {
            it["apiVersion"].text().starts_with("cert-manager.io/")
                && self.services().any(|name| it["spec"]["dnsNames"].has_item(name))
        })?;
        Some(format!("the Certificate {}", certificate["metadata"]["name"].text()))
    }

    /// A Secret of certificates that `pod` mounts, and that something in the cluster must issue.
    fn issued_secret(&self, pod: &Value) -> Option<String> {
        let mounts = pod["containers"].items().iter().flat_map(|it| it["volumeMounts"].items());
        // The kubelet never updates a mount with a `subPath`.
        mounts.filter(|it| !it.has("subPath") && !it.has("subPathExpr")).find_map(|mount| {
            let volume = pod["volumes"].items().iter().find(|it| it["name"] == mount["name"])?;
            let secret = volume["secret"]["secretName"].as_str()?;
            let words = format!("{secret} {}", mount["mountPath"].text());
            let is_certificate = words.contains("cert") || words.contains("tls");
            let is_given = self.objects("Secret").any(|it| it["metadata"]["name"] == secret);
            (is_certificate && !is_given).then(|| format!("the mounted Secret {secret}"))
        })
    }
}

fn pod(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

/// The first annotation of `object` whose key holds one of `parts`.
fn annotation<'a>(object: &'a Value, parts: &[&str]) -> Option<&'a String> {
    let mut keys = object["metadata"]["annotations"].entries().map(|(key, _)| key);
    keys.find(|key| parts.iter().any(|part| key.contains(part)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crashloop_manifest::{Bundle, read_str};

    const INSTALLATION: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - {name: a.b.c, admissionReviewVersions: [v1], clientConfig: {service: {name: guard, namespace: ops}}}
---
apiVersion: v1
kind: Service
metadata: {name: guard, namespace: ops}
spec: {selector: {app: guard}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server, namespace: ops}
spec:
  template:
    metadata: {labels: {app: guard}}
    spec:
      volumes: [{name: keys, secret: {secretName: keys}}]
      containers: [{name: main, volumeMounts: [{name: keys, mountPath: /keys}]}]
";

    fn lifecycle(yaml: &str) -> Lifecycle {
        let bundle = Bundle::sort(read_str("manifests.yaml", yaml).unwrap()).unwrap();
        Manifests::new(bundle).unwrap().lifecycle()
    }

    #[test]
    fn a_certificate_is_renewed_only_if_something_says_so() {
        let edited = |from, to| INSTALLATION.replace(from, to);
        let with = |yaml: &str, object: &str| format!("{yaml}---\n{object}");
        let certificate = |name| {
            let head = "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: c}";
            with(INSTALLATION, &format!("{head}\nspec: {{dnsNames: [{name}]}}"))
        };
        let mounted = edited("/keys", "/tls");
        let injected = "{name: guard, annotations: {cert-manager.io/inject-ca-from: ops/c}}";
        let restarted = "{name: server, annotations: {reloader.stakater.com/auto: 'true'},";
        for (yaml, renewal) in [
            (INSTALLATION.to_owned(), None),
            (
                edited("{name: guard}", injected),
                Some("the annotation cert-manager.io/inject-ca-from"),
            ),
            (certificate("guard.ops.svc"), Some("the Certificate c")),
            (certificate("metrics.ops.svc"), None),
            (mounted.clone(), Some("the mounted Secret keys")),
            (edited("/keys", "/tls/tls.crt, subPath: tls.crt"), None),
            (with(&mounted, "apiVersion: v1\nkind: Secret\nmetadata: {name: keys}"), None),
            (mounted.replace("{name: server,", restarted), None),
            (mounted.replace("{labels:", "{annotations: {wave.pusher.com/x: y}, labels:"), None),
        ] {
            assert_eq!(lifecycle(&yaml).renewal.as_deref(), renewal, "{yaml}");
        }
    }

    #[test]
    fn a_pre_stop_hook_is_seen() {
        assert!(!lifecycle(INSTALLATION).has_pre_stop);
        let hook = "name: main, lifecycle: {preStop: {sleep: {seconds: 5}}},";
        assert!(lifecycle(&INSTALLATION.replace("name: main,", hook)).has_pre_stop);
    }
}
