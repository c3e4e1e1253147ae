use super::*;

claims! {
    fn empty_metadata_reads_back_absent_but_an_empty_spec_part_is_kept(server) {
        let source = "{metadata: {labels: {}, finalizers: [], ownerReferences: []}, spec: {args: [], options: {}}}";
        let (_, created) = server.create_widget("a", source);
        for field in ["labels", "finalizers", "ownerReferences"] {
            assert_eq!(created["metadata"].get(field), None);
        }
        assert_eq!(created["spec"], json!({"args": [], "options": {}, "replicas": 1}));
    }

    fn unknown_fields_are_pruned_with_a_warning_or_refused_if_strict(server) {
        let (path, sent) = (server.widgets(""), widget("a", "spec: {extra: 1, free: {extra: 1}}"));
        server.call("POST", &format!("{path}?fieldValidation=Strict"), &sent).refused(400, "BadRequest");
        let answer = server.call("POST", &path, &sent);
        assert_eq!(answer.warnings, [r#"299 - "unknown field \"spec.extra\"""#]);
        assert_eq!(answer.ok()["spec"], json!({"free": {"extra": 1}, "replicas": 1}));
    }

    fn defaults_inside_an_absent_spec_are_not_applied(server) {
        assert_eq!(server.create_widget("a", "{}").1.get("spec"), None);
    }

    fn an_invalid_object_is_refused_with_its_field(server) {
        let path = server.widgets("");
        let status = server.call("POST", &path, &widget("a", "spec: {colour: mauve}")).refused(422, "Invalid");
        let cause = &status["details"]["causes"][0];
        assert_eq!((text(&cause["field"]), text(&cause["reason"])), ("spec.colour", "FieldValueNotSupported"));
        server.call("POST", &path, &widget("Not_A_Name", "{}")).refused(422, "Invalid");
    }

    fn a_name_is_taken_once_and_generated_names_differ(server) {
        let path = server.widgets("");
        server.create_widget("a", "{}");
        let status = server.call("POST", &path, &widget("a", "{}")).refused(409, "AlreadyExists");
        assert_eq!(status["message"], "widgets.test.example \"a\" already exists");
        let nameless = widget("", "metadata: {generateName: b-}");
        let [first, second] = [(); 2].map(|()| server.call("POST", &path, &nameless).ok()["metadata"]["name"].clone());
        assert!(first != second && text(&first).starts_with("b-") && text(&first).len() == 7);
    }

    fn a_create_needs_its_namespace_and_no_version(server) {
        let absent = "/apis/test.example/v1/namespaces/absent/widgets";
        let status = server.call("POST", absent, &widget("a", "{}")).refused(404, "NotFound");
        assert_eq!(status["message"], "namespaces \"absent\" not found");
        let path = server.widgets("");
        server.call("POST", &path, &widget("a", "metadata: {resourceVersion: '5'}")).refused(500, "");
    }

    fn a_stale_version_or_a_wrong_uid_is_a_conflict(server) {
        let (path, stale) = server.create_widget("a", "spec: {}");
        let fresh = server.edit(&path, "spec: {replicas: 2}");
        let status = server.call("PUT", &path, &stale).refused(409, "Conflict");
        assert!(text(&status["message"]).contains("the object has been modified"));
        server.call("PUT", &path, &merged(&fresh, &yaml("metadata: {uid: other}"))).refused(409, "Conflict");
        server.call("PUT", &path, &widget("a", "{}")).refused(422, "Invalid");
    }

    fn status_and_spec_are_written_apart_and_only_spec_raises_the_generation(server) {
        let (path, created) = server.create_widget("a", "{spec: {}, status: {phase: Early}}");
        assert_eq!(created.get("status"), None);
        let both = "{spec: {replicas: 2}, status: {phase: Ready}}";
        let after = server.edit(&format!("{path}/status"), both);
        assert_eq!(json!([after["spec"]["replicas"], after["status"], after["metadata"]["generation"]]), json!([1, {"phase": "Ready"}, 1]));
        let after = server.edit(&path, &both.replace("Ready", "Lost"));
        assert_eq!(json!([after["spec"]["replicas"], after["status"], after["metadata"]["generation"]]), json!([2, {"phase": "Ready"}, 2]));
    }

    fn a_write_that_changes_nothing_keeps_its_version_and_sends_no_event(server) {
        let (path, created) = server.create_widget("a", "spec: {}");
        let watch = server.widgets(&format!("?watch=1&resourceVersion={}", version(&created)));
        let mut stream = server.watch(&watch);
        assert_eq!(server.call("PUT", &path, &created).ok(), created);
        server.create_widget("b", "{}");
        assert_eq!(server.event(&mut stream).0, "ADDED b");
    }

    fn a_dry_run_stores_nothing(server) {
        let (path, created) = server.create_widget("a", "spec: {}");
        assert_eq!(server.edit(&format!("{path}?dryRun=All"), "spec: {replicas: 2}")["spec"]["replicas"], 2);
        server.delete(&format!("{path}?dryRun=All")).ok();
        let collection = server.widgets("");
        server.call("POST", &format!("{collection}?dryRun=All"), &widget("b", "{}")).ok();
        assert_eq!(server.get(&collection).ok()["items"], json!([created]));
    }

    fn scale_reads_and_writes_the_replicas(server) {
        let (path, _) = server.create("apps/v1", "deployments", DEPLOYMENT);
        let scale = server.edit(&format!("{path}/scale"), "spec: {replicas: 4}");
        assert_eq!(scale["status"], json!({"replicas": 0, "selector": "app=a"}));
        assert_eq!(server.get(&path).ok()["spec"]["replicas"], 4);
    }

    fn a_body_past_the_limit_is_refused(server) {
        let (path, big) = (server.widgets(""), json!({"spec": {"args": ["x".repeat(3 << 20)]}}));
        server.call("POST", &path, &merged(&widget("a", "{}"), &big)).refused(413, "RequestEntityTooLarge");
    }
}
