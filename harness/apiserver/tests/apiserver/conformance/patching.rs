use super::*;
use crate::support::{APPLY, JSON_PATCH, STRATEGIC};

claims! {
    fn a_failed_test_or_an_add_under_an_absent_parent_is_refused(server) {
        let (path, _) = server.create_widget("a", "spec: {}");
        for operation in [
            json!({"op": "test", "path": "/spec/replicas", "value": 2}),
            json!({"op": "add", "path": "/metadata/labels/a", "value": "b"}),
        ] {
            server.patch(JSON_PATCH, &path, &json!([operation])).refused(422, "Invalid");
        }
    }

    fn an_absent_key_passes_a_test_for_null(server) {
        let (path, _) = server.create_widget("a", "{}");
        let patch = json!([
            {"op": "test", "path": "/metadata/finalizers", "value": null},
            {"op": "add", "path": "/metadata/finalizers", "value": ["example.com/a"]},
        ]);
        server.patch(JSON_PATCH, &path, &patch).ok();
        server.patch(JSON_PATCH, &path, &patch).refused(422, "Invalid");
    }

    fn a_json_patch_is_read_as_the_servers_library_reads_it(server) {
        let (path, _) = server.create_widget("a", "spec: {colour: red, parts: [{name: x}, {name: z}]}");
        let path = format!("{path}?dryRun=All");
        let mut spec_after = |operation: &str| {
            let mut answer = server.patch(JSON_PATCH, &path, &json!([yaml(operation)]));
            if answer.code == 422 { Value::Null } else { answer.body["spec"].take() }
        };
        assert_eq!(spec_after("{op: add, path: '', value: {}}"), Value::Null);
        assert_eq!(spec_after("{op: replace, path: /spec/parts/-1/name, value: w}")["parts"][1]["name"], "w");
        assert_eq!(spec_after("{op: replace, path: /spec/parts/-1, value: {name: w}}")["parts"][1]["name"], "w");
        assert_eq!(spec_after("{op: replace, path: /spec/parts/-3, value: {name: w}}"), Value::Null);
        assert_eq!(spec_after("{op: copy, from: /spec/absent, path: /spec/note}")["colour"], "red");
        assert_eq!(spec_after("{op: move, from: /spec/absent, path: /spec/note}"), Value::Null);
        // What stands before the first slash is dropped.
        assert_eq!(spec_after("{op: replace, path: spec/colour, value: blue}")["colour"], "red");
        assert_eq!(spec_after("{op: replace, path: x/spec/colour, value: blue}")["colour"], "blue");
        assert_eq!(spec_after("{op: remove, path: spec}"), Value::Null);
    }

    fn a_patch_cannot_change_the_namespace(server) {
        let (path, _) = server.create_widget("a", "{}");
        server.patch(MERGE, &path, &yaml("metadata: {namespace: default}")).refused(400, "BadRequest");
    }

    fn a_strategic_patch_merges_by_key_and_is_only_for_built_in_kinds(server) {
        let (path, _) = server.create("apps/v1", "deployments", DEPLOYMENT);
        let patch = yaml("spec: {template: {spec: {containers: [{name: side, image: two}]}}}");
        let patched = server.patch(STRATEGIC, &path, &patch).ok();
        let containers = items(&patched["spec"]["template"]["spec"]["containers"]);
        assert_eq!(Vec::from_iter(containers.iter().map(|it| text(&it["name"]))), ["side", "main"]);
        let (path, _) = server.create_widget("a", "{}");
        server.patch(STRATEGIC, &path, &json!({})).refused(415, "UnsupportedMediaType");
    }

    fn a_strategic_patch_replaces_the_selector_of_a_disruption_budget(server) {
        let budget = "{metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}}}";
        let (path, _) = server.create("policy/v1", "poddisruptionbudgets", budget);
        let patch = yaml("spec: {selector: {matchLabels: {tier: b}}}");
        assert_eq!(server.patch(STRATEGIC, &path, &patch).ok()["spec"], patch["spec"]);
    }

    fn apply_creates_and_later_removes_what_its_manager_no_longer_says(server) {
        let path = server.widgets("/a?fieldManager=one");
        assert_eq!(server.patch(APPLY, &path, &widget("a", "spec: {colour: red, parts: [{name: x}]}")).code, 201);
        server.patch(APPLY, &path.replace("=one", "=two"), &widget("a", "spec: {parts: [{name: z}]}")).ok();
        let applied = server.patch(APPLY, &path, &widget("a", "spec: {note: hi}")).ok();
        assert_eq!(applied["spec"], json!({"note": "hi", "parts": [{"name": "z", "shape": "round"}], "replicas": 1}));
    }

    fn apply_conflicts_with_another_owner_unless_forced(server) {
        let (path, _) = server.create_widget("a", "spec: {colour: red}");
        let (path, blue) = (format!("{path}?fieldManager=one"), widget("a", "spec: {colour: blue}"));
        let status = server.patch(APPLY, &path, &blue).refused(409, "Conflict");
        let expected = "Apply failed with 1 conflict: conflict with \"crashloop\" using test.example/v1: .spec.colour";
        assert_eq!(status["message"], expected);
        let forced = server.patch(APPLY, &format!("{path}&force=true"), &blue).ok();
        assert_eq!(forced["metadata"]["managedFields"][0]["fieldsV1"], json!({"f:spec": {"f:colour": {}}}));
    }

    fn apply_needs_a_manager(server) {
        let path = server.widgets("/a");
        server.patch(APPLY, &path, &widget("a", "{}")).refused(422, "Invalid");
    }

    fn managed_fields_can_be_cleared_and_come_back_with_an_apply(server) {
        let (path, _) = server.create_widget("a", "spec: {colour: red}");
        server.edit(&path, "metadata: {managedFields: [{}]}");
        assert_eq!(server.edit(&path, "spec: {replicas: 2}")["metadata"].get("managedFields"), None);
        let applied = server.patch(APPLY, &format!("{path}?fieldManager=one"), &widget("a", "spec: {note: hi}")).ok();
        assert_eq!(applied["metadata"]["managedFields"][1]["manager"], "before-first-apply");
    }

    fn more_than_ten_updaters_are_folded_into_one(server) {
        let (path, mut last) = server.create_widget("a", "spec: {}");
        for index in 0..12 {
            last = server.edit(&format!("{path}?fieldManager=m{index:02}"), &format!("spec: {{options: {{k{index}: v}}}}"));
        }
        let entries = items(&last["metadata"]["managedFields"]);
        assert_eq!((entries.len(), text(&entries[0]["manager"])), (10, "ancient-changes"));
    }
}
