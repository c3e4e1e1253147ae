//! Copying an installation to a real API server.

use std::time::{Duration, Instant};

use crashloop_manifest::json::Json;
use crashloop_manifest::names::is_subdomain;
use serde_json::Value;

use super::whole_cluster::create;
use super::{ControlPlane, Remote};
use crate::bootstrap::{delete_default, objects};
use crate::identity::with_owners;
use crate::install::Installed;
use crate::{ApiServer, Call};

const ESTABLISH_WAIT_MAX: Duration = Duration::from_secs(60);
const ESTABLISH_POLL: Duration = Duration::from_millis(20);

impl Installed {
    /// Sends the object to `server`. A CRD is waited for until it is served, and a Namespace gets
    /// its default objects.
    pub fn load(&self, server: &ControlPlane) -> Result<(), String> {
        let client = &mut server.client();
        let Self { object, collection, .. } = self;
        let object = &with_owners(object, |stub| get_builtin(client, stub));
        if self.is_update {
            let path = format!("{collection}/{}", object["metadata"]["name"].text());
            send(client, &Call::new("PUT", &path, object))?;
        } else {
            // A whole cluster has default objects that the model did not have yet.
            if let Some(delete) = delete_default(collection, object) {
                let _ = client.send(&delete);
            }
            send(client, &Call::new("POST", collection, object))?;
        }
        if object["kind"] == "Namespace" && !self.is_update {
            let ca_pem = server.access().ca_pem.unwrap_or_default();
            for default in objects::of_namespace(object["metadata"]["name"].text(), &ca_pem) {
                send(client, &create(&default))?;
            }
        }
        if object["kind"] == "CustomResourceDefinition" {
            wait_until_served(client, &object["spec"])?;
        }
        Ok(())
    }
}

/// The stored object that `stub` names, if it is of a built-in kind.
fn get_builtin(client: &mut Remote, stub: &Value) -> Option<Value> {
    let collection = ApiServer::new().path_of(stub).ok()?;
    let name = stub["metadata"]["name"].as_str().filter(|name| is_subdomain(name))?;
    send(client, &Call::new("GET", &format!("{collection}/{name}"), &Value::Null)).ok()
}

fn wait_until_served(client: &mut Remote, spec: &Value) -> Result<(), String> {
    let began = Instant::now();
    let lists_it = |list: Value| {
        list["resources"].items().iter().any(|it| it["name"] == spec["names"]["plural"])
    };
    for version in spec["versions"].items().iter().filter(|it| it["served"] == true) {
        let path = format!("/apis/{}/{}", spec["group"].text(), version["name"].text());
        while !send(client, &Call::new("GET", &path, &Value::Null)).is_ok_and(lists_it) {
            if began.elapsed() > ESTABLISH_WAIT_MAX {
                return Err("it was never established".to_owned());
            }
            std::thread::sleep(ESTABLISH_POLL);
        }
    }
    Ok(())
}

/// The body of the response, or the server's error message.
fn send(client: &mut Remote, call: &Call) -> Result<Value, String> {
    let response = client.send(call).map_err(|error| error.to_string())?;
    let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    if response.status().is_success() {
        return Ok(body);
    }
    Err(body["message"].as_str().map_or(response.status().to_string(), String::from))
}
