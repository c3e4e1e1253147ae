//! A mock Open Service Broker. One plan provisions at once, and the other must be polled.

use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(crate) const QUICK_PLAN: &str = "quick";
pub(crate) const SLOW_PLAN: &str = "slow";
const SLOW_POLLS: u8 = 2;

/// How many more polls each instance takes.
#[derive(Default)]
pub(crate) struct Broker(BTreeMap<String, u8>);

pub(crate) fn handle(
    broker: &mut Broker,
    method: &str,
    path: &str,
    body: &Value,
) -> (u16, Vec<u8>) {
    let parts: Vec<&str> = path.split('/').skip(1).collect();
    let (code, reply) = match (method, parts.as_slice()) {
        ("GET", ["v2", "catalog"]) => {
            let plans = [QUICK_PLAN, SLOW_PLAN].map(|plan| json!({ "id": plan, "name": plan }));
            (200, json!({ "services": [{ "id": "database", "bindable": true, "plans": plans }] }))
        }
        ("PUT", ["v2", "service_instances", id]) => broker.provision(id, body),
        ("GET", ["v2", "service_instances", id, "last_operation"]) => broker.poll(id),
        ("PUT", ["v2", "service_instances", id, "service_bindings", _]) => {
            match broker.0.get(*id) {
                Some(0) => (201, json!({ "credentials": { "uri": "postgres://database" } })),
                _ => (422, json!({ "error": "ConcurrencyError" })),
            }
        }
        _ => (404, json!({})),
    };
    (code, reply.to_string().into())
}

impl Broker {
    fn provision(&mut self, id: &str, request: &Value) -> (u16, Value) {
        let code = match (self.0.get(id), request["plan_id"] == SLOW_PLAN) {
            (Some(0), _) => 200,
            (None, false) => 201,
            _ => 202,
        };
        self.0.entry(id.to_owned()).or_insert(if code == 202 { SLOW_POLLS } else { 0 });
        (code, json!({}))
    }

    fn poll(&mut self, id: &str) -> (u16, Value) {
        let Some(polls_left) = self.0.get_mut(id) else { return (404, json!({})) };
        *polls_left = polls_left.saturating_sub(1);
        (200, json!({ "state": if *polls_left == 0 { "succeeded" } else { "in progress" } }))
    }
}
