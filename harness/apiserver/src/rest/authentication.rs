//! TokenReview and SelfSubjectReview.

use crashloop_manifest::json::Json;
use http::header;
use serde_json::{Value, json};

use super::token::{ISSUER, bound_key, claims_of};
use crate::object::timestamp;
use crate::rbac::User;
use crate::{ApiServer, Call, Object, Status};

/// The token in the kubeconfig of a program on loopback.
pub(crate) const CLIENT_TOKEN: &str = "crashloop";
/// A token outlives its expiry, and the start of its objects' deletion, by so long.
const LEEWAY_SECONDS: i64 = 60;

impl ApiServer {
    /// The status of a TokenReview.
    pub(super) fn review_token(&self, spec: &Value) -> Result<Value, Status> {
        let token = spec["token"].text();
        if token.is_empty() {
            return Err(Status::bad_request("token is required for TokenReview in authentication"));
        }
        Ok(match self.authenticate(token, spec["audiences"].strings()) {
            Ok((user, audiences)) => {
                json!({"authenticated": true, "user": user, "audiences": audiences})
            }
            Err(why) => json!({"user": {}, "error": why}),
        })
    }

    /// The status of a SelfSubjectReview. The server asks for no token, so without a valid one the
    /// client is an administrator.
    pub(super) fn review_self(&self, call: &Call) -> Value {
        let token = call.header(header::AUTHORIZATION).trim_start_matches("Bearer ");
        let user = self.authenticate(token, Vec::new()).map_or_else(|_| administrator(), |it| it.0);
        json!({"userInfo": user})
    }

    /// Whose token it is, and which of the `wanted` audiences it is for.
    fn authenticate(
        &self,
        token: &str,
        mut wanted: Vec<String>,
    ) -> Result<(Value, Vec<String>), String> {
        wanted.extend(wanted.is_empty().then(|| ISSUER.to_owned()));
        if token == CLIENT_TOKEN && wanted.iter().any(|it| it == ISSUER) {
            return Ok((administrator(), vec![ISSUER.to_owned()]));
        }
        let claims = claims_of(token).ok_or("invalid bearer token")?;
        let refusal = |why: &str| Err(format!("[invalid bearer token, {why}]"));
        wanted.retain(|audience| claims["aud"].has_item(audience));
        if wanted.is_empty() {
            return refusal(&format!(
                "token audiences {} is invalid for the target audiences",
                claims["aud"]
            ));
        }
        if claims["exp"].as_i64().unwrap_or(0) < self.time - LEEWAY_SECONDS {
            return refusal("service account token has expired");
        }
        let own = &claims["kubernetes.io"];
        if !self.has_bound_objects(own) {
            return refusal("service account token has been invalidated");
        }
        let mut extra = json!({});
        let mut add = |name: &str, value: Option<&str>| {
            extra.set(&format!("authentication.kubernetes.io/{name}"), value.map(|it| json!([it])));
        };
        add("credential-id", Some(&format!("JTI={}", claims["jti"].text())));
        for (claim, field) in [("pod", "name"), ("pod", "uid"), ("node", "name"), ("node", "uid")] {
            add(&format!("{claim}-{field}"), own[claim][field].as_str());
        }
        let account = &own["serviceaccount"];
        let User { name, groups, .. } =
            User::service_account(own["namespace"].text(), account["name"].text());
        Ok((
            json!({"username": name, "uid": account["uid"], "groups": groups, "extra": extra}),
            wanted,
        ))
    }

    fn has_bound_objects(&self, claims: &Value) -> bool {
        let earliest = timestamp(self.time - LEEWAY_SECONDS);
        let is_there = |claim: &str| {
            let key = bound_key(claim, claims["namespace"].text(), claims[claim]["name"].text());
            let is_live = |object: &Object| {
                let deleted = object["metadata"]["deletionTimestamp"].as_str();
                claims[claim]["uid"] == object.uid() && deleted.is_none_or(|at| *at >= *earliest)
            };
            !claims.has(claim) || self.get(&key).is_some_and(is_live)
        };
        // The node in a Pod's token is only for information.
        let holder = if claims.has("pod") { "pod" } else { "node" };
        ["serviceaccount", "secret", holder].into_iter().all(is_there)
    }
}

fn administrator() -> Value {
    json!({"username": "admin", "groups": ["system:masters", "system:authenticated"]})
}
