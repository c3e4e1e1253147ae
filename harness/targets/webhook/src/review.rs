//! One AdmissionReview or ConversionReview, and what the API server makes of the response.

use crate::step::RequestOption;
use crashloop_apiserver::review::{
    ConversionRequest, Converted, Decision, Endpoint, Operation, ProtocolError, Request,
    ReviewVersion, Webhook,
};
use crashloop_core::text::abridge;
use crashloop_program::is_runtime_error;
use crashloop_program::net::SendError;
use regex::Regex;
use serde_json::{Value, json};
use std::fmt;
use std::sync::{Arc, LazyLock};

/// Stands for the uid of every review. The client swaps it for a fresh one, and back in the response.
pub(crate) const UID: &str = "705ab4f5-6393-41e8-b7cc-42010a800002";
const SHOWN_CHARS_MAX: usize = 300;

/// How a failure reads. Some frameworks give deliberate denials the code 500 too.
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"(?i)^\W*$|^'\w+'$|panic|exception|error|\b(nil|null|none|nonetype|undefined|eof)\b|decod|marshal|deserial|pars(e|ing)|unexpected|out of range|(no|missing|empty) object";
    Regex::new(words).expect("a valid pattern")
});
/// How it reads when the absent object of a delete is decoded, whatever the code.
static NOTHING_TO_DECODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("no content to decode|unexpected end of JSON input").expect("a valid pattern")
});

#[derive(Clone, Debug)]
pub(crate) struct Review {
    pub payload: Payload,
    pub version: ReviewVersion,
    pub is_http1: bool,
    pub body: String,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly every review is of the large kind")]
pub(crate) enum Payload {
    Admission(Arc<Webhook>, Request),
    Conversion(Endpoint, ConversionRequest),
}

/// A response that the API server would act on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Response {
    Allowed {
        patched: Option<Value>,
        warnings: Vec<String>,
    },
    Converted(Vec<Value>),
    /// A denial, or a refusal to convert.
    Refused {
        code: u16,
        message: String,
    },
}

/// How a request failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum RequestError {
    #[error(transparent)]
    Send(SendError),
    #[error("HTTP {code}{}", after_colon(body))]
    Status { code: u16, body: String },
    #[error(transparent)]
    Protocol(ProtocolError),
    #[error("an internal error (code {code}){}", after_colon(message))]
    Internal { code: u16, message: String },
}

/// An HTTP status and a body.
pub(crate) type Received = Result<(u16, String), SendError>;

pub(crate) type ReviewResult = Result<Response, RequestError>;

fn after_colon(text: &str) -> String {
    match text.trim() {
        "" => String::new(),
        text => format!(": {}", abridge(text, SHOWN_CHARS_MAX)),
    }
}

impl Review {
    pub fn new(mut payload: Payload, options: &[RequestOption]) -> Self {
        let versions = &payload.endpoint().versions;
        let is_other = options.contains(&RequestOption::OtherVersion);
        let version = versions[if is_other { versions.len() - 1 } else { 0 }];
        let body = match &mut payload {
            Payload::Admission(_, request) => {
                request.uid = UID.to_owned();
                String::from_utf8(request.body(version)).expect("JSON is UTF-8")
            }
            Payload::Conversion(_, request) => {
                request.uid = UID.to_owned();
                request.review(version).to_string()
            }
        };
        Self { payload, version, is_http1: options.contains(&RequestOption::Http1), body }
    }

    pub fn path(&self) -> &str {
        &self.payload.endpoint().path
    }

    /// Whether the client used another version than the webhook gets.
    pub fn is_converted(&self) -> bool {
        matches!(&self.payload, Payload::Admission(_, request) if request.requested_as.is_some())
    }

    pub fn read(&self, received: &Received) -> ReviewResult {
        let (code, body) = received.as_ref().map_err(|error| RequestError::Send(error.clone()))?;
        if !(200..=206).contains(code) {
            let (code, body) = (*code, abridge(body, 16_000));
            let is_refusal = matches!(code, 400 | 422) && self.is_about_an_invalid_object();
            return match is_refusal {
                true => Ok(Response::Refused { code, message: body }),
                false => Err(RequestError::Status { code, body }),
            };
        }
        match self.judge(self.version, body.as_bytes()) {
            // Today's servers send the first version that a webhook lists, so it may respond in that.
            Err(RequestError::Protocol(ProtocolError::Envelope { .. }))
                if self.is_in_fallback_version() =>
            {
                self.judge(ReviewVersion::V1, body.as_bytes())
            }
            result => result,
        }
    }

