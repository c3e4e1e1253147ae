//! The mocks of `--upstream`.

use crashloop_net::{Client, SendError};
use crashloop_process::{Twist, UpstreamError, Upstreams};
use serde_json::json;
use std::time::Duration;

const ROUTES: &str = "\
- {method: GET, path: /v2/catalog, body: {plans: [small]}}
- {method: PUT, path: '/v2/instances/{id}', status: 201, body: {}}";

fn serve(text: &str) -> Result<Upstreams, UpstreamError> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("broker.yaml");
    std::fs::write(&file, text).unwrap();
    Upstreams::serve(&[("broker".to_owned(), file)])
}

fn client(mocks: &Upstreams) -> Client {
    let port = mocks.urls()[0].1.rsplit(':').next().unwrap().parse().unwrap();
    Client::new(port).timeout(Duration::from_secs(60))
}

fn twist(mocks: &Upstreams, words: &str) -> Twist {
    let twist = mocks.twists().into_iter().find(|it| it.to_string().contains(words)).expect(words);
    mocks.twist(Some(&twist));
    twist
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
    let absent = twist(&mocks, "catalog without plans");
    assert_eq!(get().unwrap().body(), "{}");
    assert!(mocks.take_calls().iter().all(|call| call.twisted && absent.meets(call)));
    assert!(twist(&mocks, "catalog with 503").is_transient() && !absent.is_transient());
    assert_eq!(get().unwrap().status(), 503);
    twist(&mocks, "hangs up on GET");
    assert!(matches!(get(), Err(SendError::Closed)));
    twist(&mocks, "does not answer GET");
    let hasty = client(&mocks).timeout(Duration::from_millis(100)).get("/v2/catalog");
    assert!(matches!(hasty, Err(SendError::TimedOut(_))));
    twist(&mocks, "{id} with 500");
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
