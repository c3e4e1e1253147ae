//! Recognises Kubernetes' own types in a CRD, where only their field names are left.

use std::sync::LazyLock;

use super::schemas::of_struct;
use crate::schema::Schema;

/// The types that CRDs often embed, and that an operator mostly hands on as they are.
const OFTEN_EMBEDDED: [&str; 24] = [
    "apps/v1.DeploymentSpec",
    "apps/v1.StatefulSetSpec",
    "batch/v1.JobSpec",
    "core/v1.Affinity",
    "core/v1.Container",
    "core/v1.ContainerPort",
    "core/v1.EnvFromSource",
    "core/v1.EnvVar",
    "core/v1.Lifecycle",
    "core/v1.PersistentVolumeClaimSpec",
    "core/v1.PersistentVolumeClaimStatus",
    "core/v1.PodDNSConfig",
    "core/v1.PodSecurityContext",
    "core/v1.PodSpec",
    "core/v1.Probe",
    "core/v1.ResourceRequirements",
    "core/v1.SecurityContext",
    "core/v1.ServiceSpec",
    "core/v1.Toleration",
    "core/v1.TopologySpreadConstraint",
    "core/v1.Volume",
    "core/v1.VolumeMount",
    "meta/v1.Condition",
    "meta/v1.LabelSelector",
];

/// Whether `schema` has the fields of such a type, give or take those of another version.
pub(crate) fn is_often_embedded(schema: &Schema) -> bool {
    static TYPES: LazyLock<[Schema; OFTEN_EMBEDDED.len()]> =
        LazyLock::new(|| OFTEN_EMBEDDED.map(of_struct));
    let fields = &schema.properties;
    fields.len() > 1
        && TYPES.iter().map(|it| &it.properties).any(|known| {
            let shared = fields.keys().filter(|name| known.contains_key(*name)).count();
            shared >= known.len().min(3)
                && shared * 2 >= known.len()
                && shared * 5 >= fields.len() * 4
        })
}
