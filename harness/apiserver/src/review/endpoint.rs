//! Where a webhook is called. Of a URL only the path is ever used.

use http::{Request, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;
use std::time::Duration;

/// A version of `AdmissionReview` and `ConversionReview`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewVersion {
    /// The current one.
    V1,
    /// The version whose responses are validated less strictly.
    V1beta1,
}

impl fmt::Display for ReviewVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::V1 { "v1" } else { "v1beta1" })
    }
}

/// How to call one webhook.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Endpoint {
    /// The path of its service or URL.
    pub path: String,
    /// The DNS name of its service, or the host of its URL. It tells servers apart, no more.
    pub service: String,
    /// How long the API server waits for a response.
    pub timeout: Duration,
    /// The versions that it accepts; never empty. The API server sends the first.
    pub versions: Vec<ReviewVersion>,
}

/// The HTTP request in which the API server sends a review to the webhook at `path`.
pub fn http_request<B>(path: &str, timeout: Duration, review: B) -> http::Result<Request<B>> {
    Request::post(format!("{path}?timeout={}s", timeout.as_secs()))
        .header(header::USER_AGENT, "kube-apiserver-admission")
        .header(header::ACCEPT, "application/json, */*")
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::ACCEPT_ENCODING, "gzip")
        .body(review)
}

impl Endpoint {
    /// From a `clientConfig` and a list of review versions, which v1beta1 lets one leave out.
    pub(crate) fn read(
        client: &Value,
        listed: &[String],
        timeout: Duration,
    ) -> Result<Self, String> {
        let (service, path) = match (client["url"].as_str(), &client["service"]) {
            (Some(url), _) => {
                let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
                let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                (host.to_owned(), path)
            }
            (None, service @ Value::Object(_)) => {
                let text = |key: &str| service[key].as_str().unwrap_or_default();
                (format!("{}.{}.svc", text("name"), text("namespace")), text("path"))
            }
            (None, _) => return Err("its clientConfig has neither a service nor a url".into()),
        };
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/{path}") };
        if !path.parse::<http::uri::PathAndQuery>().is_ok_and(|parsed| parsed.path() == path) {
            return Err(format!("{path:?} is not the path of a URL"));
        }
        let known = listed.iter().filter_map(|name| match name.as_str() {
            "v1" => Some(ReviewVersion::V1),
            "v1beta1" => Some(ReviewVersion::V1beta1),
            _ => None,
        });
        let versions =
            if listed.is_empty() { vec![ReviewVersion::V1beta1] } else { known.collect() };
        if versions.is_empty() {
            return Err(format!("its review versions {listed:?} hold neither v1 nor v1beta1"));
        }
        Ok(Self { path, service, timeout, versions })
    }
}
