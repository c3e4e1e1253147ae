//! Which Pod would answer a connection to an address.

use std::net::IpAddr;

use crashloop_manifest::json::Json;
use serde_json::Value;

use super::{Backend, send};

impl Backend {
    /// Names the ready Pod at `address`. The name changes when the Pod is replaced or restarted.
    pub async fn ready_pod_at(self, address: IpAddr) -> Option<String> {
        let address = address.to_string();
        // Every command to a Pod asks this, so the model is spared a request.
        if let Some(model) = &self.model {
            return model.with(|it| it.list("pods", "").find_map(|pod| if_ready(pod, &address)));
        }
        let path = format!("/api/v1/pods?fieldSelector=status.podIP={address}");
        let pods = send(&*self.api, "GET", &path, &Value::Null).await.ok()?;
        pods["items"].items().iter().find_map(|pod| if_ready(pod, &address))
    }
}

/// Readiness gates do not count, since a controller may open one only once it has reached the Pod.
fn if_ready(pod: &Value, address: &str) -> Option<String> {
    let containers = pod["status"]["containerStatuses"].items();
    let is_ready = !containers.is_empty() && containers.iter().all(|it| it["ready"] == true);
    if pod["status"]["podIP"] != address || !is_ready {
        return None;
    }
    let restarts: u64 = containers.iter().filter_map(|it| it["restartCount"].as_u64()).sum();
    Some(format!("{} after {restarts} restarts", pod["metadata"]["uid"].text()))
}
