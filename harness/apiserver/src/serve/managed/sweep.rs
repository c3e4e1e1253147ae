//! Removing what the controller manager and the stand-in have made.

use std::collections::BTreeSet;

use serde_json::json;

use super::driver::wait_for_quiet;
use super::mirror::{Mirror, list_all, path_of, send};
use crate::workloads::read::controller_key;
use crate::workloads::resources::*;
use crate::{Key, Object, Remote};

/// Owners come before what they would make again.
pub(super) const MADE: [&str; 10] =
    [JOBS, REPLICA_SETS, REVISIONS, PODS, CLAIMS, VOLUMES, NODES, ENDPOINTS, SLICES, "events"];
const ROUNDS_MAX: usize = 8;

/// Deletes the objects of those resources that are not among the `installed`, until none comes back.
pub(super) fn sweep(client: &mut Remote, installed: &BTreeSet<Key>) -> Result<(), String> {
    // The Pods of an installed workload may have new names.
    let is_kept = |object: &Object| {
        let owner = controller_key(object).filter(|_| object.key().resource == PODS);
        installed.contains(object.key()) || owner.is_some_and(|it| installed.contains(&it))
    };
    let mut left = Mirror::new();
    for round in 0..ROUNDS_MAX {
        left = list_all(client, &MADE)?;
        left.retain(|_, object| !is_kept(object));
        if left.is_empty() && round > 0 {
            return Ok(());
        }
        for resource in MADE {
            for (key, object) in left.iter().filter(|(key, _)| key.resource == resource) {
                // The garbage collector may be first. The next round shows what is left.
                let options = json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0});
                let _ = send(client, "DELETE", &path_of(key), &options);
                if !object["metadata"]["finalizers"].is_null() {
                    let _ = send(
                        client,
                        "PATCH",
                        &path_of(key),
                        &json!({"metadata": {"finalizers": null}}),
                    );
                }
            }
        }
        wait_for_quiet(client)?;
    }
    left.keys().next().map_or(Ok(()), |key| Err(format!("{key} could not be removed")))
}
