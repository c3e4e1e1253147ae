//! The API server's error responses.

use std::borrow::Cow;

use bytes::Bytes;
use crashloop_manifest::FieldError;
use http::{HeaderValue, Response, StatusCode, header};
use serde_json::{Value, json};

use crate::Key;
use crate::object::encode;
use crashloop_manifest::json::Json;

/// An error, as a `Status` object carries it.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Status {
    /// The HTTP status code.
    pub code: u16,
    /// Such as `NotFound` or `Conflict`.
    pub reason: Cow<'static, str>,
    /// The text for people.
    pub message: String,
    details: Value,
}

/// One wrong field of an object.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Cause {
    pub reason: &'static str,
    pub field: String,
    pub message: String,
}

impl Cause {
    pub fn new(reason: &'static str, field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason, field: field.into(), message: message.into() }
    }

    pub fn invalid(field: impl Into<String>, value: &Value, why: &str) -> Self {
        Self::new("FieldValueInvalid", field, format!("Invalid value: {value}: {why}"))
    }

    pub fn immutable(field: impl Into<String>, value: &Value) -> Self {
        Self::invalid(field, value, "field is immutable")
    }

    pub fn required(field: impl Into<String>) -> Self {
        Self::new("FieldValueRequired", field, "Required value")
    }

    pub fn forbidden(field: impl Into<String>, why: &str) -> Self {
        Self::new("FieldValueForbidden", field, format!("Forbidden: {why}"))
    }

    pub fn unsupported(field: impl Into<String>, value: &Value, supported: &[&str]) -> Self {
        let supported = supported.join("\", \"");
        let message = format!("Unsupported value: {value}: supported values: \"{supported}\"");
        Self::new("FieldValueNotSupported", field, message)
    }
}

impl From<FieldError> for Cause {
    fn from(error: FieldError) -> Self {
        Self::new(error.cause.as_str(), error.field, error.message)
    }
}

impl Status {
    pub(crate) fn new(code: u16, reason: &'static str, message: impl Into<String>) -> Self {
        Self { code, reason: reason.into(), message: message.into(), details: Value::Null }
    }

    /// Reads a `Status` object.
    pub fn from_value(status: &Value) -> Self {
        Self {
            code: status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(0),
            reason: status["reason"].text().to_owned().into(),
            message: status["message"].text().into(),
            details: status["details"].clone(),
        }
    }

    /// 404: the object does not exist.
    pub fn not_found(key: &Key) -> Self {
        Self::new(404, "NotFound", format!("{} {:?} not found", key.resource, key.name)).about(key)
    }

    /// 409: the write was based on an old version of the object.
    pub fn conflict(key: &Key) -> Self {
        let why = "the object has been modified; please apply your changes to the latest version \
                   and try again";
        Self::conflict_because(key, why)
    }

    /// 429, with a `Retry-After`.
    pub fn too_many_requests(retry_after_seconds: u32) -> Self {
        Self::new(429, "TooManyRequests", "Too many requests, please try again later.")
            .retry_after(retry_after_seconds)
    }

    /// 500.
    pub fn internal(why: &str) -> Self {
        Self::new(500, "InternalError", format!("Internal error occurred: {why}"))
    }

    /// 410: the version asked for has been compacted away.
    pub fn expired(why: &str) -> Self {
        Self::new(410, "Expired", why)
    }

    pub(crate) fn conflict_because(key: &Key, why: &str) -> Self {
        let Key { resource, name, .. } = key;
        let message = format!("Operation cannot be fulfilled on {resource} {name:?}: {why}");
        Self::new(409, "Conflict", message).about(key)
    }

    pub(crate) fn precondition_failed(key: &Key, what: &str, wanted: &str, found: &str) -> Self {
        let why = format!(
            "Precondition failed: {what} in precondition: {wanted}, {what} in object meta: {found}"
        );
        Self::conflict_because(key, &why)
    }

    pub(crate) fn bad_request(why: impl Into<String>) -> Self {
        Self::new(400, "BadRequest", why)
    }

