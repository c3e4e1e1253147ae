//! Giving a hook that acts on a timer its time, before a problem is held against it.

use crate::fact::{Fact, Problem};
use crate::input::Role;
use crate::run::context::{Context, Halt};
use crate::run::finalize::{DAY, RESYNC_INTERVAL, RESYNCS_MIN};
use crate::run::settle::settle;
use crate::run::sync::Syncer;

/// What `problem` still finds after the resyncs that the hook or its declaration asks for.
pub(super) fn lasting<T>(
    context: &mut Context,
    syncer: &mut Syncer,
    check: &str,
    mut problem: impl FnMut(&Context) -> Option<T>,
) -> Result<Option<T>, Halt> {
    let began = context.client.clock.now();
    let is_confirmed = context.waits.confirmed.iter().any(|(name, _)| name == check);
    let mut resyncs = 0;
    loop {
        let found = problem(context);
        let gets_resync = context.answer.as_ref().is_some_and(|it| it.asks_for_resync)
            || context.cluster.declaration.is_periodic();
        if found.is_none() || !gets_resync {
            return Ok(found);
        }
        if resyncs == 0 {
            context.cluster.age(DAY);
            context.recorder.note("cluster", "a day passes");
        } else if resyncs >= RESYNCS_MIN {
            if is_confirmed || context.client.clock.since(began) >= context.waits.finalize {
                return Ok(found);
            }
            context.client.clock.sleep(RESYNC_INTERVAL);
        }
        let was_aside = std::mem::replace(&mut context.recorder.is_aside, resyncs > 0);
        let settled = settle(context, syncer);
        context.recorder.is_aside = was_aside;
        settled?;
        resyncs += 1;
    }
}

/// Records that `check` has been judged.
pub(super) fn record(context: &mut Context, check: &'static str, problem: Option<Problem>) {
    let site = context.site(Role::Sync);
    context.recorder.fact("judge", Fact::Judged { check, site, problem });
}
