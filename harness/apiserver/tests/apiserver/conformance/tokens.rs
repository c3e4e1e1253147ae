use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::*;
use crate::support::Answered;

impl Sandbox {
    fn ask_for_token(&mut self, account: &str, spec: &str) -> Answered {
        let path = self.path("v1", &format!("serviceaccounts/{account}/token"));
        self.call("POST", &path, &json!({"spec": yaml(spec)}))
    }

    fn token(&mut self, spec: &str) -> String {
        text(&self.ask_for_token("default", spec).ok()["status"]["token"]).to_owned()
    }

    fn review(&mut self, token: &str, audiences: &[&str]) -> Value {
        let review = json!({"spec": {"token": token, "audiences": audiences}});
        self.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", &review).ok()["status"]
            .take()
    }
}

fn claims_in(token: &str) -> Value {
    let [_, claims, _] = Vec::from_iter(token.split('.'))[..] else { panic!("{token} is no JWT") };
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap()).unwrap()
}

claims! {
    fn a_token_names_its_account_and_lasts_an_hour(server) {
        let (namespace, path) = (server.namespace.clone(), server.path("v1", "serviceaccounts/default"));
        let uid = server.get(&path).ok()["metadata"]["uid"].take();
        let issued = server.ask_for_token("default", "{}").ok();
        let token = text(&issued["status"]["token"]);
        let claims = claims_in(token);
        assert_eq!(claims["exp"].as_i64(), claims["iat"].as_i64().map(|it| it + 3600));
        assert_eq!((&issued["spec"]["expirationSeconds"], &issued["spec"]["audiences"]), (&json!(3600), &json!([claims["iss"]])));
        assert_eq!(claims["kubernetes.io"], json!({"namespace": namespace, "serviceaccount": {"name": "default", "uid": uid}}));
        let user = json!({
            "username": claims["sub"], "uid": uid,
            "groups": ["system:serviceaccounts", format!("system:serviceaccounts:{namespace}"), "system:authenticated"],
            "extra": {"authentication.kubernetes.io/credential-id": [format!("JTI={}", text(&claims["jti"]))]},
        });
        assert_eq!(server.review(token, &[]), json!({"authenticated": true, "user": user, "audiences": claims["aud"]}));
        assert_ne!(server.token("{}"), token);
    }

    fn a_bad_request_for_a_token_is_refused(server) {
        server.create("v1", "secrets", "metadata: {name: a}");
        server.ask_for_token("absent", "{}").refused(404, "NotFound");
        for (spec, code, reason) in [
            ("expirationSeconds: 599", 422, "Invalid"),
            ("expirationSeconds: 4294967297", 422, "Invalid"),
            ("boundObjectRef: {apiVersion: v1, kind: ConfigMap, name: a}", 400, "BadRequest"),
            ("boundObjectRef: {apiVersion: v1, kind: Pod, name: a}", 404, "NotFound"),
            ("boundObjectRef: {apiVersion: v1, kind: Secret, name: a, uid: other}", 409, "Conflict"),
        ] {
            server.ask_for_token("default", spec).refused(code, reason);
        }
    }

    fn a_review_refuses_another_audience_a_changed_token_and_one_whose_object_has_gone(server) {
        let token = server.token("audiences: [vault, other]");
        assert_eq!(server.review(&token, &["vault", "third"])["audiences"], json!(["vault"]));
        let (secret, _) = server.create("v1", "secrets", "metadata: {name: a}");
        let bound = server.token("boundObjectRef: {apiVersion: v1, kind: Secret, name: a}");
        server.delete(&secret).ok();
        let plain = server.token("{}");
        let changed = format!("{}.{}", plain.rsplit_once('.').unwrap().0, token.rsplit_once('.').unwrap().1);
        for token in [&token, &bound, &changed, "nonsense"] {
            let status = server.review(token, &[]);
            assert!(status.get("authenticated").is_none() && status["error"].is_string(), "{status}");
        }
        let empty = json!({"spec": {}});
        server.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", &empty).refused(400, "BadRequest");
    }

    fn a_token_for_a_pod_names_the_pod(server) {
        let (_, pod) = server.create("v1", "pods", "{metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}");
        let token = server.token("boundObjectRef: {apiVersion: v1, kind: Pod, name: a}");
        assert_eq!(claims_in(&token)["kubernetes.io"]["pod"], json!({"name": "a", "uid": pod["metadata"]["uid"]}));
        assert_eq!(server.review(&token, &[])["user"]["extra"]["authentication.kubernetes.io/pod-name"], json!(["a"]));
    }

    fn a_client_may_ask_who_it_is(server) {
        let review = server.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", &json!({})).ok();
        assert_eq!(review["status"]["userInfo"]["groups"], json!(["system:masters", "system:authenticated"]));
    }
}
