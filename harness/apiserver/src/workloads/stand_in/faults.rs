//! The faults that are active, and whom they strike.

use std::collections::{BTreeMap, BTreeSet};

use crashloop_manifest::TOKEN_VOLUME_PREFIX;
use crashloop_manifest::json::{Json, each_string};
use serde_json::json;

use crate::workloads::fault::{Reach, WorkloadFault};
use crate::workloads::read::{REVISION_HASH, TEMPLATE_HASH, labels};
use crate::workloads::resources::CLAIMS;
use crate::{Object, names};

#[derive(Debug, Clone, Default)]
pub(crate) struct Faults {
    /// Each with the templates that it spares.
    active: BTreeMap<WorkloadFault, BTreeSet<u64>>,
    pub struck: BTreeSet<WorkloadFault>,
}

impl Faults {
    /// `existing` are the Pods and claims of the cluster.
    pub fn inject<'a>(
        &mut self,
        fault: WorkloadFault,
        reach: Reach,
        existing: impl Iterator<Item = &'a Object>,
    ) {
        let spared = existing.filter(|_| reach == Reach::NewTemplates).map(template_of);
        self.active.insert(fault, spared.collect());
    }

    pub fn heal(&mut self, fault: WorkloadFault) {
        self.active.remove(&fault);
    }

    pub fn reaches(&self, fault: WorkloadFault, object: &Object) -> bool {
        let spared = self.active.get(&fault);
        spared.is_some_and(|it| it.is_empty() || !it.contains(&template_of(object)))
    }
}

/// A digest that is the same for the Pods, or the claims, of one template. Labels and annotations
/// count only through a controller's own hash, since operators change them on running Pods.
fn template_of(object: &Object) -> u64 {
    let spec = &object["spec"];
    if object.key().resource == CLAIMS {
        let asked = json!([spec["storageClassName"], spec["accessModes"], spec["resources"]]);
        return names::digest(&[&asked.to_string()]);
    }
    let hash = [TEMPLATE_HASH, REVISION_HASH].iter().find_map(|it| labels(object)[it].as_str());
    if let Some(hash) = hash {
        return names::digest(&[hash]);
    }
    let mut spec = spec.clone();
    for field in ["nodeName", "hostname", "schedulingGates"] {
        spec.remove(field);
    }
    for volume in spec.items_mut("volumes") {
        volume.remove("persistentVolumeClaim");
    }
    let name = &object.key().name;
    each_string(&mut spec, &mut |text| {
        if text.starts_with(TOKEN_VOLUME_PREFIX) || text == name {
            text.clear();
        }
    });
    names::digest(&[&spec.to_string()])
}
