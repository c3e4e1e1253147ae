//! The kinds that a CustomResourceDefinition declares, in its v1 or its v1beta1 form.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{CrdError, Kind, Scale};
use crate::json::Json;
use crate::path::{Path, Trail};
use crate::schema::openapi::Compiler;

impl Kind {
    /// One kind for each of the CRD's versions, in its order.
    pub fn from_crd(crd: &Value) -> Result<Vec<Self>, CrdError> {
        let spec = &crd["spec"];
        let at = Trail::Root.key("spec");
        let names = &spec["names"];
        let group = required(spec, "group", &at)?;
        let kind = required(names, "kind", &at.key("names"))?;
        let plural = required(names, "plural", &at.key("names"))?;
        let namespaced = match spec["scope"].text() {
            "Namespaced" | "" => true,
            "Cluster" => false,
            _ => return Err(CrdError::new(&at.key("scope"), "must be Namespaced or Cluster")),
        };
        let only_version = [json!({ "name": spec["version"], "served": true, "storage": true })];
        let versions = match spec["versions"].items() {
            [] if spec.has("version") => &only_version,
            [] => return Err(CrdError::new(&at.key("versions"), "must list a version")),
            versions => versions,
        };
        let is_v1beta1 = crd["apiVersion"].text().ends_with("/v1beta1");
        let mut compiler =
            Compiler::new(spec["preserveUnknownFields"].as_bool().unwrap_or(is_v1beta1));
        let kinds = versions.iter().enumerate().map(|(index, version)| {
            let list = at.key("versions");
            let here = list.index(index);
            let (holder, holder_at) = match version.has("schema") {
                true => (&version["schema"], here.key("schema")),
                false => (&spec["validation"], at.key("validation")),
            };
            let schema =
                compiler.root(&holder["openAPIV3Schema"], &holder_at.key("openAPIV3Schema"))?;
            let own_or_shared = |key| if version.has(key) { &version[key] } else { &spec[key] };
            let subresources = own_or_shared("subresources");
            let selectable = own_or_shared("selectableFields").items().iter();
            let base =
                Self::schemaless(&format!("{group}/{}", required(version, "name", &here)?), kind);
            Ok(Self {
                plural: plural.into(),
                singular: names["singular"]
                    .as_str()
                    .map_or_else(|| kind.to_lowercase(), Into::into),
                short_names: names["shortNames"].strings(),
                categories: names["categories"].strings(),
                namespaced,
                served: version["served"] == true,
                storage: version["storage"] == true,
                has_status: subresources.has("status"),
                scale: subresources.has("scale").then(|| scale(&subresources["scale"])),
                selectable_fields: selectable
                    .map(|field| field["jsonPath"].text().into())
                    .collect(),
                schema: Arc::new(schema),
                ..base
            })
        });
        kinds.collect()
    }
}

fn required<'a>(map: &'a Value, key: &str, at: &Trail) -> Result<&'a str, CrdError> {
    let text = map[key].as_str().filter(|text| !text.is_empty());
    text.ok_or_else(|| CrdError::new(&at.key(key), "is required, and must be a string"))
}

fn scale(source: &Value) -> Scale {
    Scale {
        spec_replicas: source["specReplicasPath"].text().into(),
        status_replicas: source["statusReplicasPath"].text().into(),
        label_selector: source["labelSelectorPath"].as_str().map(Path::from),
    }
}
