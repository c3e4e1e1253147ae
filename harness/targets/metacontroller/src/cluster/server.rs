//! What the API server does with one write.

use super::definition::{self, is_definition};
use crate::object::{Object, each_scalar};
use crashloop_manifest::{Kind, Refusal, Stage};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

/// Built-in kinds that have no generation.
const UNVERSIONED: [&str; 6] =
    ["ConfigMap", "Namespace", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount"];

/// Hands out uids and resource versions.
#[derive(Debug)]
pub(crate) struct Server {
    /// No two cases share a uid, so that nothing a hook remembers of one affects the next.
    case: u64,
    serial: u64,
}

impl Server {
    pub fn new(case: u64) -> Self {
        Self { case, serial: 0 }
    }

    pub fn create(&mut self, kind: &Kind, object: Value, stage: Stage) -> Result<Value, Refusal> {
        let mut object = kind.admit(object, stage)?;
        self.register(kind, &mut object);
        Ok(object)
    }

    /// Gives an admitted object what only the server can.
    pub fn register(&mut self, kind: &Kind, object: &mut Value) {
        self.touch(object);
        let (serial, metadata) = (self.serial, &mut object["metadata"]);
        if metadata["name"].text().is_empty() {
            metadata["name"] = format!("{}{serial:05x}", metadata["generateName"].text()).into();
        }
        metadata["uid"] = format!("{:08x}-0000-4000-8000-{serial:012x}", self.case as u32).into();
        metadata["creationTimestamp"] = now().into();
        metadata.remove_key("deletionTimestamp");
        if !(kind.is_builtin() && UNVERSIONED.contains(&kind.kind.as_str())) {
            metadata["generation"] = 1.into();
        }
        if kind.is("v1", "Service") {
            allocate(&mut object["spec"], serial);
        }
        if is_definition(kind) {
            definition::fill_defaults(object);
            definition::establish(object);
        }
    }

    /// What is stored, or `None` if the write changes nothing and so causes no event.
    pub fn update(
        &mut self,
        kind: &Kind,
        old: &Value,
        new: Value,
    ) -> Result<Option<Value>, Refusal> {
        let mut new = decoded(kind, new)?;
        if kind.has_status {
            new.copy_key(old, "status");
        }
        let changed = |key: &String| key != "metadata" && old.get(key) != new.get(key);
        let keys = old.as_object().into_iter().chain(new.as_object()).flat_map(|it| it.keys());
        let generation = old["metadata"]["generation"].as_u64().filter(|_| { keys }.any(changed));
        if let Some(generation) = generation {
            new["metadata"]["generation"] = (generation + 1).into();
        }
        self.store(kind, old, new)
    }

    pub fn update_status(
        &mut self,
        kind: &Kind,
        old: &Value,
        written: &Value,
    ) -> Result<Option<Value>, Refusal> {
        let mut new = old.clone();
        new.copy_key(written, "status");
        self.store(kind, old, decoded(kind, new)?)
    }

    /// Marks `object` as being deleted.
    pub fn terminate(&mut self, object: &mut Value) {
        let grace = if object.kind() == "Pod" { 30 } else { 0 };
        let metadata = &mut object["metadata"];
        metadata["deletionTimestamp"] = now().into();
        metadata["deletionGracePeriodSeconds"] = grace.into();
        if let Some(generation) = metadata["generation"].as_u64() {
            metadata["generation"] = (generation + 1).into();
        }
        self.touch(object);
    }

    pub fn touch(&mut self, object: &mut Value) {
        self.serial += 1;
        object.map_at("metadata")["resourceVersion"] = self.serial.to_string().into();
    }

    fn store(
        &mut self,
        kind: &Kind,
        old: &Value,
        mut new: Value,
    ) -> Result<Option<Value>, Refusal> {
        if new == *old {
            return Ok(None);
        }
        let errors = kind.validate(&new, Some(old));
        if !errors.is_empty() {
            return Err(Refusal(errors));
        }
        self.touch(&mut new);
        Ok(Some(new))
    }
}

fn decoded(kind: &Kind, mut object: Value) -> Result<Value, Refusal> {
    kind.prune(&mut object).map_err(|error| Refusal(vec![error]))?;
    kind.default(&mut object);
    if is_definition(kind) {
        definition::fill_defaults(&mut object);
    }
    Ok(object)
}

fn allocate(spec: &mut Value, serial: u64) {
    if spec["type"] == "ExternalName" {
        return;
    }
    if spec["clusterIP"].is_null() {
        spec["clusterIP"] = format!("10.96.{}.{}", serial / 250 % 250, serial % 250 + 1).into();
    }
    spec["clusterIPs"] = json!([spec["clusterIP"]]);
    if spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" {
        let ports = spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
        for (port, number) in ports.zip(31_000..).filter(|(port, _)| port["nodePort"].is_null()) {
            port["nodePort"] = number.into();
        }
    }
}

/// Real time, since hooks compare it with their own clock.
pub(crate) fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

/// Makes every time in `object` older by `span`.
pub(crate) fn age(object: &mut Value, span: Duration) {
    each_scalar(object, &mut |scalar| {
        let utc = scalar.text().strip_suffix("+00:00").map(|time| format!("{time}Z"));
        let time = humantime::parse_rfc3339(utc.as_deref().unwrap_or(scalar.text())).ok();
        if let Some(time) = time.filter(|time| *time > SystemTime::UNIX_EPOCH + span) {
            // Only the date and the time of day change, so that the hook can read its own format.
            let earlier = humantime::format_rfc3339_seconds(time - span).to_string();
            let seconds = earlier.len() - 1;
            *scalar = format!("{}{}", &earlier[..seconds], &scalar.text()[seconds..]).into();
        }
    });
}
