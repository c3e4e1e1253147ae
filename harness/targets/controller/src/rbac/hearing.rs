//! What one run is forbidden.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crashloop_apiserver::rbac::Permission;

use super::roles::Roles;

/// The terms of one run, and the calls that got 403 in it.
pub(crate) struct Hearing {
    pub(super) roles: Arc<Roles>,
    /// Whether the case has mutated samples, or copies under other names.
    pub(super) is_varied: bool,
    /// The rules that are waived for this run only, to see whether it then goes better.
    pub(super) on_trial: BTreeSet<String>,
    pub(super) refused: Mutex<Vec<Refused>>,
}

#[derive(Clone)]
pub(super) struct Refused {
    pub wanted: Permission,
    pub at: Duration,
    /// How many starts and faults came before it. After either, a program may probe again.
    pub upsets: usize,
    /// Whether it would have changed something.
    pub is_write: bool,
    pub is_repeat: bool,
}
