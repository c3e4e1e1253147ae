//! The user's manifests, with what the program has registered by itself.

use super::{Manifests, ManifestsError};
use crate::registry::{REGISTERED, is_given};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Bundle, Document};
use serde_json::Value;

impl Manifests {
    /// These with the configurations and the new CRDs among `written`. `None` if there are none.
    pub(crate) fn with_registered(
        &self,
        written: Vec<Value>,
        is_real: bool,
    ) -> Result<Option<Self>, ManifestsError> {
        let Bundle { crds, webhooks, install, samples, .. } = &self.bundle;
        let mut added = Vec::new();
        for mut value in written {
            let name = value["metadata"]["name"].text().to_owned();
            let is_namesake = |it: &&Document| it.name() == Some(&name);
            if value.has("spec") {
                if crds.iter().any(|it| is_namesake(&it)) {
                    continue;
                }
                // The items of a real server's list do not say what they are.
                value.set("apiVersion", "apiextensions.k8s.io/v1");
                value.set("kind", "CustomResourceDefinition");
            } else {
                let mut given = webhooks.iter().filter(is_namesake);
                if let Some(given) = given.rfind(|it| it.value["kind"] == value["kind"]) {
                    restore_rules(&mut value, &given.value);
                }
                // A program keeps a webhook without rules while it has nothing to ask for.
                let mut hooks = value["webhooks"].items().to_vec();
                hooks.retain(|hook| !hook["rules"].is_zero());
                if hooks.is_empty() {
                    continue;
                }
                value.set_items("webhooks", hooks);
            }
            added.push(Document { value, file: REGISTERED.to_owned(), line: added.len() + 1 });
        }
        if added.is_empty() {
            return Ok(None);
        }
        let names = added.iter().map(|it| {
            format!("{} {}", it.kind().unwrap_or_default(), it.name().unwrap_or_default())
        });
        let note = format!("the program registers {}", names.collect::<Vec<_>>().join(", "));
        let mut bundle = Bundle::sort([crds.clone(), webhooks.clone(), added].concat())?;
        (bundle.install, bundle.samples) = (install.clone(), samples.clone());
        bundle.notes = vec![note];
        Self::for_cluster(bundle, is_real).map(Some)
    }

    /// Whether some of them came from the program.
    pub(crate) fn has_registered(&self) -> bool {
        !self.bundle.webhooks.iter().chain(&self.bundle.crds).all(is_given)
    }
}

/// The cluster holds the user's configurations without their rules, so an edited one lacks them too.
fn restore_rules(written: &mut Value, given: &Value) {
    for hook in written.items_mut("webhooks").iter_mut().filter(|it| it["rules"].is_zero()) {
        if let Some(given) = given["webhooks"].items().iter().find(|it| it["name"] == hook["name"])
        {
            hook.copy_field("rules", given);
        }
    }
}
