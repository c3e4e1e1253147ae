use super::*;
use crate::support::{JSON_PATCH, STATEFUL_SET, forget_token_suffix};

fn pod(spec: &str) -> Value {
    let plain = yaml("{metadata: {name: a}, spec: {containers: [{name: main, image: one}]}}");
    merged(&plain, &json!({"spec": yaml(spec)}))
}

claims! {
    fn a_stateful_set_may_mount_its_claim_templates_and_nothing_else(server) {
        let (path, created) = server.create("apps/v1", "statefulsets", STATEFUL_SET);
        let claim = &created["spec"]["volumeClaimTemplates"][0];
        assert_eq!((text(&claim["kind"]), text(&claim["status"]["phase"])), ("PersistentVolumeClaim", "Pending"));
        for (pointer, value) in [
            ("/spec/template/spec/containers/0/volumeMounts/0/name", "absent"),
            ("/spec/volumeClaimTemplates/0/metadata/labels/app", "other"),
        ] {
            let patch = json!([{"op": "replace", "path": pointer, "value": value}]);
            server.patch(JSON_PATCH, &path, &patch).refused(422, "Invalid");
        }
        let misnamed = yaml(&STATEFUL_SET.replace("name: journal", "name: Journal").replace("{name: store}", "{name: other}"));
        let collection = server.path("apps/v1", "statefulsets");
        server.call("POST", &collection, &misnamed).refused(422, "Invalid");
    }

    fn a_pod_gets_a_service_account_and_its_token(server) {
        let pods = server.path("v1", "pods?dryRun=All");
        let mut spec = server.call("POST", &pods, &pod("{}")).ok()["spec"].take();
        forget_token_suffix(&mut spec);
        assert_eq!(spec["serviceAccountName"], "default");
        assert_eq!(spec["volumes"][0]["name"], "kube-api-access-xxxxx");
        assert_eq!(spec["containers"][0]["volumeMounts"][0]["name"], "kube-api-access-xxxxx");
        let tokenless = server.call("POST", &pods, &pod("automountServiceAccountToken: false")).ok();
        assert_eq!(tokenless["spec"].get("volumes"), None);
    }

    fn a_pod_needs_its_service_account_and_takes_that_ones_settings(server) {
        let pods = server.path("v1", "pods?dryRun=All");
        server.call("POST", &pods, &pod("serviceAccountName: own")).refused(403, "Forbidden");
        let account = "{metadata: {name: own}, automountServiceAccountToken: false, imagePullSecrets: [{name: pull}]}";
        server.create("v1", "serviceaccounts", account);
        let spec = server.call("POST", &pods, &pod("serviceAccountName: own")).ok()["spec"].take();
        assert_eq!((spec.get("volumes"), &spec["imagePullSecrets"]), (None, &json!([{"name": "pull"}])));
    }

    fn a_binding_puts_a_pod_on_a_node_once(server) {
        let pods = server.path("v1", "pods");
        server.call("POST", &pods, &pod("{}")).ok();
        let (path, binding) = (format!("{pods}/a"), format!("{pods}/a/binding"));
        let body = yaml("{metadata: {name: a, annotations: {by: me}}, target: {name: n1}}");
        let with = |edit| merged(&body, &yaml(edit));
        server.call("POST", &binding, &with("metadata: {name: b}")).refused(400, "BadRequest");
        server.call("POST", &binding, &with("target: {kind: Pod}")).refused(500, "");
        server.call("POST", &binding, &with("metadata: {uid: other}")).refused(409, "Conflict");
        server.call("POST", &format!("{binding}?dryRun=All"), &body).ok();
        assert_eq!(server.call("POST", &binding, &body).code, 201);
        let bound = server.get(&path).ok();
        let (metadata, condition) = (&bound["metadata"], &bound["status"]["conditions"][0]);
        let found = [&bound["spec"]["nodeName"], &metadata["annotations"]["by"], &condition["type"], &condition["status"]];
        assert_eq!((found.map(text), &metadata["generation"]), (["n1", "me", "PodScheduled", "True"], &json!(1)));
        let again = server.call("POST", &binding, &body).refused(409, "Conflict");
        assert!(text(&again["message"]).ends_with(r#"pod a is already assigned to node "n1""#), "{again}");
        server.get(&binding).refused(405, "MethodNotAllowed");
    }

    fn a_pod_can_have_a_system_priority(server) {
        let pods = server.path("v1", "pods?dryRun=All");
        let created = server.call("POST", &pods, &pod("priorityClassName: system-node-critical")).ok();
        assert_eq!(created["spec"]["priority"], 2_000_001_000);
    }
}
