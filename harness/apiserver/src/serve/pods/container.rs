//! Which container a request means, and what state that is in.

use crashloop_manifest::json::Json;
use serde_json::Value;

use crate::{Call, Status};

/// The container that `call` names, or the only one.
pub(super) fn chosen(call: &Call, pod: &Value) -> Result<String, Status> {
    let names =
        |list: &str| Vec::from_iter(pod["spec"][list].items().iter().map(|it| it["name"].text()));
    let all = ["initContainers", "containers", "ephemeralContainers"].map(names).concat();
    match (call.query("container"), &names("containers")[..]) {
        (Some(name), _) if all.contains(&name) => Ok(name.to_owned()),
        (Some(name), _) => {
            Err(Status::bad_request(format!("container {name} is not valid for pod {}", call.name)))
        }
        (None, [only]) => Ok((*only).to_owned()),
        (None, _) => Err(Status::bad_request(format!(
            "a container name must be specified for pod {}, choose one of: [{}]",
            call.name,
            all.join(" ")
        ))),
    }
}

/// Null until the kubelet has reported on it.
pub(super) fn status<'a>(pod: &'a Value, container: &str) -> &'a Value {
    let lists = ["initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"];
    let mut all = lists.into_iter().flat_map(|list| pod["status"][list].items());
    all.find(|status| status["name"] == container).unwrap_or(&Value::Null)
}

pub(super) fn is_running(pod: &Value, container: &str) -> bool {
    status(pod, container)["state"].has("running")
}

/// Without a scheduler, a Pod may have run although it names no node.
pub(super) fn has_host(pod: &Value, container: &str) -> bool {
    !pod["spec"]["nodeName"].text().is_empty() || !status(pod, container).is_null()
}
