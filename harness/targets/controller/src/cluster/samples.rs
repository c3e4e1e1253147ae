//! Whether the API server would accept the samples.

use crashloop_apiserver::ControlPlane;
use crashloop_apiserver::review::Webhook;
use crashloop_manifest::{Kind, Stage};
use crashloop_reconcile::{ObjectName, Step};

use crate::{Error, Manifests};

/// Refuses the first sample that is invalid: by the `real` server if there is one, or else by the model.
pub(crate) fn validate_samples(
    manifests: &Manifests,
    real: Option<&ControlPlane>,
) -> Result<(), Error> {
    let kinds = [manifests.kinds()?, Kind::builtins()].concat();
    let configurations = manifests.webhooks.iter();
    let webhooks: Vec<Webhook> =
        configurations.flat_map(|it| Webhook::all_in(&it.object).unwrap_or_default()).collect();
    for (step, manifest) in manifests.plan()?.clean().steps.iter().zip(&manifests.samples) {
        let Step::Apply { object, .. } = step else { continue };
        let name = ObjectName::of(&object.sample);
        let Some(kind) = kinds.iter().find(|it| it.is(&name.api_version, &name.kind)) else {
            continue;
        };
        // Mutating webhooks run before validation, so only the clean run can tell.
        let mut versions = kinds.iter().filter(|it| it.group == kind.group && it.kind == kind.kind);
        if versions.any(|version| webhooks.iter().any(|webhook| webhook.may_complete(version))) {
            continue;
        }
        let verdict = match real {
            Some(server) => server.validate(kind, &object.sample),
            None => {
                kind.admit(object.value(), Stage::Created).map(drop).map_err(|it| it.to_string())
            }
        };
        if let Err(why) = verdict {
            return Err(
                manifest.refused(format!("the API server would refuse the sample {name}: {why}"))
            );
        }
    }
    Ok(())
}
