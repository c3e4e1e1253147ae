//! The harness's own requests to the API server.

use crashloop_apiserver::{Answer, Api, Call};
use serde_json::Value;

/// The body of the response to one of our own requests, if it succeeded.
pub(crate) async fn send(
    api: &dyn Api,
    method: &str,
    path: &str,
    body: &Value,
) -> Result<Value, String> {
    let Answer::Done(reply) = api.send(Call::new(method, path, body)).await else {
        return Err("the API server did not answer".to_owned());
    };
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    match body["message"].as_str() {
        _ if reply.status().is_success() => Ok(body),
        message => Err(message.map_or(reply.status().to_string(), String::from)),
    }
}
