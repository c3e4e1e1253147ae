//! The mocks of `--upstream`.

use crashloop_program::net::{Client, SendError};
use crashloop_program::{MockFault, UpstreamError, Upstreams};
use serde_json::json;
use std::time::Duration;

const ROUTES: &str = "\
- {method: GET, path: /v2/catalog, body: {plans: [small]}}
- {method: PUT, path: '/v2/instances/{id}', status: 201, body: {}}";

fn serve(text: &str) -> Result<Upstreams, UpstreamError> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("broker.yaml");
    std::fs::write(&file, text).unwrap();
    Upstreams::serve(&[("broker".to_owned(), file)], &Default::default())
}

fn client(mocks: &Upstreams) -> Client {
    let port = mocks.urls()[0].1.rsplit(':').next().unwrap().parse().unwrap();
    Client::new(port).timeout(Duration::from_secs(60))
}

fn mock_fault(mocks: &Upstreams, words: &str) -> MockFault {
    let mock_fault =
        mocks.faults().into_iter().find(|it| it.to_string().contains(words)).expect(words);
    mocks.inject(Some(&mock_fault));
    mock_fault
}

#[test]
fn one_body_answers_every_request_however_it_was_saved() {
    for text in ["{\"ok\": true}", "\u{feff}# a reply\r\n---\r\nok: true\r\n"] {
        let mocks = serve(text).unwrap();
        assert_eq!(client(&mocks).get("/any?x=1").unwrap().body(), r#"{"ok":true}"#);
        assert_eq!(mocks.take_calls()[0].to_string(), "GET /any to upstream broker");
    }
}

#[test]
fn routes_go_by_method_and_path() {
    let mocks = serve(ROUTES).unwrap();
    let put = http::Request::put("/v2/instances/7").body("{}".into()).unwrap();
    assert_eq!(client(&mocks).send(put).unwrap().status(), 201);
    assert_eq!(client(&mocks).get("/v2/instances/7").unwrap().status(), 404);
    let routes: Vec<_> = mocks.take_calls().into_iter().map(|call| call.route).collect();
    assert_eq!(routes, [Some("PUT /v2/instances/{id}".to_owned()), None]);
}

#[test]
fn a_twist_changes_one_route_until_it_is_lifted() {
    let mocks = serve(ROUTES).unwrap();
    let get = || client(&mocks).get("/v2/catalog");
    let absent = mock_fault(&mocks, "catalog without plans");
    assert_eq!(get().unwrap().body(), "{}");
    assert!(mocks.take_calls().iter().all(|call| call.is_faulted && absent.meets(call)));
    assert!(mock_fault(&mocks, "catalog with 503").is_transient() && !absent.is_transient());
    assert_eq!(get().unwrap().status(), 503);
    mock_fault(&mocks, "hangs up on GET");
    assert!(matches!(get(), Err(SendError::Closed)));
    mock_fault(&mocks, "does not answer GET");
    let hasty = client(&mocks).timeout(Duration::from_millis(100)).get("/v2/catalog");
    assert!(matches!(hasty, Err(SendError::TimedOut(_))));
    mock_fault(&mocks, "{id} with 500");
    assert_eq!(get().unwrap().body(), r#"{"plans":["small"]}"#);
}

#[test]
fn the_placeholder_is_filled_in_anywhere() {
    let mocks = serve("{}").unwrap();
    let mut object = json!({"hooks": [{"url": "{upstream:broker}/sync"}]});
    mocks.fill(&mut object);
    assert_eq!(object["hooks"][0]["url"], format!("{}/sync", mocks.urls()[0].1));
}

#[test]
fn a_bad_file_is_refused_with_its_place() {
    let refusal = |text| serve(text).unwrap_err().to_string();
    assert!(refusal("- {path: /a, status: 99}").contains("broker.yaml:1: route 1: its status"));
    assert!(refusal("- {path: /a, body: 1, code: 2}").contains("unknown field `code`"));
    assert!(refusal("# nothing").contains("broker.yaml: it must hold one body"));
}

/// The status and the body of the reply to a GET.
fn get(mocks: &Upstreams, path: &str) -> (u16, String) {
    let reply = client(mocks).get(path).unwrap();
    (reply.status().as_u16(), String::from_utf8(reply.body().to_vec()).unwrap())
}

#[test]
fn a_body_is_served_as_written() {
    for body in [
        r#"{"y":21.0,"x":1.10,"id":18446744073709551617}"#,
        r#"{"kind":"PodList","items":[{"a":1}]}"#,
        r#"[{"apiVersion":"v1","kind":"Pod"},{"b":2}]"#,
        r#"[{"path":"src/main.go","status":"modified"}]"#,
        r#"{"path":"/a","status":404,"error":"Not Found"}"#,
        r#"{"routes":[{"path":"/a","status":200}]}"#,
        r#"{"body":"text"}"#,
    ] {
        assert_eq!(get(&serve(body).unwrap(), "/any"), (200, body.to_owned()));
    }
    assert_eq!(get(&serve("{y: ON, n: 0755}").unwrap(), "/").1, r#"{"y":"ON","n":"0755"}"#);
    let binary = client(&serve("!!binary /wA=").unwrap()).get("/").unwrap();
    assert_eq!(binary.body()[..], [0xff, 0]);
    assert_eq!(binary.headers()["content-type"], "application/octet-stream");
}

#[test]
fn a_saved_twist_sends_the_same_bytes_with_the_other_fields_as_written() {
    let body = r#"{"z":21.0,"m":1,"id":18446744073709551617,"a":1e3,"s":{"kind":"Secret","data":{"k":"YQ=="}}}"#;
    let (mocks, expected) = (serve(body).unwrap(), body.replace(r#""m":1,"#, ""));
    let saved = serde_json::to_string(&mock_fault(&mocks, "without m")).unwrap();
    assert_eq!(get(&mocks, "/").1, expected);
    let again = serve(body).unwrap();
    again.inject(Some(&serde_json::from_str(&saved).unwrap()));
    assert_eq!(get(&again, "/").1, expected);
}

#[test]
fn a_twist_that_was_saved_under_kubectl_s_rules_sends_what_it_sent_then() {
    let mutant =
        json!({"sample": {"true": 20, "x": 10, "z": 1}, "edits": [{"remove": {"path": ["z"]}}]});
    let saved = json!({"upstream": "broker", "route": "any request", "change": {"body": mutant}});
    let mocks = serve("{x: 10, y: 20, z: 1}").unwrap();
    mocks.inject(Some(&serde_json::from_value(saved).unwrap()));
    assert_eq!(get(&mocks, "/").1, r#"{"true":20,"x":10}"#);
}

#[test]
fn an_ambiguous_file_is_refused_with_the_forms_that_settle_it() {
    let route = r#"{"path":"/a","status":201,"body":1}"#;
    let refusal = serve(&format!("# a\n{route}")).unwrap_err().to_string();
    assert!(refusal.contains("broker.yaml:2: this could be one route, or a body"), "{refusal}");
    for routes in [format!("crashloop/routes: {route}"), format!("crashloop/routes: [{route}]")] {
        assert_eq!(get(&serve(&routes).unwrap(), "/a"), (201, "1".to_owned()));
    }
    let list = "[{\"path\":\"/a\",\"status\":200},\n {\"path\":\"/b\",\"status\":200,\"ms\":3}]";
    let refusal = serve(list).unwrap_err().to_string();
    assert!(refusal.contains("broker.yaml:2: route 2: unknown field `ms`"), "{refusal}");
    assert!(refusal.ends_with("put it under `crashloop/body`"), "{refusal}");
    for body in [route, list] {
        let mocks = serve(&format!("{{\"crashloop/body\": {body}}}")).unwrap();
        assert_eq!(get(&mocks, "/any"), (200, body.replace("\n ", "")));
    }
}

#[test]
fn a_route_with_a_query_goes_before_one_without() {
    let mocks = serve(
        "- {path: /a, body: 0}\n- {path: '/a?q=x y&page=*', body: 1}\n- {path: '/b c?k=1', body: 2}",
    );
    let mocks = mocks.unwrap();
    assert_eq!(get(&mocks, "/a?page=7&other=1&q=x%20y").1, "1");
    assert_eq!(get(&mocks, "/a?q=x+y").1, "0");
    assert_eq!(get(&mocks, "/b%20c?k=1").1, "2");
    assert_eq!(get(&mocks, "/b%20c?k=2").0, 404);
    assert_eq!(mocks.take_calls()[3].to_string(), "GET /b%20c?k=2 to upstream broker");
}

#[test]
fn a_route_that_would_be_lost_or_never_match_is_refused() {
    for (text, cause) in [
        ("- path: /a\n  body: 1\n  path: /b\n  body: 2", "a second `path`; is a `-` missing?"),
        ("- {path: 'http://broker/a', body: 1}", "its path must start after the host"),
        ("- {method: 'GET /a', body: 1}", "\"GET /a\" is not an HTTP method"),
        ("crashloop/body: 1\nstatus: 201", "must be the only key"),
        ("crashloop/routes: []", "lists no route"),
    ] {
        let refusal = serve(text).unwrap_err().to_string();
        assert!(refusal.contains("broker.yaml:1: ") && refusal.contains(cause), "{refusal}");
    }
}

fn position(faults: &[MockFault], ending: &str) -> usize {
    faults.iter().position(|it| it.to_string().ends_with(ending)).expect(ending)
}

#[test]
fn the_shape_of_every_response_is_changed_before_the_values_deep_in_one() {
    let routes = "\
- {method: POST, path: /sync, body: {children: [{metadata: {name: a}}, {kind: b}], status: {n: 1}}}
- {method: POST, path: /customize, body: {rules: [{resource: pods}]}}";
    let faults = serve(routes).unwrap().faults();
    let in_order = [
        "without status",
        "children[0] = null",
        "rules[0] = null",
        "status = null",
        "/customize with 503",
        "without children[0].metadata.name",
        "without children[1].kind",
        "children[0].metadata.name = \"\"",
    ];
    assert!(in_order.map(|it| position(&faults, it)).is_sorted());
    assert!(position(&faults, "rules[0] = null") < 10);
    // So a search tries it in its first round.
    let null_item = &faults[position(&faults, "children[0] = null")];
    let first = faults.iter().find(|it| it.kind() == null_item.kind()).unwrap();
    assert_eq!(first.to_string(), null_item.to_string());
}

#[test]
fn a_response_too_large_to_sweep_still_gets_a_null_item() {
    let body = json!({ "results": vec![json!({ "id": 1 }); 1000] });
    assert!(position(&serve(&body.to_string()).unwrap().faults(), "results[0] = null") < 5);
}
