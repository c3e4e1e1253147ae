//! What is served under `/openapi`.

use std::sync::Arc;

use bytes::Bytes;
use crashloop_manifest::json::Json;
use http::{Response, header};
use serde_json::{Map, Value, json};

use super::built_in::Definitions;
use super::custom::add_custom;
use super::gnostic;
use crate::object::encode;
use crate::patch::APPLY;
use crate::resource::{DEFINITIONS, Resource};
use crate::status::{json_response, plain_not_found, response};
use crate::{ApiServer, Call, Key, Status};

const KIND: &str = "x-kubernetes-group-version-kind";

impl ApiServer {
    /// `segments` are those of the path after `/openapi`.
    pub(crate) fn openapi(
        &self,
        call: &Call,
        segments: &[&str],
    ) -> Result<Response<Bytes>, Status> {
        let accept = call.header(header::ACCEPT);
        let wants_protobuf = accept.split(',').next().is_some_and(|it| it.contains("protobuf"));
        let document = match segments {
            ["v2"] if wants_protobuf => {
                let bytes = gnostic::document(&self.openapi_v2());
                return Ok(response(200, "application/octet-stream", bytes.into()));
            }
            ["v2"] => Some(self.openapi_v2()),
            ["v3"] => Some(self.openapi_index()),
            ["v3", ..] if wants_protobuf && !accept.contains("json") => {
                return Err(Status::unmodelled("OpenAPI v3 as protobuf"));
            }
            ["v3", "api" | "apis", api_version @ ..] => self.openapi_v3(&api_version.join("/")),
            _ => None,
        };
        Ok(document.map_or_else(plain_not_found, |document| json_response(200, encode(&document))))
    }

    fn openapi_index(&self) -> Value {
        let entry = |api_version: &str| {
            let path =
                format!("{}/{api_version}", if api_version == "v1" { "api" } else { "apis" });
            (path.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{path}")}))
        };
        json!({"paths": Value::from_iter(self.catalog.served().map(|it| entry(&it.api_version)))})
    }

    fn openapi_v2(&self) -> Value {
        let (paths, definitions) = self.paths_and_schemas(self.catalog.served(), false);
        let mut document = json!({"swagger": "2.0", "info": info()});
        document.set("paths", paths);
        document.set("definitions", definitions);
        document
    }

    fn openapi_v3(&self, api_version: &str) -> Option<Value> {
        let served = self.catalog.served().filter(|resource| resource.api_version == api_version);
        let (paths, schemas) = self.paths_and_schemas(served, true);
        (!paths.is_empty()).then(|| {
            json!({"openapi": "3.0.0", "info": info(), "paths": paths, "components": {"schemas": schemas}})
        })
    }

    fn paths_and_schemas<'a>(
        &self,
        resources: impl Iterator<Item = &'a Arc<Resource>>,
        is_v3: bool,
    ) -> (Map<String, Value>, Map<String, Value>) {
        let (mut paths, mut definitions) = (Map::new(), Definitions { is_v3, by_name: Map::new() });
        for resource in resources {
            let kind = &resource.kind;
            let name = definitions.add_built_in(kind).unwrap_or_else(|| {
                let definition = self.get(&Key::new(DEFINITIONS, "", &resource.name));
                add_custom(&mut definitions, kind, definition.map_or(&Value::Null, |it| it))
            });
            let identity = json!({"group": kind.group, "version": kind.version, "kind": kind.kind});
            definitions.by_name[&name].set(KIND, json!([identity]));
            let mut get = json!({"responses": {"200": {"description": "OK"}}});
            get.set(KIND, identity);
            let patch = patch_operation(resource, get.clone(), is_v3);
            let path = resource.collection_path("{namespace}") + "/{name}";
            paths.insert(path, json!({"get": get, "patch": patch}));
        }
        (paths, definitions.by_name)
    }
}

fn info() -> Value {
    json!({"title": "Kubernetes", "version": "unversioned"})
}

/// kubectl reads here whether the server validates fields, and which patches it takes.
fn patch_operation(resource: &Resource, mut operation: Value, is_v3: bool) -> Value {
    let mut media = vec!["application/json-patch+json", "application/merge-patch+json", APPLY];
    let has_strategies = resource.kind.go_type().is_some();
    media.extend(has_strategies.then_some("application/strategic-merge-patch+json"));
    let parameter = |name| match is_v3 {
        true => json!({"name": name, "in": "query", "schema": {"type": "string"}}),
        false => json!({"name": name, "in": "query", "type": "string"}),
    };
    operation
        .set("parameters", ["dryRun", "fieldManager", "fieldValidation"].map(parameter).to_vec());
    if is_v3 {
        let content = Value::from_iter(media.into_iter().map(|name| (name, json!({}))));
        operation.set("requestBody", json!({"content": content}));
    } else {
        operation.set("consumes", media);
    }
    operation
}
