//! The webhooks. Each starts with no logger and no decoder, and is given them later.

use crashloop_race::go::Pointer;
use crashloop_race::note;
use serde_json::{Value, json};
use std::sync::Arc;

pub(crate) const CONVERSION_PATH: &str = "/convert";

/// A validating or a conversion webhook.
#[derive(Debug, Default)]
pub struct Hook {
    pub(crate) path: String,
    logger: Pointer<Logger>,
    decoder: Pointer<Decoder>,
}

#[derive(Debug)]
struct Logger;

impl Logger {
    fn info(&self, message: &str) {
        note(|| format!("logs \"{message}\""));
    }
}

#[derive(Debug)]
struct Decoder;

impl Decoder {
    fn decode(&self, body: &str) -> Option<Value> {
        serde_json::from_str(body).ok()
    }
}

impl Hook {
    pub(crate) fn new(path: &str) -> Arc<Self> {
        Arc::new(Self { path: path.to_owned(), ..Self::default() })
    }

    pub(crate) fn inject(&self) {
        self.decoder.store(Arc::new(Decoder));
        self.logger.store(Arc::new(Logger));
        note(|| format!("injects a decoder and a logger into {}", self.path));
    }

    /// The status and the body of its reply.
    pub(crate) fn handle(&self, body: &str) -> (u16, String) {
        let converts = self.path == CONVERSION_PATH;
        if !converts {
            self.logger.follow().info("received a request");
        }
        let Some(mut review) = self.decoder.follow().decode(body) else {
            return (400, "the body is not JSON".to_owned());
        };
        let mut request = review["request"].take();
        review["response"] = if converts { convert(&mut request) } else { validate(&request) };
        review["response"]["uid"] = request["uid"].take();
        (200, review.to_string())
    }
}

fn validate(request: &Value) -> Value {
    json!({ "allowed": request["object"]["spec"]["parent"] != request["namespace"] })
}

fn convert(request: &mut Value) -> Value {
    let mut objects = request["objects"].take();
    for object in objects.as_array_mut().into_iter().flatten() {
        object["apiVersion"] = request["desiredAPIVersion"].clone();
    }
    json!({ "result": { "status": "Success" }, "convertedObjects": objects })
}

/// What the API server posts to `path`.
pub(crate) fn review(path: &str) -> &'static str {
    if path == CONVERSION_PATH {
        r#"{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"uid":"1",
        "desiredAPIVersion":"example.com/v2","objects":[{"apiVersion":"example.com/v1"}]}}"#
    } else {
        r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"1",
        "operation":"CREATE","namespace":"team","object":{"spec":{"parent":"org"}}}}"#
    }
}
