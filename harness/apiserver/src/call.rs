//! A request, described as the API server sees it.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, Request, header};
use serde_json::Value;

use crate::object::encode;
use crate::{Key, Status};

/// What a request does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
    /// Discovery, health, and anything else that is not about a resource.
    Other,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
            Self::DeleteCollection => "deletecollection",
            Self::Other => "other",
        })
    }
}

/// A parsed request. A part that it lacks is the empty string.
#[derive(Debug, Clone)]
pub struct Call {
    /// What it does.
    pub verb: Verb,
    /// The API group; empty for the core group.
    pub group: String,
    /// The API version, without the group.
    pub version: String,
    /// The plural, such as `deployments`.
    pub resource: String,
    /// The namespace in the path.
    pub namespace: String,
    /// The name in the path. A create has its name in the body.
    pub name: String,
    /// Such as `status` or `scale`.
    pub subresource: String,
    // These two are shared, since a call is cloned at each layer that it passes.
    query: Arc<[(String, String)]>,
    request: Arc<Request<Bytes>>,
}

impl Call {
    /// Describes a request. One that makes no sense is [`Verb::Other`], and is refused later.
    pub fn parse(request: Request<Bytes>) -> Self {
        let query = request.uri().query().unwrap_or("").as_bytes();
        let query = form_urlencoded::parse(query).into_owned().collect();
        let segments: Vec<&str> = request.uri().path().trim_matches('/').split('/').collect();
        let (group, version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => ("", "", &[][..]),
        };
        let (is_watch_path, rest) = match rest {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            _ => (false, rest),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] if group.is_empty() => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let decoded = |part: &str| {
            percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned()
        };
        let mut call = Self {
            verb: Verb::Other,
            group: group.into(),
            version: version.into(),
            resource: decoded(rest.first().unwrap_or(&"")),
            namespace: decoded(namespace),
            name: decoded(rest.get(1).unwrap_or(&"")),
            subresource: rest.get(2..).unwrap_or(&[]).join("/"),
            query,
            request: Arc::new(request),
        };
        call.verb = match (call.request.method(), call.name.is_empty()) {
            _ if call.resource.is_empty() => Verb::Other,
            (&Method::GET, _) if is_watch_path => Verb::Watch,
            (&Method::GET, true) if call.flag("watch") => Verb::Watch,
            (&Method::GET, true) => Verb::List,
            (&Method::GET, false) => Verb::Get,
            (&Method::POST, _) => Verb::Create,
            (&Method::PUT, _) => Verb::Update,
            (&Method::PATCH, _) => Verb::Patch,
            (&Method::DELETE, true) => Verb::DeleteCollection,
            (&Method::DELETE, false) => Verb::Delete,
            _ => Verb::Other,
        };
        call
    }

    /// Builds a request with a JSON body, or with none if `body` is null. A PATCH is a merge patch
    /// unless [`with_header`](Self::with_header) says otherwise.
    ///
    /// # Panics
    /// If `method` or `uri` is not valid in HTTP.
    pub fn new(method: &str, uri: &str, body: &Value) -> Self {
        let media =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder()
            .method(method)
            .uri(uri)
            .header(header::CONTENT_TYPE, HeaderValue::from_static(media))
            .header(header::USER_AGENT, HeaderValue::from_static("crashloop"))
            .body(if body.is_null() { Bytes::new() } else { encode(body) });
        Self::parse(request.expect("a valid method and URI"))
    }

    /// Sets a header.
    ///
    /// # Panics
    /// If `name` is not a lower-case header name, or `value` is not valid in HTTP.
    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        let value = HeaderValue::from_str(value).expect("a valid header value");
        Arc::make_mut(&mut self.request).headers_mut().insert(HeaderName::from_static(name), value);
        self
    }

    /// The request as it came.
    pub fn request(&self) -> &Request<Bytes> {
        &self.request
    }

    /// The path, without the query.
    pub fn path(&self) -> &str {
        self.request.uri().path()
    }

    /// The body as it came: JSON, YAML or protobuf.
    pub fn body(&self) -> &Bytes {
        self.request.body()
    }

    /// A query parameter, unless it is absent or empty.
    pub fn query(&self, name: &str) -> Option<&str> {
        let (_, value) = self.query.iter().find(|(key, _)| key == name)?;
        (!value.is_empty()).then_some(value)
    }

    /// The key that the path names.
    pub fn key(&self) -> Key {
        let resource = match self.group.as_str() {
            "" => self.resource.clone(),
            group => [&self.resource, ".", group].concat(),
        };
        Key { resource, namespace: self.namespace.clone(), name: self.name.clone() }
    }

    /// Whether its verb can change an object.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb, Verb::Get | Verb::List | Verb::Watch | Verb::Other)
    }

    /// Whether its query asks for a dry run.
    pub fn is_dry_run(&self) -> bool {
        self.query("dryRun").is_some()
    }

    /// Whether it is about Leases or Events, which an idle controller still writes.
    pub fn is_lease_or_event(&self) -> bool {
        matches!(
            (self.group.as_str(), self.resource.as_str()),
            ("coordination.k8s.io", "leases") | ("" | "events.k8s.io", "events")
        )
    }

    /// Whether a real server may answer it from any past state (`resourceVersion=0`).
    pub fn allows_stale(&self) -> bool {
        matches!(self.verb, Verb::Get | Verb::List | Verb::Watch)
            && self.query("resourceVersion") == Some("0")
    }

    pub(crate) fn api_version(&self) -> String {
        match self.group.as_str() {
            "" => self.version.clone(),
            group => [group, "/", &self.version].concat(),
        }
    }

    pub(crate) fn number(&self, name: &str) -> Result<Option<i64>, Status> {
        let refusal = |_| Status::bad_request(format!("the parameter {name} is not a number"));
        self.query(name).map(|text| text.parse().map_err(refusal)).transpose()
    }

    /// Whether a boolean parameter of the query is set.
    #[doc(hidden)]
    pub fn flag(&self, name: &str) -> bool {
        let is_true = |value: &str| value != "0" && !value.eq_ignore_ascii_case("false");
        self.query.iter().any(|(key, value)| key == name && is_true(value))
    }

    pub(crate) fn header(&self, name: HeaderName) -> &str {
        self.request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or("")
    }

    pub(crate) fn media_type(&self) -> &str {
        self.header(header::CONTENT_TYPE).split(';').next().unwrap_or("").trim()
    }
}

/// Whether `call` is a token review or an access review: a POST that stores nothing.
pub fn is_auth_review(call: &Call) -> bool {
    matches!(call.group.as_str(), "authentication.k8s.io" | "authorization.k8s.io")
}

/// Whether `call` is a write that counts as the program's work. An idle program still writes Leases
/// and Events.
pub fn is_side_effect(call: &Call) -> bool {
    call.is_write() && !call.is_dry_run() && !call.is_lease_or_event() && !is_auth_review(call)
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.verb == Verb::Other {
            return write!(f, "{} {}", self.request.method(), self.path());
        }
        write!(f, "{} ", self.verb)?;
        if !self.subresource.is_empty() {
            write!(f, "{} of ", self.subresource)?;
        }
        match (self.namespace.as_str(), self.name.as_str()) {
            ("", "") => write!(f, "{}", self.resource),
            ("", name) => write!(f, "{} {name}", self.resource),
            (namespace, "") => write!(f, "{} in {namespace}", self.resource),
            (namespace, name) => write!(f, "{} {namespace}/{name}", self.resource),
        }
    }
}
