use super::*;

claims! {
    fn a_delete_answers_with_the_uid_and_respects_preconditions(server) {
        let (path, created) = server.create_widget("a", "{}");
        server.call("DELETE", &path, &json!({"preconditions": {"uid": "other"}})).refused(409, "Conflict");
        assert_eq!(server.delete(&path).ok()["details"]["uid"], created["metadata"]["uid"]);
        assert_eq!(server.delete(&path).refused(404, "NotFound")["message"], "widgets.test.example \"a\" not found");
    }

    fn finalizers_hold_an_object_until_the_last_is_removed(server) {
        let (path, created) = server.create_widget("a", "metadata: {finalizers: [example.com/a]}");
        let watch = server.widgets(&format!("?watch=true&resourceVersion={}", version(&created)));
        let mut stream = server.watch(&watch);
        let marked = server.delete(&path).ok();
        assert!(marked["metadata"]["deletionTimestamp"].is_string() && marked["metadata"]["generation"] == 2);
        assert_eq!(server.event(&mut stream), ("MODIFIED a".into(), marked));

        let more = yaml("metadata: {finalizers: [example.com/a, example.com/b]}");
        server.patch(MERGE, &path, &more).refused(422, "Invalid");
        server.edit(&path, "metadata: {finalizers: null}");
        let (summary, last) = server.event(&mut stream);
        assert_eq!((&*summary, &last["metadata"]["finalizers"]), ("DELETED a", &json!(["example.com/a"])));
        server.get(&path).refused(404, "NotFound");
    }

    fn a_propagation_policy_becomes_a_finalizer(server) {
        let (path, _) = server.create_widget("a", "{}");
        for (policy, finalizer) in [("Foreground", "foregroundDeletion"), ("Orphan", "orphan")] {
            let marked = server.delete(&format!("{path}?propagationPolicy={policy}")).ok();
            assert_eq!(marked["metadata"]["finalizers"], json!([finalizer]));
        }
    }

    fn a_collection_delete_takes_what_its_selector_matches(server) {
        server.create_widget("a", "metadata: {labels: {tier: front}}");
        server.create_widget("b", "{}");
        let path = server.widgets("");
        assert_eq!(names(&server.delete(&format!("{path}?labelSelector=tier")).ok()), ["a"]);
        assert_eq!(names(&server.get(&path).ok()), ["b"]);
    }

    fn a_terminating_namespace_takes_nothing_new_and_goes_when_finalized(server) {
        let path = format!("/api/v1/namespaces/{}", server.namespace);
        let mut marked = server.delete(&path).ok();
        assert_eq!(marked["status"]["phase"], "Terminating");
        let widgets = server.widgets("?dryRun=All");
        crate::support::eventually("the refusal", || server.call("POST", &widgets, &widget("a", "{}")).code == 403);
        marked["spec"] = json!({});
        server.call("PUT", &format!("{path}/finalize"), &marked).ok();
        server.get(&path).refused(404, "NotFound");
        server.delete("/api/v1/namespaces/default").refused(403, "Forbidden");
    }

    fn a_pod_on_a_node_gets_its_grace_period(server) {
        let pod = "{metadata: {name: a}, spec: {nodeName: node, containers: [{name: main, image: one}]}}";
        let (path, _) = server.create("v1", "pods", pod);
        assert_eq!(server.delete(&path).ok()["metadata"]["deletionGracePeriodSeconds"], 30);
        server.delete(&format!("{path}?gracePeriodSeconds=0")).ok();
        server.get(&path).refused(404, "NotFound");
    }
}
