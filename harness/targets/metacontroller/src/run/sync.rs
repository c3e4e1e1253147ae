//! One sync of the parent, in metacontroller's order.

use super::children::{Applied, manage_children};
use super::cluster::COLLECTOR_FINALIZERS;
use super::context::{Context, Halt};
use super::exchange::{exchange, record_flaw, reject};
use super::parent::update_parent;
use super::report::report_of;
use crate::answer::Answer;
use crate::checks::{Ailment, ailment};
use crate::fact::{Fact, SyncResult};
use crate::input::{Endpoint, Role};
use crate::object::{has_finalizer, identity_of, namespace_of};
use crate::protocol::{Flaw, RelatedRule, Response};
use crate::protocol::{customize_request, desired_children, sync_request};
use crate::write::Write;
use crashloop_apiserver::Object;
use crashloop_core::text;
use crashloop_manifest::Kind;
use crashloop_manifest::json::Json;
use serde_json::Value;
use std::collections::BTreeSet;

/// A response with more would only slow the search.
const CHILDREN_MAX: usize = 2000;

/// What came of one sync.
#[derive(Debug)]
pub(super) struct Sync {
    pub role: Role,
    pub result: SyncResult,
    pub writes: Vec<Write>,
    pub asks_for_resync: bool,
    pub causes_another: bool,
}

/// What metacontroller, and the case, remember from one sync to the next.
#[derive(Default)]
pub(super) struct Syncer {
    /// The customize hook's rules, which metacontroller asks for once for each generation.
    related_rules: Vec<RelatedRule>,
    /// The parent's uid and generation when it asked.
    asked_for: Option<[Value; 2]>,
    /// The flaws that the case has gone on from. Each is recorded once.
    recorded: BTreeSet<(String, bool)>,
}

impl Syncer {
    pub fn sync(&mut self, context: &mut Context) -> Result<Sync, Halt> {
        let mut sync = Sync {
            role: Role::Sync,
            result: SyncResult::Unanswered,
            writes: Vec::new(),
            asks_for_resync: false,
            causes_another: false,
        };
        context.answer = None;
        let revision = context.cluster.api.server.revision();
        if let Some(endpoint) = choose_hook(context, &mut sync) {
            sync.role = endpoint.role;
            if let Some((_, parent)) = context.cluster.parent()
                && self.customize(context, &parent)?
            {
                self.call_hook(context, endpoint, &parent, &mut sync)?;
            }
        }
        // A hook does not choose the order of the writes that one response calls for.
        if let Some(monitor) = &mut context.monitor {
            let server = &context.cluster.api.server;
            monitor.review(server, revision + 1..=server.revision());
            context.recorder.invariants(monitor.blame());
        }
        let declaration = context.cluster.declaration;
        let ignores_status = context.cluster.parent().is_some_and(|(_, parent)| {
            !parent.is_terminating()
                && declaration.parent_rule(&parent).is_some_and(|rule| rule.ignores_status)
        });
        sync.causes_another = sync.writes.iter().any(|it| !(ignores_status && is_status_write(it)));
        Ok(sync)
    }

    /// The kinds that the customize hook selects from.
    pub fn related_kinds(&self) -> Vec<&Kind> {
        self.related_rules.iter().filter_map(|rule| rule.kind.as_ref().ok()).collect()
    }

    fn call_hook(
        &mut self,
        context: &mut Context,
        endpoint: &Endpoint,
        parent: &Object,
        sync: &mut Sync,
    ) -> Result<(), Halt> {
        let declaration = context.cluster.declaration;
        let role = endpoint.role;
        let observed = context.cluster.observed();
        let related = context.cluster.related(&self.related_rules);
        let versions = related.objects.iter().map(|it| (identity_of(it), it.revision()));
        let mut answer = Answer { related: versions.collect(), ..Answer::default() };
        context.summary.related.extend(answer.related.iter().map(|(identity, _)| identity.clone()));
        let children = observed.iter().map(|(_, child)| child).collect();
        let request = sync_request(declaration, endpoint, parent, children, &related);
        let body = match exchange(context, endpoint, request)? {
            Ok(body) => body,
            Err(result) => {
                sync.result = result;
                return Ok(());
            }
        };

        let mut advice = Vec::new();
        let decoded = Response::decode(declaration, endpoint, parent, &body).and_then(|mut it| {
            let children = std::mem::take(&mut it.children);
            advice.extend(it.advice.take());
            answer.strays = strays(parent, &children);
            Ok((it, desired_children(declaration, parent, children, &mut advice)?))
        });
        let (response, desired) = match decoded {
            Ok(decoded) => decoded,
            Err(flaw) => return reject(context, role, flaw, &body),
        };
        let (_, field) = declaration.field_names();
        let ending = if response.is_finalized { ", finalized" } else { "" };
        let line =
            format!("{field}: {} observed, {} desired{ending}", observed.len(), desired.len());
        context.recorder.fact(&role.to_string(), Fact::Accepted(line));
        context.recorder.history.tag(format!("{}: {role}", declaration.name()));
        context.summary.has_accepted_response = true;
        if desired.len() > CHILDREN_MAX {
            context.recorder.history.tag(format!("cut short: more than {CHILDREN_MAX} children"));
            return Err(Halt::Over);
        }

        let site = context.site(role);
        if let Some(watch) = &mut context.watch {
            watch.answered(&site, &response, desired.values());
        }
        answer.children.clone_from(&desired);
        let mut applied = Applied::default();
        let finalizer = declaration.finalizer();
        // A composite's finalizer goes before its children are managed, and a decorator's after.
        let is_held = has_finalizer(parent, &finalizer)
            && !(response.is_finalized && declaration.is_composite);
        let is_collected = COLLECTOR_FINALIZERS.iter().any(|name| has_finalizer(parent, name));
        if !parent.is_terminating() || is_held && !is_collected {
            manage_children(&mut context.cluster, parent, &observed, desired, &mut applied);
        }
        update_parent(&mut context.cluster, &response, &mut applied);
        let is_whole = applied.flaws.is_empty() && applied.blocked.is_empty();
        sync.result = if is_whole { SyncResult::Applied } else { SyncResult::PartlyApplied };
        sync.asks_for_resync = response.asks_for_resync;
        if role == Role::Sync && !parent.is_terminating() {
            context.answer = Some(Answer {
                report: report_of(&context.cluster, &response),
                has_failed_job: observed.iter().any(|(_, it)| ailment(it) == Some(Ailment::Failed)),
                refused: applied.flaws.clone(),
                is_applied: is_whole,
                has_namespaced_parent: !namespace_of(parent).is_empty(),
                asks_for_resync: response.asks_for_resync,
                ..answer
            });
        }
        context.recorder.writes(&applied.writes);
        context.recorder.news(applied.blocked);
        sync.writes.extend(applied.writes);
        self.record_flaws(context, role, advice.into_iter().chain(applied.flaws), &body);

        if response.is_finalized
            && let Some(write) = context.cluster.set_finalizer(&finalizer, false)
        {
            context.recorder.fact("cluster", Fact::Wrote(write.clone()));
            sync.writes.push(write);
            if role == Role::Finalize {
                context.recorder.fact("cluster", Fact::Finalized);
            }
        }
        Ok(())
    }

