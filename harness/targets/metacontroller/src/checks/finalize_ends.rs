//! `finalize-ends`

use crate::fact::{Fact, Finalizing, SyncResult};
use crashloop_core::{CheckInfo, Rule, Violation};

pub(crate) static FINALIZE_ENDS: Rule<Fact> = Rule {
    info: CheckInfo { name: "finalize-ends", meaning: "a finalize hook lets its parent go" },
    is_exercised_by: |fact| matches!(fact, Fact::Finalized),
    violations: |fact| {
        let Fact::Unfinalized { site, state } = fact else { return Vec::new() };
        let Ok(cause) = stuck_cause(state) else { return Vec::new() };
        let summary = format!("{site} never says finalized: {cause}");
        vec![Violation::new(format!("{site}: {cause}"), summary).tentative()]
    },
};

/// What keeps the finalizer there, which is part of the signature; or else why the hook cannot be
/// blamed.
pub(crate) fn stuck_cause(state: &Finalizing) -> Result<&'static str, &'static str> {
    if state.has_written_custom_child {
        Err("it may wait for the status of a custom resource")
    } else if state.may_be_protected {
        Err("the case may have asked it to keep the parent")
    } else if state.last_sync == SyncResult::Declined && state.has_plain_input {
        Ok("it declines every call")
    } else if state.last_sync != SyncResult::Applied {
        Err("its response is declined or refused")
    } else if state.has_children {
        Ok("it keeps its children, though all are ready or complete")
    } else if state.asks_for_resync {
        Ok("no child is left; if it waits for something else, raise --settle")
    } else {
        Ok("no child is left, and it asks for no resync")
    }
}
