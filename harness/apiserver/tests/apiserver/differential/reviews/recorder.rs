//! One webhook server that both API servers call. It records each request, and answers as the
//! object's annotation `script` says.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use crashloop_apiserver::review::http_request;
use crashloop_apiserver::{Call, Cluster, Loopback, WebhookCall};
use crashloop_program::net::{Certificates, Client};
use flate2::write::GzEncoder;
use futures::FutureExt;
use http::{Request, Response};
use serde_json::{Value, json};

use crate::differential::twins::Twins;
use crate::support::{Server, eventually, items, merged, text, unique_name, yaml};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1";

type Log = Arc<Mutex<Vec<Value>>>;

fn respond(log: &Log, request: &Request<Bytes>) -> Response<Bytes> {
    let review: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    // The length follows from the made-up values.
    let headers = request.headers().iter().filter(|(name, _)| *name != "content-length");
    let headers: BTreeMap<_, _> =
        headers.map(|(name, it)| (name.as_str(), it.to_str().unwrap())).collect();
    let url = request.uri().path_and_query().unwrap().as_str();
    let method = request.method().as_str();
    log.lock()
        .unwrap()
        .push(json!({"method": method, "url": url, "headers": headers, "review": review}));

    let asked = &review["request"];
    let object = items(&asked["objects"]).first().unwrap_or(&asked["object"]);
    let script = text(&object["metadata"]["annotations"]["script"]);
    let script: Value = serde_json::from_str(script).unwrap_or_default();
    let mut response = json!({"uid": asked["uid"], "allowed": true});
    let mut head = Response::builder().header("content-type", "application/json");
    match request.uri().path() {
        "/convert" => {
            let change = merged(
                &json!({"apiVersion": asked["desiredAPIVersion"]}),
                script.get("converted").unwrap_or(&json!({})),
            );
            let converted = items(&asked["objects"]).iter().map(|object| merged(object, &change));
            response["convertedObjects"] = converted.collect();
            response["result"] = json!({"status": "Success"});
        }
        "/mutating" if script["redirect"].is_number() => {
            let code = script["redirect"].as_u64().unwrap() as u16;
            return head.status(code).header("location", "moved/").body(Bytes::new()).unwrap();
        }
        "/mutating" if script["patch"].is_array() => {
            response["patchType"] = "JSONPatch".into();
            response["patch"] = BASE64_STANDARD.encode(script["patch"].to_string()).into();
        }
        _ => {}
    }
    let reply =
        json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response});
    let mut body =
        merged(&reply, script.get("review").unwrap_or(&json!({}))).to_string().into_bytes();
    if script["gzip"] == true {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&body).unwrap();
        body = encoder.finish().unwrap();
        head = head.header("content-encoding", "gzip");
    }
    head.body(body.into()).unwrap()
}

/// The model, calling webhooks over HTTPS as `crashloop controller` does.
fn serve_model(port: u16, tls: Certificates) -> Loopback {
    let Server::Model(model) = Server::model() else { unreachable!() };
    let cluster = Cluster::new(*model).with_webhooks(move |call: WebhookCall| {
        let client = Client::new(port).tls(&tls).follow_redirects();
        let post = move || {
            let review = Bytes::from(call.review.to_string());
            let mut client = client;
            let response = client.send(http_request(&call.path, call.timeout, review).unwrap());
            Ok(response.unwrap().into_body())
        };
        tokio::task::spawn_blocking(post).map(Result::unwrap).boxed()
    });
    Loopback::serve(cluster).unwrap()
}

/// What one request came to, on which both servers agree.
#[derive(Debug)]
pub struct Sent {
    pub code: u16,
    pub admissions: Vec<Value>,
    /// The model's, and the real server's. They differ in how often they convert.
    pub conversions: [Vec<Value>; 2],
}

/// Both servers, each with a mutating and a validating webhook for the objects of this test, and
/// with the CRD of Things.
pub struct Stage {
    pub namespace: String,
    pub group: String,
    servers: [Server; 2],
    log: Log,
    twins: Twins,
    _listeners: (crashloop_program::net::Server, Loopback),
}

