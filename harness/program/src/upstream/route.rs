//! One sample response of a mock, and the requests that get it.

use bytes::Bytes;
use crashloop_manifest::{Mutant, Written, mask_secrets};
use http::Uri;
use percent_encoding::percent_decode_str;

pub(super) const KEYS: [&str; 4] = ["method", "path", "status", "body"];
const STATUS_DEFAULT: u16 = 200;

#[derive(Clone, Debug)]
pub(super) struct Route {
    method: Option<String>,
    /// With any query. A segment or a value that is `*`, or a name in braces, stands for any.
    path: Option<String>,
    pub status: u16,
    pub body: Option<Written>,
    /// Its `file:line`.
    pub place: String,
}

impl Route {
    pub fn for_any_request(body: &Written, place: String) -> Self {
        Self { method: None, path: None, status: STATUS_DEFAULT, body: filled(body), place }
    }

    pub fn parse(written: &Written, place: String) -> Result<Self, String> {
        if !matches!(written, Written::Map { .. }) {
            return Err(format!("it must be a map of {}", KEYS.join(", ")));
        }
        if let Some((key, _)) = written.entries().iter().find(|it| !KEYS.contains(&it.0.as_str())) {
            return Err(format!("unknown field `{key}`; a route can have {}", KEYS.join(", ")));
        }
        if let Some(key) = written.repeated_key() {
            return Err(format!("it has a second `{key}`; is a `-` missing?"));
        }
        let text = |key: &str| match written.get(key).filter(|value| !value.is_null()) {
            None => Ok(None),
            Some(Written::Scalar { text, .. }) => Ok(Some(text.trim().to_owned())),
            Some(_) => Err(format!("its {key} must be a single value")),
        };
        let (method, path) = (text("method")?, text("path")?);
        if let Some(method) = method.as_ref().filter(|it| it.parse::<http::Method>().is_err()) {
            return Err(format!("{method:?} is not an HTTP method"));
        }
        if path.as_deref().is_some_and(|path| split(path).0.contains("://")) {
            return Err("its path must start after the host, as /v2/catalog does".to_owned());
        }
        let status = match text("status")?.map(|status| status.parse::<f64>()) {
            None => STATUS_DEFAULT,
            Some(Ok(status @ 200.0..600.0)) if status.fract() == 0.0 => status as u16,
            Some(_) => return Err("its status must be from 200 to 599".to_owned()),
        };
        Ok(Self { method, path, status, body: written.get("body").and_then(filled), place })
    }

    /// Makes it a route for a `subresource` of Pods, where a Pod's name stands for the whole path.
    /// The method is dropped, since it depends on the client.
    pub fn aim_at_pods(&mut self, subresource: &str) -> Result<(), String> {
        self.method = None;
        let Some((path, query)) = self.path.as_deref().map(split) else { return Ok(()) };
        let whole = |pod: &str| format!("/api/v1/namespaces/*/pods/{pod}/{subresource}");
        let (parts, wanted) = (segments(path), segments(&whole("*")));
        let agrees = |(part, wanted): (&String, &String)| wanted == "*" || fits(part, wanted);
        match &parts[..] {
            [pod] => {
                let pod = if pod.is_empty() { "*" } else { pod };
                self.path = Some(format!("{}?{query}", whole(pod)));
            }
            _ if parts.len() == wanted.len() && parts.iter().zip(&wanted).all(agrees) => {}
            _ => return Err(format!("a route's path must be /POD, or {}", whole("POD"))),
        }
        Ok(())
    }

    /// The route that answers a request: of those that match, the first with the longest query.
    pub fn choose<'a>(routes: &'a [Self], method: &str, uri: &Uri) -> Option<&'a Self> {
        let given = pairs(uri.query().unwrap_or_default());
        let is_given = |(key, pattern): &(String, String)| {
            given.iter().any(|(name, value)| name == key && fits(pattern, value))
        };
        let matching = routes
            .iter()
            .filter(|route| route.takes(method, uri.path()) && route.query().iter().all(is_given));
        matching.rev().max_by_key(|route| route.query().len())
    }

    /// Whether it matches, apart from the query.
    pub fn takes(&self, method: &str, path: &str) -> bool {
        let is_method =
            self.method.as_ref().is_none_or(|own| own == "*" || own.eq_ignore_ascii_case(method));
        let Some(own) = &self.path else { return is_method };
        let (patterns, parts) = (segments(split(own).0), segments(path));
        is_method
            && patterns.len() == parts.len()
            && patterns.iter().zip(&parts).all(|(pattern, part)| fits(pattern, part))
    }

    fn query(&self) -> Vec<(String, String)> {
        pairs(split(self.path.as_deref().unwrap_or_default()).1)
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

    pub fn content_type(&self) -> &'static str {
        match self.body {
            Some(Written::Binary(_)) => "application/octet-stream",
            _ => "application/json",
        }
    }

    pub fn bytes(&self) -> Bytes {
        match &self.body {
            None => Bytes::new(),
            Some(Written::Binary(bytes)) => bytes.clone().into(),
            Some(body) => body.to_json().into(),
        }
    }

    /// The body of `mutant`, with its other fields as the file has them. A finding may have been
    /// made from another file; then its own copy of the body counts.
    pub fn mutated(&self, mutant: &Mutant) -> Bytes {
        let is_its_sample = |body: &&Written| {
            let (mut own, mut sample) = (body.to_value(), (*mutant.sample).clone());
            mask_secrets(&mut own);
            mask_secrets(&mut sample);
            own == sample
        };
        match self.body.as_ref().filter(is_its_sample) {
            Some(body) => body.edited(&mutant.edits).to_json().into(),
            None => mutant.value().to_string().into(),
        }
    }
}

fn filled(body: &Written) -> Option<Written> {
    (!body.is_blank()).then(|| body.clone())
}

/// The path proper, and the query.
fn split(path: &str) -> (&str, &str) {
    path.split_once('?').unwrap_or((path, ""))
}

fn segments(path: &str) -> Vec<String> {
    let segments = path.trim_matches('/').split('/');
    segments.map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned()).collect()
}

fn pairs(query: &str) -> Vec<(String, String)> {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

fn fits(pattern: &str, text: &str) -> bool {
    pattern == text || pattern == "*" || pattern.starts_with('{') && pattern.ends_with('}')
}
