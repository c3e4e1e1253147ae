//! What the parts of a running case share.

use super::api::Api;
use super::behaviour::Watch;
use super::client::HookClient;
use super::cluster::Cluster;
use super::excuses::InputChanges;
use super::recorder::Recorder;
use crate::answer::Answer;
use crate::fact::Site;
use crate::input::Role;
use crashloop_apiserver::{InvariantMonitor, Object, WorkloadFault};
use crashloop_core::Trouble;
use std::collections::BTreeSet;
use std::time::Duration;

pub(super) struct Context<'a> {
    pub client: &'a mut HookClient,
    pub cluster: Cluster<'a>,
    pub recorder: Recorder<'a>,
    pub changes: InputChanges,
    pub waits: &'a Waits,
    pub summary: Summary,
    /// That of the last sync, unless it was declined, refused or a finalization.
    pub answer: Option<Answer>,
    /// `None` if there is no invariant to check.
    pub monitor: Option<InvariantMonitor>,
    pub has_upstream_fault: bool,
    /// The cluster that the case started from.
    pub template: &'a Api,
    /// How many parents have been created for comparison.
    pub references: u64,
    /// Set in a case of the search.
    pub watch: Option<Watch<'a>>,
}

impl Context<'_> {
    pub fn site(&self, role: Role) -> Site {
        Site { controller: self.cluster.declaration.name().to_owned(), role }
    }

    /// Tells guidance that variations of this case would only fail again.
    pub fn watch_failure(&mut self) {
        self.watch.iter_mut().for_each(Watch::failed);
    }

    /// Ends the case, which has just failed `check`, unless the user skips that check.
    pub fn end_unless_skipped(&self, check: &str) -> Result<(), Halt> {
        if self.recorder.history.has_check(check) { Err(Halt::Over) } else { Ok(()) }
    }
}

/// How long a case waits before it suspects the hook.
#[derive(Clone, Debug, Default)]
pub(super) struct Waits {
    /// How long a finalize hook that asks for a resync gets more of them.
    pub finalize: Duration,
    /// The checks and signatures of confirmed failures. Waiting them out again would prove nothing.
    pub confirmed: BTreeSet<(String, String)>,
}

impl Waits {
    pub fn is_confirmed(&self, check: &str, site: &Site) -> bool {
        let site = site.to_string();
        self.confirmed.iter().any(|(name, signature)| {
            name == check && signature.split(": ").next() == Some(site.as_str())
        })
    }
}

/// Why a case ends before its steps do.
pub(super) enum Halt {
    /// It has failed, or nothing more can be learnt from it.
    Over,
    Trouble(Trouble),
}

impl From<Trouble> for Halt {
    fn from(trouble: Trouble) -> Self {
        Self::Trouble(trouble)
    }
}

/// What a case leaves behind, beside its history.
#[derive(Debug, Default)]
pub(crate) struct Summary {
    pub last_request: Vec<u8>,
    pub response_bytes_max: usize,
    /// The parent's children when the case ended.
    pub children: Vec<Object>,
    /// The parent's status then.
    pub status: serde_json::Value,
    /// The faults that would have found something to strike.
    pub workload_faults: BTreeSet<WorkloadFault>,
    /// The identities of the objects that the customize hook selected.
    pub related: BTreeSet<String>,
    pub has_accepted_response: bool,
    /// The status and the body of the hook's last refusal.
    pub refusal: Option<String>,
    pub has_timed_out: bool,
    pub has_crashed: bool,
}
