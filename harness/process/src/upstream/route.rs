//! The sample replies of one mock.

use super::UpstreamError;
use crashloop_core::text;
use crashloop_manifest::read_path;
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;

/// One reply, and the requests that get it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Route {
    method: Option<String>,
    /// A segment that is `*`, or a name in braces, stands for any.
    path: Option<String>,
    #[serde(default = "ok")]
    pub status: u16,
    pub body: Option<Value>,
}

fn ok() -> u16 {
    200
}

impl Route {
    pub fn takes(&self, method: &str, path: &str) -> bool {
        let fits = |(pattern, part): (&str, &str)| {
            pattern == part || pattern == "*" || pattern.starts_with('{') && pattern.ends_with('}')
        };
        self.method.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(method))
            && self.path.as_ref().is_none_or(|own| {
                let (own, path) =
                    (own.trim_matches('/').split('/'), path.trim_matches('/').split('/'));
                own.clone().count() == path.clone().count() && own.zip(path).all(fits)
            })
    }

    /// Such as `GET /v2/catalog`. It names the route in findings.
    pub fn name(&self) -> String {
        let method = self.method.as_deref().map(str::to_uppercase);
        match (method, &self.path) {
            (None, None) => "any request".to_owned(),
            (Some(method), Some(path)) => format!("{method} {path}"),
            (method, path) => method.or(path.clone()).unwrap_or_default(),
        }
    }

    pub fn text(&self) -> String {
        self.body.as_ref().map(Value::to_string).unwrap_or_default()
    }
}

pub(super) fn read(file: &Path) -> Result<Vec<Route>, UpstreamError> {
    let documents = read_path(file)?;
    let refuse = |place, cause: &str| UpstreamError::Route { place, cause: text::inert(cause) };
    let is_route = |item: &Value| {
        let has = |key| item.get(key).is_some();
        has("path") && ["method", "status", "body"].into_iter().any(has)
            || has("method") && has("body")
    };
    let written = documents.iter().flat_map(|document| match &document.value {
        Value::Array(items) => items.iter().map(|item| (document, item)).collect(),
        other => vec![(document, other)],
    });
    let written: Vec<_> = written.collect();
    let is_list = documents.len() > 1 || documents.iter().any(|it| it.value.is_array());
    if is_list && written.iter().any(|(_, item)| is_route(item)) {
        let routes = written.iter().zip(1..).map(|((document, item), number)| {
            let refuse =
                |cause: &str| refuse(document.place(), &format!("route {number}: {cause}"));
            let route = Route::deserialize(*item).map_err(|cause| refuse(&cause.to_string()))?;
            let is_status = (200..600).contains(&route.status);
            if is_status { Ok(route) } else { Err(refuse("its status must be from 200 to 599")) }
        });
        return routes.collect();
    }
    match &documents[..] {
        [only] => Ok(vec![Route {
            method: None,
            path: None,
            status: ok(),
            body: Some(only.value.clone()),
        }]),
        _ => Err(refuse(
            text::inert_path(file),
            "it must hold one body, or a list of method, path, status and body",
        )),
    }
}
