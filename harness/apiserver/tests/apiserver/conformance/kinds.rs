use super::*;
use crate::support::{DEFINITIONS, eventually};

claims! {
    fn a_definition_is_established_and_serves_cluster_scoped_objects(server) {
        let group = format!("{}.example", server.namespace);
        let definition = yaml(&format!("
            metadata: {{name: things.{group}}}
            spec:
              group: {group}
              scope: Cluster
              names: {{kind: Thing, plural: things}}
              versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]"));
        let misnamed = merged(&definition, &yaml("metadata: {name: other.example.com}"));
        server.call("POST", DEFINITIONS, &misnamed).refused(422, "Invalid");
        server.define(&definition);
        let (path, is_established) = (format!("{DEFINITIONS}/things.{group}"), |it: &Value| it["type"] == "Established" && it["status"] == "True");
        eventually("established", || items(&server.get(&path).ok()["status"]["conditions"]).iter().any(is_established));
        let status = &server.get(&path).ok()["status"];
        assert_eq!((text(&status["acceptedNames"]["listKind"]), &status["storedVersions"]), ("ThingList", &json!(["v1"])));

        let thing = json!({"apiVersion": format!("{group}/v1"), "kind": "Thing", "metadata": {"name": "a", "namespace": "default"}});
        let created = server.call("POST", &format!("/apis/{group}/v1/things"), &thing).ok();
        assert_eq!(created["metadata"].get("namespace"), None);
        assert_eq!(server.get(&format!("/apis/{group}/v1/namespaces/default/things")).code, 404);
    }

    fn an_object_is_the_same_in_every_version(server) {
        let (path, created) = server.create_widget("a", "spec: {}");
        let other = server.get(&path.replace("/v1/", "/v2beta1/")).ok();
        assert_eq!(other, merged(&created, &yaml("apiVersion: test.example/v2beta1")));
    }

    fn an_event_is_one_object_in_two_groups(server) {
        let event = format!("
            metadata: {{name: a}}
            eventTime: '2026-01-01T00:00:00.000000Z'
            regarding: {{kind: Pod, name: p, namespace: {}}}
            note: hello
            reason: Test
            action: Test
            type: Normal
            reportingController: example.com/test
            reportingInstance: one", server.namespace);
        let (_, created) = server.create("events.k8s.io/v1", "events", &event);
        assert_eq!(created["note"], "hello");
        let path = server.path("v1", "events?fieldSelector=involvedObject.name=p");
        let core = &server.get(&path).ok()["items"][0];
        assert_eq!((text(&core["message"]), text(&core["reportingComponent"])), ("hello", "example.com/test"));
    }

    fn a_lease_is_created_by_an_update_and_then_needs_its_version(server) {
        let (path, lease) = (server.path("coordination.k8s.io/v1", "leases/a"), yaml("metadata: {name: a}"));
        assert_eq!(server.call("PUT", &path, &lease).code, 201);
        server.call("PUT", &path, &lease).refused(422, "Invalid");
    }

    fn a_service_gets_an_address_and_keeps_it(server) {
        let source = "{metadata: {name: a}, spec: {ports: [{port: 80}]}}";
        let (path, created) = server.create("v1", "services", source);
        assert!(text(&created["spec"]["clusterIP"]).starts_with("10.0."));
        assert_eq!(server.call("PUT", &path, &yaml(source)).ok()["spec"], created["spec"]);
        server.patch(MERGE, &path, &yaml("spec: {clusterIP: 10.0.255.254}")).refused(422, "Invalid");
    }

    fn a_job_selects_its_pods_by_its_uid_and_orphans_them_by_default(server) {
        let source = "{metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
        let (path, job) = server.create("batch/v1", "jobs", source);
        assert_eq!(job["spec"]["selector"]["matchLabels"], json!({"batch.kubernetes.io/controller-uid": job["metadata"]["uid"]}));
        assert_eq!(job["metadata"]["labels"]["job-name"], "a");
        assert_eq!(server.delete(&path).ok()["metadata"]["finalizers"], json!(["orphan"]));
    }

    fn a_claim_is_pending_and_protected(server) {
        let source = "{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
        let (_, claim) = server.create("v1", "persistentvolumeclaims", source);
        assert_eq!(claim["metadata"]["finalizers"], json!(["kubernetes.io/pvc-protection"]));
        assert_eq!(claim["status"], json!({"phase": "Pending"}));
    }

    fn the_spec_of_a_pending_claim_is_frozen(server) {
        let source = "{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
        let (path, _) = server.create("v1", "persistentvolumeclaims", source);
        for edit in ["spec: {resources: {requests: {storage: 2Gi}}}", "spec: {accessModes: [ReadWriteMany]}"] {
            server.patch(MERGE, &path, &yaml(edit)).refused(422, "Invalid");
        }
        server.edit(&path, "spec: {volumeName: one}");
        server.patch(MERGE, &path, &yaml("spec: {volumeName: two}")).refused(422, "Invalid");
    }

    fn everything_is_allowed(server) {
        let review = yaml("spec: {resourceAttributes: {verb: get, resource: pods}}");
        let reply = server.call("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", &review).ok();
        assert_eq!(reply["status"]["allowed"], true);
    }
}