    fn is_in_fallback_version(&self) -> bool {
        self.version == ReviewVersion::V1beta1
            && self.payload.endpoint().versions[0] != self.version
    }

    fn judge(&self, version: ReviewVersion, body: &[u8]) -> ReviewResult {
        match &self.payload {
            Payload::Admission(hook, request) => {
                match hook.judge(request, version, body).map_err(RequestError::Protocol)? {
                    Decision::Allowed { patched, warnings } => {
                        Ok(Response::Allowed { patched, warnings })
                    }
                    Decision::Denied { code, message } if self.is_failure(code, &message) => {
                        Err(RequestError::Internal { code, message })
                    }
                    Decision::Denied { code, message } => Ok(Response::Refused { code, message }),
                }
            }
            Payload::Conversion(_, request) => match request.judge(version, body) {
                Ok(Converted::Objects(objects)) => Ok(Response::Converted(objects)),
                Ok(Converted::Refused(message)) => Ok(Response::Refused { code: 500, message }),
                Err(error) => Err(RequestError::Protocol(error)),
            },
        }
    }

    /// Whether a denial reports the webhook's own failure, not a judgement of the request.
    fn is_failure(&self, code: u16, message: &str) -> bool {
        let Payload::Admission(_, request) = &self.payload else { return false };
        let is_delete = request.operation == Operation::Delete;
        is_delete && NOTHING_TO_DECODE.is_match(message)
            || is_runtime_error(message) && !self.is_about_an_invalid_object()
            || code >= 500
                && (FAILURE.is_match(message) || is_delete && message.contains("object"))
                && !message.contains("not found")
                && !self.is_about_an_invalid_object()
    }

    /// The API server would refuse such a request anyway, so any way of refusing it is correct.
    pub fn is_about_an_invalid_object(&self) -> bool {
        let Payload::Admission(_, Request { kind, object, .. }) = &self.payload else {
            return false;
        };
        object["kind"] == kind.kind && !kind.validate(object, None).is_empty()
    }
}

impl Payload {
    pub fn endpoint(&self) -> &Endpoint {
        match self {
            Self::Admission(hook, _) => &hook.endpoint,
            Self::Conversion(endpoint, _) => endpoint,
        }
    }
}

impl Response {
    /// All that a client could tell of it, in a form that can be compared.
    pub fn to_value(&self, review: &Review) -> Value {
        match (self, &review.payload) {
            (Self::Allowed { patched, warnings }, Payload::Admission(_, request)) => {
                let object = patched.as_ref().unwrap_or(&request.object);
                json!({ "allowed": true, "object": object, "warnings": warnings })
            }
            (Self::Refused { code, message }, _) => {
                json!({ "allowed": false, "code": code, "message": message })
            }
            (Self::Converted(objects), _) => json!({ "allowed": true, "objects": objects }),
            (Self::Allowed { .. }, Payload::Conversion(..)) => Value::Null,
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Allowed { patched: None, .. } => "allowed".to_owned(),
            Self::Allowed { .. } => "allowed, with a patch".to_owned(),
            Self::Converted(_) => "converted".to_owned(),
            Self::Refused { message, .. } => format!("refused{}", after_colon(message)),
        }
    }
}

impl RequestError {
    pub fn is_time_out(&self) -> bool {
        matches!(self, Self::Send(SendError::TimedOut(_)))
    }

    /// Whether this is how a server responds before a path is set up.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Send(SendError::Refused) | Self::Status { code: 404 | 405 | 503, .. })
    }

    /// Equal for errors of one kind.
    pub fn signature(&self) -> String {
        match self {
            Self::Send(SendError::Closed | SendError::Reset { .. }) => "no reply".to_owned(),
            Self::Send(SendError::Malformed(_)) => "not HTTP".to_owned(),
            Self::Send(error) => crashloop_core::text::normalise(&error.to_string()),
            Self::Status { code, .. } => format!("HTTP {code}"),
            Self::Protocol(error) => error.signature(),
            Self::Internal { .. } => "internal error".to_owned(),
        }
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.payload {
            Payload::Admission(_, request) => {
                let Request { operation, kind, subresource, .. } = request;
                let slash = if subresource.is_empty() { "" } else { "/" };
                write!(f, "{operation} {}{slash}{subresource} to {}", kind.plural, self.path())
            }
            Payload::Conversion(endpoint, ConversionRequest { objects, desired, .. }) => {
                write!(f, "{} for {desired} to {}", objects.len(), endpoint.path)
            }
        }
    }
}