    fn record_flaws(
        &mut self,
        context: &mut Context,
        role: Role,
        flaws: impl Iterator<Item = Flaw>,
        body: &[u8],
    ) {
        for flaw in flaws {
            // One that was excused must not hide a later one of the same rule that is not.
            let is_excused = context.changes.excuses(&flaw.excuse);
            if self.recorded.insert((flaw.rule.clone(), is_excused)) {
                record_flaw(context, role, flaw, body);
            }
        }
    }

    /// Brings the rules for related objects up to date. False if the sync cannot go on.
    fn customize(&mut self, context: &mut Context, parent: &Object) -> Result<bool, Halt> {
        let declaration = context.cluster.declaration;
        let Some(endpoint) = &declaration.customize else { return Ok(true) };
        let version = Some(["uid", "generation"].map(|field| parent["metadata"][field].clone()));
        if self.asked_for == version {
            return Ok(true);
        }
        let request = customize_request(declaration, parent);
        let Ok(body) = exchange(context, endpoint, request)? else { return Ok(false) };
        let catalog = &context.cluster.manifests.catalog;
        let rules = match RelatedRule::decode_all(catalog, endpoint, parent, &body) {
            Ok(rules) => rules,
            Err(flaw) => {
                reject(context, Role::Customize, flaw, &body)?;
                return Ok(false);
            }
        };
        context.recorder.fact("customize", Fact::Accepted(text::count(rules.len() as u64, "rule")));
        let history = &mut context.recorder.history;
        history.tag(format!("{}: customize", declaration.name()));
        if let Some(unknown) = rules.iter().find_map(|rule| rule.kind.as_ref().err()) {
            if context.changes.is_plain() {
                history.doubt(format!(
                    "the customize hook asks for {unknown}, which is unknown: give its CRD, or an \
                     object of its kind, with -f"
                ));
            }
            history.tag("cut short: the customize hook asks for an unknown resource");
            return Err(Halt::Over);
        }
        let site = context.site(Role::Customize);
        if let Some(watch) = &mut context.watch {
            watch.customized(&site, &rules);
        }
        self.related_rules = rules;
        self.asked_for = version;
        Ok(true)
    }
}

/// Adds the finalizer first, if there is a finalize hook.
fn choose_hook<'a>(context: &mut Context<'a>, sync: &mut Sync) -> Option<&'a Endpoint> {
    let declaration = context.cluster.declaration;
    let (_, parent) = context.cluster.parent()?;
    let finalizer = declaration.finalizer();
    let is_selected = declaration.selects(&parent);
    if !is_selected && !has_finalizer(&parent, &finalizer) {
        return None;
    }
    let Some(finalize) = &declaration.finalize else { return declaration.sync.as_ref() };
    if parent.is_terminating() || !is_selected {
        return Some(finalize);
    }
    if let Some(write) = context.cluster.set_finalizer(&finalizer, true) {
        context.recorder.fact("cluster", Fact::Wrote(write.clone()));
        sync.writes.push(write);
    }
    declaration.sync.as_ref()
}

/// The kind and the namespace of each child that names another namespace than its parent's.
fn strays(parent: &Value, children: &[Value]) -> Vec<(String, String)> {
    let home = namespace_of(parent);
    let strays =
        children.iter().filter(|it| !home.is_empty() && !["", home].contains(&namespace_of(it)));
    strays.map(|it| (it["kind"].text().to_owned(), namespace_of(it).to_owned())).collect()
}

fn is_status_write(write: &Write) -> bool {
    write.is_parent && write.field.as_ref().is_some_and(|it| it.starts_with(&"status".into()))
}
