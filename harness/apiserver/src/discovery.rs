//! The paths that describe the server: discovery, version, health and OpenAPI.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bytes::Bytes;
use http::Response;
use serde_json::{Value, json};

use crate::catalog::{POSTED, UNSTORED};
use crate::object::encode;
use crate::resource::{NAMESPACES, Resource};
use crate::status::{json_response, plain_not_found, response};
use crate::{ApiServer, Call, Status};
use crashloop_manifest::json::Json;

impl ApiServer {
    pub(crate) fn describe(&self, call: &Call) -> Result<Response<Bytes>, Status> {
        let segments: Vec<_> = call.path().trim_matches('/').split('/').collect();
        let document = match segments[..] {
            ["healthz" | "livez" | "readyz", ..] => {
                return Ok(response(200, "text/plain", "ok".into()));
            }
            ["openapi", ..] => return self.openapi(call, &segments[1..]),
            ["version"] => Some(json!({
                "major": "1", "minor": "34", "gitVersion": "v1.34.3", "gitCommit": "", "gitTreeState": "",
                "buildDate": "", "goVersion": "", "compiler": "", "platform": "crashloop",
            })),
            ["api"] => Some(
                json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
            ),
            ["apis"] => {
                let groups = Vec::from_iter(self.groups().into_values());
                Some(json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}))
            }
            ["apis", group] => self.groups().remove(group).map(|mut group| {
                group.set("kind", "APIGroup");
                group.set("apiVersion", "v1");
                group
            }),
            ["api", _] | ["apis", _, _] => self.resource_list(&call.api_version()),
            _ => return Err(Status::unmodelled(&format!("the path {}", call.path()))),
        };
        Ok(document.map_or_else(plain_not_found, |document| json_response(200, encode(&document))))
    }

    fn groups(&self) -> BTreeMap<&str, Value> {
        let stored = self.catalog.served().map(|resource| resource.api_version.as_str());
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for (group, version) in
            stored.chain(UNSTORED.map(|row| row.0)).filter_map(|it| it.split_once('/'))
        {
            versions.entry(group).or_default().push(version);
        }
        let describe = |(group, mut versions): (_, Vec<&str>)| {
            versions.sort_by_key(|version| (Reverse(priority(version)), *version));
            versions.dedup();
            let entry =
                |version| json!({"groupVersion": format!("{group}/{version}"), "version": version});
            let versions: Vec<_> = versions.into_iter().map(entry).collect();
            (group, json!({"name": group, "preferredVersion": versions[0], "versions": versions}))
        };
        versions.into_iter().map(describe).collect()
    }

    fn resource_list(&self, api_version: &str) -> Option<Value> {
        let served = self.catalog.served().filter(|resource| resource.api_version == api_version);
        let mut resources: Vec<_> = served.flat_map(|resource| entries(resource)).collect();
        for (_, plural, kind, namespaced) in UNSTORED.into_iter().filter(|row| row.0 == api_version)
        {
            resources.push(json!({
                "name": plural, "singularName": kind.to_lowercase(), "kind": kind,
                "namespaced": namespaced, "verbs": ["create"],
            }));
        }
        let list = json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": resources});
        (!resources.is_empty()).then_some(list)
    }
}

fn entries(resource: &Resource) -> Vec<Value> {
    let kind = &resource.kind;
    let mut verbs =
        vec!["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
    verbs.retain(|verb| resource.name != NAMESPACES || *verb != "deletecollection");
    let entry = |name: &str, singular: &str, verbs: &[&str]| json!({"name": name, "singularName": singular, "kind": kind.kind, "namespaced": kind.namespaced, "verbs": verbs});
    let mut entries = vec![entry(&kind.plural, &kind.singular, &verbs)];
    entries[0].set("shortNames", (!kind.short_names.is_empty()).then(|| kind.short_names.clone()));
    entries[0].set("categories", (!kind.categories.is_empty()).then(|| kind.categories.clone()));
    let subresource =
        |name| entry(&format!("{}/{name}", kind.plural), "", &["get", "patch", "update"]);
    if kind.has_status {
        entries.push(subresource("status"));
    }
    if resource.name == NAMESPACES {
        entries.push(entry("namespaces/finalize", "", &["update"]));
    }
    for (plural, name, api_version, kind) in POSTED.into_iter().filter(|it| it.0 == resource.name) {
        let mut posted = entry(&format!("{plural}/{name}"), "", &["create"]);
        posted.set("kind", kind);
        if let Some((group, version)) = api_version.split_once('/') {
            posted.set("group", group);
            posted.set("version", version);
        }
        entries.push(posted);
    }
    if resource.name == "pods" {
        let mut exec = entry("pods/exec", "", &["create", "get"]);
        exec.set("kind", "PodExecOptions");
        entries.extend([exec, entry("pods/log", "", &["get"])]);
    }
    entries.extend(kind.scale.as_ref().map(|_| {
        let mut scale = subresource("scale");
        json_patch::merge(
            &mut scale,
            &json!({"group": "autoscaling", "version": "v1", "kind": "Scale"}),
        );
        scale
    }));
    entries
}

/// Stable before beta before alpha before anything else, and higher numbers first.
fn priority(version: &str) -> Option<(u8, u32, u32)> {
    let version = version.strip_prefix('v')?;
    let stages = [("alpha", 0), ("beta", 1)];
    match stages.iter().find_map(|(word, stage)| Some((*stage, version.split_once(word)?))) {
        Some((stage, (major, minor))) => Some((stage, major.parse().ok()?, minor.parse().ok()?)),
        None => Some((2, version.parse().ok()?, 0)),
    }
}
