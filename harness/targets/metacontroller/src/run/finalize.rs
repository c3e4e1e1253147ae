//! Giving a finalize hook everything that it could be waiting for, before it is called stuck.

use super::context::{Context, Halt};
use super::sync::Sync;
use crate::checks::{FINALIZE_ENDS, stuck_cause};
use crate::fact::{Fact, Finalizing};
use crate::input::Role;
use crate::object::{has_finalizer, identity_of};
use crate::write::{Verb, Write};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

pub(super) const DAY: Duration = Duration::from_secs(24 * 3600);
pub(super) const RESYNCS_MIN: u32 = 5;
pub(super) const RESYNC_INTERVAL: Duration = Duration::from_millis(200);

/// What has been tried since the last step.
#[derive(Debug, Default)]
pub(super) struct FinalizeWait {
    /// The identities of the children that were created or changed.
    written: BTreeSet<String>,
    resyncs: u32,
    polling_since: Option<Instant>,
}

impl FinalizeWait {
    pub fn observe(&mut self, writes: &[Write]) {
        let changes = writes.iter().filter(|it| matches!(it.verb, Verb::Create | Verb::Update));
        self.written.extend(changes.map(|write| write.identity.clone()));
    }

    /// Whether only the clock is still being waited for.
    pub fn is_polling(&self) -> bool {
        self.polling_since.is_some()
    }

    /// For when all is quiet. If the finalizer is still there, changes something that the hook may
    /// be waiting for, and returns true so that it gets another sync.
    pub fn resync(&mut self, context: &mut Context, sync: &Sync) -> Result<bool, Halt> {
        let declaration = context.cluster.declaration;
        let parent = context.cluster.parent();
        let is_held = parent.is_some_and(|(_, it)| has_finalizer(&it, &declaration.finalizer()));
        if !is_held || sync.role != Role::Finalize {
            return Ok(false);
        }
        context.client.supervisor.upstreams().inject(None);
        if context.cluster.heal_faults() || context.recorder.news(context.cluster.heal()) {
            return Ok(true);
        }
        self.resyncs += 1;
        if self.resyncs == 1 {
            context.cluster.age(DAY);
            context.recorder.note("cluster", "a day passes");
        } else if self.resyncs == RESYNCS_MIN {
            let related = &context.summary.related;
            context.recorder.news(context.cluster.remove_others(|it| related.contains(it)));
        }
        let asks_for_resync = sync.asks_for_resync || declaration.is_periodic();
        if self.resyncs <= RESYNCS_MIN
            || asks_for_resync && sync.result.is_accepted() && self.poll(context)
        {
            return Ok(true);
        }

        let mut children = context.cluster.owned().into_iter();
        let state = Finalizing {
            last_sync: sync.result,
            has_children: !context.cluster.observed().is_empty(),
            has_written_custom_child: children
                .any(|(kind, it)| !kind.is_builtin() && self.written.contains(&identity_of(it))),
            asks_for_resync,
            has_plain_input: context.changes.is_plain(),
            may_be_protected: context.changes.has_program_key || context.changes.asks_to_keep,
        };
        if let Err(reason) = stuck_cause(&state) {
            context.recorder.history.tag(format!("finalize is not judged: {reason}"));
        }
        let site = context.site(Role::Finalize);
        context.recorder.fact("cluster", Fact::Unfinalized { site, state });
        context.end_unless_skipped(FINALIZE_ENDS.info.name)?;
        Ok(false)
    }

    /// Sleeps until the next resync and returns true, unless the hook has had its time.
    fn poll(&mut self, context: &Context) -> bool {
        let check = FINALIZE_ENDS.info.name;
        if !context.recorder.history.has_check(check)
            || context.waits.is_confirmed(check, &context.site(Role::Finalize))
        {
            return false;
        }
        let clock = &context.client.clock;
        let waited = clock.since(*self.polling_since.get_or_insert(clock.now()));
        if waited >= context.waits.finalize {
            tracing::info!("waited {waited:.1?} for the finalize hook, which is not done");
            return false;
        }
        clock.sleep(RESYNC_INTERVAL);
        true
    }
}
