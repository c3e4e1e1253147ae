//! The stand-in's writes, as requests to a real API server.

use crashloop_manifest::json::Json;
use serde_json::{Value, json};

use super::mirror::{Mirror, path_of, send};
use crate::object::timestamp;
use crate::workloads::resources::{BUDGETS, CRON_JOBS, DEPLOYMENTS, NODES, PODS};
use crate::workloads::stand_in::{Timer, Write};
use crate::{ApiServer, Key, Object, Remote};

/// The Job controller waits up to this long after a Pod has failed.
const BACK_OFF_SECONDS_MAX: i64 = 600;
/// Every schedule has come due within it.
const YEAR_SECONDS: i64 = 367 * 86_400;

pub(super) struct Writer<'a> {
    pub client: &'a mut Remote,
    pub mirror: &'a mut Mirror,
    /// In seconds since 1970.
    pub now: i64,
}

impl Writer<'_> {
    /// It fails if someone else has written the object meanwhile.
    pub fn write(&mut self, write: &Write) -> Result<(), String> {
        match write {
            Write::Create(object) => self.create(object),
            Write::Patch(object, patch) => self.change("PATCH", object.key(), "", patch),
            Write::Status(object, status) => {
                let mut status = status.clone();
                // A Job's next Pod is then made at once.
                let long_ago = timestamp(self.now - BACK_OFF_SECONDS_MAX);
                for container in status.items_mut("containerStatuses") {
                    if let Some(end) = container["state"].get_mut("terminated") {
                        end.set("startedAt", long_ago.as_str());
                        end.set("finishedAt", long_ago.as_str());
                    }
                }
                self.put_status(object.key(), status)
            }
            Write::Bind(pod, node) => {
                let binding = json!({
                    "apiVersion": "v1", "kind": "Binding", "target": {"kind": "Node", "name": node},
                    "metadata": {
                        "name": pod.key().name, "uid": pod.uid(),
                        "resourceVersion": pod["metadata"]["resourceVersion"],
                    },
                });
                send(self.client, "POST", &format!("{}/binding", path_of(pod.key())), &binding)?;
                self.change("GET", pod.key(), "", &Value::Null)
            }
            Write::Delete(object) => {
                let options =
                    json!({"gracePeriodSeconds": 0, "preconditions": {"uid": object.uid()}});
                self.mirror.remove(object.key());
                send(self.client, "DELETE", &path_of(object.key()), &options).map(drop)
            }
            Write::Expire(object, timer) => {
                self.put_status(object.key(), self.aged(object, *timer))
            }
        }
    }

    pub fn create(&mut self, object: &Value) -> Result<(), String> {
        let model = ApiServer::new();
        let path = model.path_of(object).map_err(|it| it.message)?;
        let key = model.key_of(object).map_err(|it| it.message)?;
        let created = send(self.client, "POST", &path, object)?;
        self.mirror.insert(key.clone(), Object::new(key.clone(), created));
        match key.resource.as_str() {
            // Admission taints each new Node as not ready.
            NODES => self.change("PATCH", &key, "", &json!({"spec": {"taints": null}})),
            _ if object.has("status") => self.put_status(&key, object["status"].clone()),
            _ => Ok(()),
        }
    }

    /// The status with its times moved back, so that the real controller finds its timer expired.
    /// A Job's start time cannot be changed, so its deadline passes only in real time.
    fn aged(&self, object: &Object, timer: Timer) -> Value {
        let mut status = object["status"].clone();
        let mut move_back = |kind: &str, field: &str, time: i64| {
            let conditions = status.items_mut("conditions").iter_mut();
            conditions
                .filter(|it| it["type"] == kind)
                .for_each(|it| it.set(field, timestamp(time)));
        };
        match (timer, object.key().resource.as_str()) {
            (Timer::MinReady(seconds), _) => {
                move_back("Ready", "lastTransitionTime", self.now - seconds - 1);
            }
            (_, DEPLOYMENTS) => move_back("Progressing", "lastUpdateTime", 0),
            (_, CRON_JOBS) => status.set("lastScheduleTime", timestamp(self.now - YEAR_SECONDS)),
            (_, BUDGETS) => drop(status.remove("disruptedPods")),
            _ => {}
        }
        status
    }

    fn put_status(&mut self, key: &Key, status: Value) -> Result<(), String> {
        let mut object = self.mirror.get(key).ok_or("it has gone")?.to_value();
        object.set("status", status);
        let manager = if key.resource == PODS { "kubelet" } else { "kube-controller-manager" };
        self.change("PUT", key, &format!("/status?fieldManager={manager}"), &object)
    }

    /// Sends a request whose response is the object.
    fn change(&mut self, method: &str, key: &Key, rest: &str, body: &Value) -> Result<(), String> {
        let object = send(self.client, method, &(path_of(key) + rest), body)?;
        self.mirror.insert(key.clone(), Object::new(key.clone(), object));
        Ok(())
    }
}
