//! When a controller has done so much that waiting any longer is of no use.

use crate::state::State;

/// These limits grow with the workload. Reaching the first only triggers the next step early.
const STEP_CALLS_MAX: usize = 300;
const CHANGES_MAX: usize = 500;
const CREATIONS_MAX: usize = 500;

/// Whether waiting any longer is of no use.
pub(super) fn is_overrun(state: &State) -> bool {
    let traffic = &state.traffic;
    traffic.is_hot
        || state.is_healed && traffic.is_restless
        || !state.is_healed && traffic.calls > traffic.allowance(STEP_CALLS_MAX)
        || traffic.changes > traffic.allowance(CHANGES_MAX)
        || traffic.creations > traffic.allowance(CREATIONS_MAX)
}
