//! `serviceaccounts/token`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use crashloop_manifest::json::Json;
use http::Response;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Request;
use crate::object::{encode, timestamp};
use crate::status::{Cause, json_response};
use crate::webhooks::Outcome;
use crate::{ApiServer, Key, Object, Status, names};

/// Also the audience of a token for the API server itself.
pub(super) const ISSUER: &str = "https://kubernetes.default.svc.cluster.local";
const HEADER: &str = r#"{"alg":"RS256","kid":"crashloop"}"#;
const LIFE_SECONDS_DEFAULT: i64 = 3600;
const LIFE_SECONDS_MIN: i64 = 600;
const LIFE_SECONDS_MAX: i64 = 1 << 32;

impl ApiServer {
    pub(super) fn serve_token(&mut self, request: &mut Request) -> Outcome<Response<Bytes>> {
        let mut asked = self.admit_posted(request, "authentication.k8s.io/v1", "TokenRequest")?;
        let key = request.key();
        let account = self.get(&key).ok_or_else(|| Status::not_found(&key))?;
        let invalid = |field: &str, value: &Value, why: &str| {
            let causes = [Cause::invalid(field, value, why)];
            Err(Status::invalid("TokenRequest.authentication.k8s.io", "", &causes).into())
        };
        let metadata = asked.slot("metadata");
        if !["", &key.name].contains(&metadata["name"].text()) {
            let why = "must match the service account name if specified";
            return invalid("metadata.name", &metadata["name"], why);
        }
        metadata.set("name", key.name.as_str());
        metadata.set("creationTimestamp", timestamp(self.time));
        let spec = asked.slot("spec");
        let life = spec.default_to("expirationSeconds", LIFE_SECONDS_DEFAULT).as_i64().unwrap_or(0);
        if !(LIFE_SECONDS_MIN..=LIFE_SECONDS_MAX).contains(&life) {
            let bound = if life < LIFE_SECONDS_MIN {
                "less than 10 minutes"
            } else {
                "larger than 2^32 seconds"
            };
            let why = format!("may not specify a duration {bound}");
            return invalid("spec.expirationSeconds", &life.into(), &why);
        }
        if spec["audiences"].items().is_empty() {
            spec.set("audiences", json!([ISSUER]));
        }
        let mut own = json!({"namespace": key.namespace, "serviceaccount": identity(account)});
        if spec["boundObjectRef"].is_object() {
            self.bind_token(&spec["boundObjectRef"], &key, &mut own)?;
        }
        let claims = json!({
            "iss": ISSUER, "aud": spec["audiences"], "kubernetes.io": own,
            "sub": format!("system:serviceaccount:{}:{}", key.namespace, key.name),
            "iat": self.time, "nbf": self.time, "exp": self.time + life,
            "jti": names::uid(request.attempt.serial),
        });
        let expiry = timestamp(self.time + life);
        asked.set("status", json!({"token": sealed(&claims), "expirationTimestamp": expiry}));
        Ok(json_response(201, encode(&asked)))
    }

    /// Adds to `claims` the object with which the token is to end.
    fn bind_token(
        &self,
        reference: &Value,
        account: &Key,
        claims: &mut Value,
    ) -> Result<(), Status> {
        let (kind, name) = (reference["kind"].text(), reference["name"].text());
        let claim = kind.to_lowercase();
        if !matches!(kind, "Pod" | "Secret" | "Node")
            || reference["apiVersion"].text().contains('/')
        {
            return Err(Status::bad_request(format!("cannot bind token to object of type {kind}")));
        }
        let key = bound_key(&claim, &account.namespace, name);
        let object = self.get(&key).ok_or_else(|| Status::not_found(&key))?;
        if kind == "Pod" && object["spec"]["serviceAccountName"] != account.name {
            return Err(Status::bad_request(format!(
                "cannot bind token for serviceaccount {:?} to pod running with different \
                 serviceaccount name.",
                account.name
            )));
        }
        let uid = reference["uid"].text();
        if !uid.is_empty() && uid != object.uid() {
            let why = format!(
                "the UID in the bound object reference ({uid}) does not match the UID in record"
            );
            return Err(Status::conflict_because(&Key::new(kind, "", name), &why));
        }
        claims.set(&claim, identity(object));
        if let Some(node) = object["spec"]["nodeName"].as_str() {
            let stored = self.get(&Key::new("nodes", "", node));
            claims.set("node", stored.map_or_else(|| json!({"name": node}), identity));
        }
        Ok(())
    }
}

/// The key of the object that a `claim` such as `pod` names.
pub(super) fn bound_key(claim: &str, namespace: &str, name: &str) -> Key {
    Key::new(&format!("{claim}s"), if claim == "node" { "" } else { namespace }, name)
}

fn identity(object: &Object) -> Value {
    json!({"name": object.key().name, "uid": object.uid()})
}

/// A digest stands where the signature would. It shows that the token is unchanged, and protects nothing.
fn sealed(claims: &Value) -> String {
    let signed =
        [HEADER.as_bytes(), &encode(claims)].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it)).join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&signed)))
}

/// The claims of a token that the model has issued.
pub(super) fn claims_of(token: &str) -> Option<Value> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice(&claims).ok().filter(|claims| sealed(claims) == token)
}
