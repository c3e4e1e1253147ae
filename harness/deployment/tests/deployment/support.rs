//! Small manifests around one container.

use crashloop_deployment::Deployed;
use crashloop_manifest::{Bundle, read_str};
use crashloop_program::Pod;

/// These come first in each file, so the workload is on line 10.
const SOURCES: &str = "\
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop},
 data: {level: debug, app.ini: 'a=$(b)'}, binaryData: {logo: /wA=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login},
 data: {user: YWRtaW4=, password: b2xk}, stringData: {password: open-sesame}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: other},
 data: {level: wrong}}
---
";

/// A workload `shop/till`, whose Pod has these fields in its spec.
pub fn workload(kind: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: till, namespace: shop}}, spec: {{
          selector: {{matchLabels: {{app: till}}}},
          template: {{metadata: {{labels: {{app: till}}, annotations: {{team: 'a\"b'}}}},
          spec: {{{spec}}}}}}}}}\n"
    )
}

pub fn bundle(text: &str) -> Bundle {
    Bundle::sort(read_str("all.yaml", &[SOURCES, text].concat()).unwrap()).unwrap()
}

/// A Deployment whose one container has these fields.
pub fn with_container(fields: &str, volumes: &str) -> Bundle {
    let spec = format!("volumes: [{volumes}], containers: [{{name: app, image: app, {fields}}}]");
    bundle(&workload("Deployment", &spec))
}

pub fn pod(mut bundle: Bundle) -> Pod {
    Deployed::take(&mut bundle, "till").unwrap().pod
}

pub fn refusal(mut bundle: Bundle) -> String {
    Deployed::take(&mut bundle, "till").unwrap_err().to_string()
}

pub fn notes(mut bundle: Bundle) -> String {
    Deployed::take(&mut bundle, "till").unwrap();
    bundle.notes.join("\n")
}
