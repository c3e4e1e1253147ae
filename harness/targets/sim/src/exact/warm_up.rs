//! Work that the worker does once, and each fork would otherwise do again.

use crashloop_apiserver::{ApiServer, is_default_object};
use serde_json::json;

/// Makes the model build the tables and compile the patterns that most controllers' writes need.
/// The controller itself must not run here, or its statics would not be clean in the forks.
pub(super) fn warm_up() {
    let labels = json!({"app.kubernetes.io/name": "a"});
    let container = json!({
        "name": "a",
        "image": "a",
        "env": [{"name": "A", "value": "a"}],
        "resources": {"limits": {"cpu": "1"}},
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    let mut server = ApiServer::new();
    for mut object in [
        json!({"apiVersion": "v1", "kind": "ConfigMap"}),
        json!({"apiVersion": "v1", "kind": "Secret"}),
        json!({"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 80}]}}),
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}),
    ] {
        object["metadata"] = json!({"name": "a", "namespace": "default"});
        is_default_object(&object);
        let _ = server.create(&object);
    }
}
