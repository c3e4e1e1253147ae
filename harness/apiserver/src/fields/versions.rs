//! What server-side apply asks of a conversion webhook when managers use several versions.
//!
//! The server takes the applier's earlier fields out of the object, and converts what is left. That
//! may lack `spec` or any other required field. The model makes the same request, so that a webhook
//! that cannot cope fails the apply as it would in a cluster.

use serde_json::Value;

use super::compare::{claimed, with_structs};
use super::entry::Entry;
use super::{Manager, merge};
use crate::layout::Layout;
use crate::rest::Request;
use crate::webhooks::Outcome;
use crate::{ApiServer, Object};
use crashloop_manifest::json::Json;

impl ApiServer {
    pub(crate) fn convert_pruned(
        &self,
        request: &Request,
        live: &Object,
        configuration: &Value,
    ) -> Outcome<()> {
        let Request { resource, attempt, .. } = request;
        if resource.converter.is_none() {
            return Ok(());
        }
        let entries = Entry::decode_all(&live["metadata"]["managedFields"]).unwrap_or_default();
        let manager = Manager::of(request);
        let applied = manager.ownable(claimed(Layout::of(&resource.kind), configuration));
        let applier = Entry { is_apply: true, ..manager.entry };
        let Some(last) = entries.iter().find(|entry| entry.is_same_manager(&applier)) else {
            return Ok(());
        };
        // Nothing is pruned if the applier names the same fields in the same version as before.
        if last.fields == applied && last.api_version == resource.api_version {
            return Ok(());
        }
        let in_version = |api_version: &str| {
            let (_, version) = api_version.split_once('/')?;
            self.catalog.find(&resource.name, version)
        };
        let Some(home) = in_version(&last.api_version) else { return Ok(()) };
        let mut pruned = home.present(live, attempt)?.to_value();
        let layout = Layout::of(&home.kind);
        merge::remove(layout, &mut pruned, &with_structs(layout, last.fields.clone()));
        // The applier may own a label, but never the name and uid that the webhook must keep.
        pruned.copy_field("metadata", live);
        let pruned = Object::new(live.key().clone(), pruned);
        let others = entries.iter().filter_map(|entry| in_version(&entry.api_version));
        for version in others.chain([resource]) {
            version.present(&pruned, attempt)?;
        }
        Ok(())
    }
}
