use crashloop_apiserver::Call;

use super::*;

claims! {
    fn discovery_lists_custom_and_built_in_resources(server) {
        let group = server.get("/apis/test.example").ok();
        assert_eq!(group["preferredVersion"]["version"], "v1");
        for (path, name, short) in [("/apis/test.example/v1", "widgets", "wd"), ("/apis/apps/v1", "deployments", "deploy")] {
            let list = server.get(path).ok();
            let find = |name: &str| items(&list["resources"]).iter().find(|it| it["name"] == name).unwrap();
            assert_eq!(find(name)["shortNames"], json!([short]));
            assert_eq!(find(&format!("{name}/scale"))["kind"], "Scale");
        }
    }

    fn an_unknown_group_is_a_plain_text_404(server) {
        let answer = server.get("/apis/absent.example/v1/things");
        assert_eq!((answer.code, text(&answer.body)), (404, "404 page not found\n"));
    }

    fn lists_are_in_name_order_and_follow_selectors(server) {
        server.create_widget("c", "{metadata: {labels: {tier: front}}, spec: {colour: red}}");
        server.create_widget("a", "metadata: {labels: {tier: back}}");
        server.create_widget("b", "{}");
        for (query, expected) in [
            ("", &["a", "b", "c"][..]),
            ("?labelSelector=tier", &["a", "c"]),
            ("?labelSelector=tier+notin+(front)", &["a", "b"]),
            ("?fieldSelector=spec.colour=red", &["c"]),
        ] {
            let path = server.widgets(query);
            assert_eq!(names(&server.get(&path).ok()), expected);
        }
        let path = server.widgets("?fieldSelector=spec.note=a");
        server.get(&path).refused(400, "BadRequest");
    }

    fn later_pages_show_the_state_at_the_first(server) {
        let paths = ["a", "c", "d"].map(|name| server.create_widget(name, "{}").0);
        let path = server.widgets("?limit=1");
        let first = server.get(&path).ok();
        assert_eq!(first["metadata"]["remainingItemCount"], 2);
        server.create_widget("b", "{}");
        server.delete(&paths[1]).ok();
        let rest = server.get(&format!("{path}0&continue={}", text(&first["metadata"]["continue"]))).ok();
        assert_eq!((names(&rest), version(&rest)), (vec!["c", "d"], version(&first)));
    }

    fn a_version_from_the_future_times_out(server) {
        let path = server.widgets("?resourceVersion=999999999");
        server.get(&path).refused(504, "Timeout");
    }

    fn metadata_can_be_asked_for_alone(server) {
        let (path, created) = server.create_widget("a", "spec: {}");
        let accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
        let partial = server.send(&Call::new("GET", &path, &Value::Null).with_header("accept", accept)).ok();
        assert_eq!(partial, json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": created["metadata"]}));
    }

    fn a_watch_from_a_version_replays_what_followed_in_order(server) {
        let (path, created) = server.create_widget("a", "spec: {}");
        server.edit(&path, "spec: {replicas: 2}");
        server.create_widget("b", "{}");
        server.delete(&path).ok();
        let watch = server.widgets(&format!("?watch=true&resourceVersion={}", version(&created)));
        let mut stream = server.watch(&watch);
        assert_eq!([(); 3].map(|()| server.event(&mut stream).0), ["MODIFIED a", "ADDED b", "DELETED a"]);
    }

    fn an_object_that_leaves_a_selector_is_sent_as_deleted(server) {
        let (path, _) = server.create_widget("a", "metadata: {labels: {tier: front}}");
        let watch = server.widgets("?watch=true&labelSelector=tier=front");
        let mut stream = server.watch(&watch);
        assert_eq!(server.event(&mut stream).0, "ADDED a");
        let moved = server.edit(&path, "metadata: {labels: {tier: back}}");
        let (summary, last) = server.event(&mut stream);
        assert_eq!((&*summary, text(&last["metadata"]["labels"]["tier"]), version(&last)), ("DELETED a", "front", version(&moved)));
    }

    fn a_streaming_list_ends_with_an_annotated_bookmark(server) {
        server.create_widget("a", "{}");
        let bare = server.widgets("?watch=true&sendInitialEvents=true&allowWatchBookmarks=true");
        server.get(&bare).refused(422, "Invalid");
        let mut stream = server.watch(&format!("{bare}&resourceVersionMatch=NotOlderThan"));
        assert_eq!(server.event(&mut stream).0, "ADDED a");
        let (summary, bookmark) = server.event(&mut stream);
        assert_eq!((&*summary, text(&bookmark["kind"])), ("BOOKMARK ", "Widget"));
        assert_eq!(bookmark["metadata"]["annotations"], json!({"k8s.io/initial-events-end": "true"}));
        server.create_widget("b", "{}");
        assert_eq!(server.event(&mut stream).0, "ADDED b");
    }
}
