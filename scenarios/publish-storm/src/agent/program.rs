//! The agent's other half: it applies the manifest in each spec event, and answers with a status.

use crashloop_mqtt::{CloudEvent, Message, Mode};
use crashloop_peers::{Kube, Status};
use serde_json::{Value, json};
use std::time::Duration;

pub(super) const SPEC_TOPIC: &str = "sources/hub/clusters/edge/sourceevents";
pub(super) const STATUS_TOPIC: &str = "sources/hub/clusters/edge/agentevents";
const BACK_OFF_FIRST: Duration = Duration::from_secs(1);

/// What differs between the agent's releases.
#[derive(Clone, Copy, Debug)]
pub struct Agent {
    /// Takes the manifest out of an event's data.
    decode: fn(&[u8]) -> Result<Value, String>,
    /// What to answer to an event that cannot be decoded.
    on_undecodable: fn(String) -> Option<String>,
    tries_max: u32,
}

impl Agent {
    /// It drops what it cannot decode, and tries each manifest once.
    pub const BUGGY: Self =
        Self { decode: by_way_of_a_zero_value, on_undecodable: |_| None, tries_max: 1 };
    /// It names what is missing, answers with a failed status, and retries with back-off.
    pub const FIXED: Self =
        Self { decode: naming_what_is_missing, on_undecodable: Some, tries_max: 10 };

    /// Handles one message, and gives the answer to publish. Waiting adds to `now`.
    pub(super) fn handle(
        self,
        message: &Message,
        kube: &mut Kube,
        now: &mut Duration,
        log: &mut dyn FnMut(Duration, String),
    ) -> Option<Message> {
        let failure = match (self.decode)(&message.payload) {
            Ok(manifest) => self.apply(&manifest, kube, now, log).err().map(|it| it.message),
            Err(why) => {
                log(*now, why.clone());
                Some((self.on_undecodable)(why)?)
            }
        };
        let id = message.user_property("ce-id").unwrap_or_default();
        let status = json!({ "applied": failure.is_none(), "message": failure }).to_string();
        let event =
            CloudEvent::new(&format!("status-{id}"), "edge-agent", "com.example.works.status");
        Some(event.with_data("application/json", status).encode(STATUS_TOPIC, Mode::BinaryPrefixed))
    }

    fn apply(
        self,
        manifest: &Value,
        kube: &mut Kube,
        now: &mut Duration,
        log: &mut dyn FnMut(Duration, String),
    ) -> Result<(), Status> {
        let collection = kube.with(|discovery| discovery.path_of(manifest))?;
        let mut tries = 0;
        loop {
            let Err(refusal) = kube.send("POST", &collection, manifest) else { return Ok(()) };
            log(*now, refusal.message.clone());
            tries += 1;
            if refusal.code != 500 || tries == self.tries_max {
                return Err(refusal);
            }
            *now += BACK_OFF_FIRST * (1 << (tries - 1));
        }
    }
}

/// A missing key leaves a zero object, which is encoded again, as `null`, to be validated.
fn by_way_of_a_zero_value(data: &[u8]) -> Result<Value, String> {
    let data = if data.is_empty() { Ok(Value::Null) } else { serde_json::from_slice(data) };
    let manifest =
        data.map_err(|cause| format!("failed to unmarshal: {cause}"))?["manifest"].clone();
    match manifest["kind"].as_str() {
        Some(kind) if !kind.is_empty() => Ok(manifest),
        _ => Err(format!("manifest is invalid, Object 'Kind' is missing in '{manifest}'")),
    }
}

fn naming_what_is_missing(data: &[u8]) -> Result<Value, String> {
    let missing = "the event's data has no \"manifest\" key";
    let data: Value =
        serde_json::from_slice(data).map_err(|cause| format!("{missing}: {cause}"))?;
    match &data["manifest"] {
        Value::Null => Err(missing.to_owned()),
        manifest if !manifest["kind"].is_string() => {
            Err("the manifest has no \"kind\" key".to_owned())
        }
        manifest => Ok(manifest.clone()),
    }
}
