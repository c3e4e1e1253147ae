//! Installing the manifests, on the model first.

use crashloop_apiserver::{ApiServer, Installed, LeftOut};
use crashloop_reconcile::ObjectName;
use serde_json::{Value, json};

use crate::manifests::{Manifest, fill};
use crate::{Error, Manifests};

pub(crate) struct Installation {
    /// With everything installed.
    pub server: ApiServer,
    /// In the order in which the model accepted them, each with its place in the user's files.
    pub installed: Vec<(Installed, String)>,
    /// The objects of the controller's own installation that are not in the cluster.
    pub left_out: Vec<ObjectName>,
}

impl Installation {
    pub fn new(manifests: &Manifests, upstreams: &[(String, String)]) -> Result<Self, Error> {
        // The controller could make a real API server dial the address behind a Service.
        let (services, others): (Vec<_>, Vec<_>) =
            manifests.others.iter().partition(|it| it.object["kind"] == "Service");
        let given: Vec<&Manifest> =
            manifests.crds.iter().chain(others).chain(&manifests.webhooks).collect();
        let mut objects: Vec<Value> = given.iter().map(|it| it.object.clone()).collect();
        for object in &mut objects {
            fill(object, upstreams);
        }
        let samples: Vec<Value> = manifests.samples.iter().map(|it| it.object.clone()).collect();
        let installation = crashloop_apiserver::Installation::new(&objects, &samples);

        let mut left_out: Vec<_> = services.iter().map(|it| ObjectName::of(&it.object)).collect();
        for LeftOut { index, refusal } in installation.left_out {
            let manifest = given[index];
            match refusal {
                Some(why) if is_essential(&manifest.object) => {
                    return Err(manifest.refused(format!("the API server refuses this: {why}")));
                }
                _ => left_out.push(ObjectName::of(&manifest.object)),
            }
        }
        let with_place = |installed: Installed| {
            let place = installed.index.map(|index| given[index].place.clone());
            (installed, place.unwrap_or_default())
        };
        let installed = installation.installed.into_iter().map(with_place).collect();
        Ok(Self { server: installation.server, installed, left_out })
    }
}

/// Whether a run without this object would test something other than what the user meant.
fn is_essential(object: &Value) -> bool {
    let kind = object["kind"].as_str().unwrap_or_default();
    matches!(kind, "CustomResourceDefinition" | "Namespace")
        || kind.ends_with("WebhookConfiguration")
}

/// Advances the server's counters, and leaves no object behind. This kind triggers no webhook.
pub(super) fn pass_a_write(server: &mut ApiServer) {
    let filler = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"generateName": "filler-"},
    });
    if let Ok(filler) = server.create(&filler) {
        let _ = server.delete(filler.key());
    }
}
