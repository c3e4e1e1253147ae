//! The harness's own requests to the API server.

use crashloop_apiserver::{Answer, Api, Call};
use http::StatusCode;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

/// The body of the response to one of our own requests, if it succeeded.
pub(crate) async fn send(
    api: &dyn Api,
    method: &str,
    path: &str,
    body: &Value,
) -> Result<Value, String> {
    body_of(api.send(Call::new(method, path, body)).await)
}

/// The object at `path`, or `None` if the server says that there is none.
pub(super) async fn get(api: &dyn Api, path: &str) -> Result<Option<Value>, String> {
    match api.send(Call::new("GET", path, &Value::Null)).await {
        Answer::Done(reply) if reply.status() == StatusCode::NOT_FOUND => Ok(None),
        answer => body_of(answer).map(Some),
    }
}

fn body_of(answer: Answer) -> Result<Value, String> {
    let Answer::Done(reply) = answer else {
        return Err("the API server did not answer".to_owned());
    };
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    match body["message"].as_str() {
        _ if reply.status().is_success() => Ok(body),
        message => Err(message.map_or(reply.status().to_string(), String::from)),
    }
}

pub(super) fn member_path(collection: &str, name: &str) -> String {
    format!("{collection}/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}