impl Stage {
    /// `settings` are laid over each webhook's configuration.
    pub fn new(settings: &Value) -> Self {
        let (log, tls) = (Log::default(), Certificates::generate(&[]).unwrap());
        let kept = log.clone();
        let webhooks =
            crashloop_program::net::Server::handle(Some(&tls), move |it| Ok(respond(&kept, &it)))
                .unwrap();
        let model = serve_model(webhooks.port(), tls.clone());
        let client = |path: &str| json!({"url": format!("{}/{path}", webhooks.url()), "caBundle": BASE64_STANDARD.encode(tls.ca_pem())});
        let namespace = unique_name();
        let group = format!("{namespace}.example");
        let mut servers = [Server::Remote(model.client().into()), Server::real()];
        for server in &mut servers {
            server.create_namespace(&namespace);
            server.define(&things(&group, client("convert")));
            for kind in ["mutating", "validating"] {
                let webhook = json!({
                    "name": format!("{kind}.{group}"), "clientConfig": client(kind),
                    "sideEffects": "None", "admissionReviewVersions": ["v1"],
                    "objectSelector": {"matchLabels": {"test": namespace}},
                    "rules": [{"apiGroups": ["*"], "apiVersions": ["v1"], "resources": ["*/*"], "operations": ["*"]}],
                });
                let configuration =
                    json!({"metadata": {"name": group}, "webhooks": [merged(&webhook, settings)]});
                server
                    .call(
                        "POST",
                        &format!("{CONFIGURATIONS}/{kind}webhookconfigurations"),
                        &configuration,
                    )
                    .ok();
            }
        }
        let (twins, _listeners) = (Twins::default(), (webhooks, model));
        let mut stage = Self { namespace, group, servers, log, twins, _listeners };
        let (collection, _, probe) = stage.object("{apiVersion: v1, kind: ConfigMap}", "probe");
        eventually("both configurations", || {
            stage.servers[1].call("POST", &format!("{collection}?dryRun=All"), &probe).ok();
            stage.take_log().len() == 2
        });
        stage
    }

    /// The object in `source` with a name and this test's label, after its collection and its path.
    pub fn object(&self, source: &str, name: &str) -> (String, String, Value) {
        let metadata = json!({"metadata": {"name": name, "labels": {"test": self.namespace}}});
        let object = merged(&yaml(source), &metadata);
        let (version, plural) =
            (text(&object["apiVersion"]), text(&object["kind"]).to_lowercase() + "s");
        let root = if version == "v1" { "api" } else { "apis" };
        let collection = match plural.as_str() {
            "namespaces" => "/api/v1/namespaces".to_owned(),
            _ => format!("/{root}/{version}/namespaces/{}/{plural}", self.namespace),
        };
        (collection.clone(), format!("{collection}/{name}"), object)
    }

    pub fn create_scripted(&mut self, source: &str, script: &Value) -> Sent {
        let (collection, _, mut object) = self.object(source, &unique_name());
        object["metadata"]["annotations"] = json!({"script": script.to_string()});
        self.send("POST", &collection, "", &object)
    }

    /// Sends one request to each server, and compares the codes and all that the webhooks got.
    #[track_caller]
    pub fn send(&mut self, method: &str, path: &str, media: &str, body: &Value) -> Sent {
        let mut call = Call::new(method, path, body);
        if !media.is_empty() {
            call = call.with_header("content-type", media);
        }
        let [ours, theirs] = [0, 1].map(|index| {
            let answer = self.servers[index].send(&call);
            let is_conversion = |request: &Value| text(&request["url"]).starts_with("/convert");
            let (conversions, admissions): (Vec<_>, Vec<_>) =
                self.take_log().into_iter().partition(is_conversion);
            (answer, admissions, conversions)
        });
        assert_eq!(ours.0.code, theirs.0.code, "{call} {body}\n{:?}\n{:?}", ours.0, theirs.0);
        if let Err(place) = self.twins.compare(&json!(ours.1), &json!(theirs.1)) {
            panic!("{call} {body}: the requests{place}");
        }
        Sent { code: ours.0.code, admissions: ours.1, conversions: [ours.2, theirs.2] }
    }

    /// Each request has a uid of its own, which says nothing about the object.
    fn take_log(&self) -> Vec<Value> {
        let mut requests = std::mem::take(&mut *self.log.lock().unwrap());
        for uid in requests.iter_mut().filter_map(|it| it.pointer_mut("/review/request/uid")) {
            *uid = text(uid).len().into();
        }
        requests
    }
}

impl Drop for Stage {
    /// The real server is shared, and must not go on calling a webhook that has gone.
    fn drop(&mut self) {
        let real = &mut self.servers[1];
        for kind in ["mutating", "validating"] {
            real.delete(&format!("{CONFIGURATIONS}/{kind}webhookconfigurations/{}", self.group));
        }
    }
}

fn things(group: &str, client: Value) -> Value {
    let schema = yaml(
        "
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec: {type: object, required: [size], properties: {size: {type: integer}}}
            status: {type: object}",
    );
    let version = |name: &str| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema, "subresources": {"status": {}}});
    json!({"metadata": {"name": format!("things.{group}")}, "spec": {
        "group": group, "scope": "Namespaced", "names": {"kind": "Thing", "plural": "things"},
        "versions": [version("v1"), version("v2")],
        "conversion": {"strategy": "Webhook", "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]}},
    }})
}