    pub(crate) fn wrong_namespace() -> Self {
        Self::bad_request(
            "the namespace of the provided object does not match the namespace sent on the request",
        )
    }

    pub(crate) fn forbidden(key: &Key, why: &str) -> Self {
        let message = format!("{} {:?} is forbidden: {why}", key.resource, key.name);
        Self::new(403, "Forbidden", message).about(key)
    }

    pub(crate) fn no_such_path() -> Self {
        Self::new(404, "NotFound", "the server could not find the requested resource")
    }

    pub(crate) fn method_not_allowed() -> Self {
        let message = "the server does not allow this method on the requested resource";
        Self::new(405, "MethodNotAllowed", message)
    }

    pub(crate) fn unsupported_media(accepted: &str) -> Self {
        let message = format!(
            "the body of the request was in an unknown format - accepted media types include: \
             {accepted}"
        );
        Self::new(415, "UnsupportedMediaType", message)
    }

    /// An error that the real server does not classify.
    pub(crate) fn unclassified(message: impl Into<String>) -> Self {
        Self::new(500, "", message)
    }

    pub(crate) fn unmodelled(what: &str) -> Self {
        Self::new(501, "NotImplemented", format!("{UNMODELLED}{what}"))
    }

    pub(crate) fn unmodelled_thing(&self) -> Option<&str> {
        if self.code == 501 { self.message.strip_prefix(UNMODELLED) } else { None }
    }

    /// 422. `kind` is qualified by its group, as in `Deployment.apps`.
    pub(crate) fn invalid(kind: &str, name: &str, causes: &[Cause]) -> Self {
        let each: Vec<_> = causes.iter().map(|c| format!("{}: {}", c.field, c.message)).collect();
        let all =
            if let [one] = &each[..] { one.clone() } else { format!("[{}]", each.join(", ")) };
        Self::new(422, "Invalid", format!("{kind} {name:?} is invalid: {all}"))
            .about(&Key::new(kind, "", name))
            .caused_by(causes)
    }

    pub(crate) fn about(mut self, key: &Key) -> Self {
        self.details = details_of(key);
        self
    }

    pub(crate) fn caused_by(mut self, causes: &[Cause]) -> Self {
        let encode = |cause: &Cause| {
            let mut value = json!({"reason": cause.reason, "message": cause.message});
            value.set("field", (!cause.field.is_empty()).then_some(cause.field.as_str()));
            value
        };
        self.details.set_items("causes", causes.iter().map(encode).collect());
        self
    }

    pub(crate) fn retry_after(mut self, seconds: u32) -> Self {
        self.details.set("retryAfterSeconds", seconds);
        self
    }

    /// The `Status` object.
    pub fn to_value(&self) -> Value {
        let mut value = json!({
            "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
            "message": self.message, "code": self.code,
        });
        value.set("reason", (!self.reason.is_empty()).then_some(&*self.reason));
        value.set("details", self.details.clone());
        value
    }

    /// The whole HTTP response.
    pub fn to_response(&self) -> Response<Bytes> {
        let mut response = json_response(self.code, encode(&self.to_value()));
        if let Some(seconds) = self.details["retryAfterSeconds"].as_u64() {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response
    }
}

const UNMODELLED: &str = "crashloop's API server does not model ";

pub(crate) fn details_of(key: &Key) -> Value {
    let (kind, group) = key.resource.split_once('.').unwrap_or((&key.resource, ""));
    let parts = [("name", key.name.as_str()), ("group", group), ("kind", kind)];
    Value::from_iter(parts.into_iter().filter(|(_, text)| !text.is_empty()))
}

/// The response for a group that is not served.
pub(crate) fn plain_not_found() -> Response<Bytes> {
    response(404, "text/plain; charset=utf-8", Bytes::from_static(b"404 page not found\n"))
}

pub(crate) fn json_response(code: u16, body: Bytes) -> Response<Bytes> {
    response(code, "application/json", body)
}

pub(crate) fn response(code: u16, media: &'static str, body: Bytes) -> Response<Bytes> {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media));
    response
}
