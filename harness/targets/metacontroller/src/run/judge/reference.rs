//! What the hook asks for when a parent is new, and alone in its cluster.

use crate::answer::Answer;
use crate::input::stage;
use crate::run::cluster::Cluster;
use crate::run::context::{Context, Halt};
use crate::run::settle::settle;
use crate::run::sync::Syncer;
use crashloop_apiserver::{Reach, WorkloadFault, skip_uids};
use serde_json::Value;
use std::mem::replace;

/// Far more uids than a search uses, so that no parent here shares one with any other.
const UIDS_APART: u64 = 1 << 40;

/// Creates `parent` in a cluster of its own. `None` unless all that the hook asks for is applied.
pub(super) fn fresh(context: &mut Context, parent: &Value) -> Result<Option<Answer>, Halt> {
    fresh_with(context, parent, None)
}

/// The same in a cluster that has `fault` from the start.
pub(super) fn fresh_with(
    context: &mut Context,
    parent: &Value,
    fault: Option<WorkloadFault>,
) -> Result<Option<Answer>, Halt> {
    let Cluster { manifests, declaration, .. } = context.cluster;
    let Some(rule) = declaration.parent_rule(parent) else { return Ok(None) };
    let mut api = context.template.clone();
    context.references += 1;
    skip_uids(&mut api.server, context.references * UIDS_APART);
    let mut cluster = Cluster::new(manifests, declaration, api);
    fault.into_iter().for_each(|fault| cluster.strike(fault, Reach::All));
    if cluster.create_parent(&rule.kind, parent.clone(), stage(declaration, &rule.kind)).is_err() {
        return Ok(None);
    }

    context.recorder.note("judge", "for comparison, the parent is created in a new cluster");
    let cluster = replace(&mut context.cluster, cluster);
    let answer = context.answer.take();
    let monitor = context.monitor.take();
    let was_aside = replace(&mut context.recorder.is_aside, true);
    let settled = settle(context, &mut Syncer::default());
    context.recorder.is_aside = was_aside;
    context.monitor = monitor;
    context.cluster = cluster;
    let fresh = replace(&mut context.answer, answer);
    settled.map(|()| fresh.filter(|it| it.is_applied))
}
