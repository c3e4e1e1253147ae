//! One sync of the parent, in metacontroller's order.

use super::{Halt, Play};
use crate::cluster::{FOREGROUND, Write};
use crate::fact::Fact;
use crate::input::{Declaration, Endpoint, Role};
use crate::object::Object;
use crate::protocol::{Reply, Rule, customize_request, desired_children, sync_request};
use crashloop_core::text;
use serde_json::Value;

/// A reply with more would only slow the search.
const CHILDREN_MAX: usize = 2000;

/// What came of one sync.
#[derive(Debug)]
pub(super) struct Sync {
    pub role: Role,
    pub is_accepted: bool,
    /// Whether the hook itself declined.
    pub is_declined: bool,
    /// Whether the API server refused one of its writes.
    pub is_hampered: bool,
    pub asks_for_resync: bool,
    pub causes_another: bool,
}

impl<'a> Play<'a> {
    pub(super) fn parent(&self) -> &Value {
        self.cluster.parent.as_ref().map_or(&Value::Null, |parent| &parent.object)
    }

    pub(super) fn sync(&mut self) -> Result<Sync, Halt> {
        self.writes.clear();
        let mut sync = Sync {
            role: Role::Sync,
            is_accepted: false,
            is_declined: false,
            is_hampered: false,
            asks_for_resync: false,
            causes_another: false,
        };
        let Some(declaration) = self.declaration else { return Ok(sync) };
        if let Some(endpoint) = self.choose_hook(declaration) {
            sync.role = endpoint.role;
            self.consult(declaration, endpoint, &mut sync)?;
        }
        let parent = self.parent();
        let ignores_status = declaration.parent_rule(parent).is_some_and(|it| it.ignores_status);
        let is_unheard = |write: &Write| {
            let is_status = write.field.as_ref().is_some_and(|it| it.starts_with(&"status".into()));
            write.is_parent && is_status && ignores_status && !parent.is_terminating()
        };
        sync.causes_another = !self.writes.iter().all(is_unheard);
        Ok(sync)
    }

    /// Adds the finalizer first, if there is a finalize hook.
    fn choose_hook(&mut self, declaration: &'a Declaration) -> Option<&'a Endpoint> {
        let (parent, finalizer) = (&self.cluster.parent.as_ref()?.object, declaration.finalizer());
        let (is_selected, is_terminating) = (declaration.selects(parent), parent.is_terminating());
        if !is_selected && !parent.has_finalizer(&finalizer) {
            return None;
        }
        if declaration.finalize.is_some() && !is_terminating {
            let write = self.cluster.set_finalizer(&finalizer, true);
            self.wrote(write);
        }
        let finalize = declaration.finalize.as_ref().filter(|_| is_terminating || !is_selected);
        finalize.or(declaration.sync.as_ref())
    }

    fn consult(
        &mut self,
        declaration: &'a Declaration,
        endpoint: &Endpoint,
        sync: &mut Sync,
    ) -> Result<(), Halt> {
        let Some(rules) = self.customize(declaration)? else { return Ok(()) };
        let all = if rules.is_empty() { Vec::new() } else { self.cluster.objects() };
        let is_related = |object: &&Value| rules.iter().any(|rule| rule.selects(object, &all));
        let related: Vec<&Value> = all.iter().copied().filter(is_related).collect();
        let identities: Vec<String> = related.iter().map(|object| object.identity()).collect();
        let kinds = rules.iter().flat_map(|rule| &rule.kind).collect();
        let (parent, observed) = (self.parent().clone(), self.observed());
        let seen = observed.len();
        let request = sync_request(declaration, endpoint, &parent, observed, (kinds, related));
        self.trace.related.extend(identities);

        let role = endpoint.role;
        let Some(body) = self.exchange(endpoint, request)? else {
            sync.is_declined = true;
            return Ok(());
        };
        let mut advice = Vec::new();
        let decoded = Reply::decode(declaration, endpoint, &parent, &body).and_then(|mut reply| {
            let children = std::mem::take(&mut reply.children);
            advice.extend(reply.advice.take());
            Ok((reply, desired_children(declaration, &parent, children, &mut advice)?))
        });
        let Some((reply, desired)) = self.judged(role, decoded, &body)? else { return Ok(()) };
        let (_, word) = declaration.words();
        let ending = if reply.is_finalized { ", finalized" } else { "" };
        let words = format!("{word}: {seen} observed, {} desired{ending}", desired.len());
        self.record(&role.to_string(), Fact::Accepted(words));
        self.history.tag(format!("{}: {role}", declaration.name()));
        (sync.is_accepted, self.trace.has_accepted_reply) = (true, true);
        sync.asks_for_resync = reply.asks_for_resync;
        if desired.len() > CHILDREN_MAX {
            self.history.tag(format!("cut short: more than {CHILDREN_MAX} children"));
            return Err(Halt::Over);
        }

        let mut refusals = Vec::new();
        let finalizer = declaration.finalizer();
        // A composite's finalizer goes before its children are managed, and a decorator's after.
        let is_held =
            parent.has_finalizer(&finalizer) && !(reply.is_finalized && declaration.is_composite);
        let is_collected = parent.has_finalizer(FOREGROUND) || parent.has_finalizer("orphan");
        if !parent.is_terminating() || is_held && !is_collected {
            refusals = self.manage_children(declaration, desired);
        }
        refusals.extend(self.update_parent(declaration, &reply).err());
        sync.is_hampered = !refusals.is_empty();
        for flaw in advice.into_iter().chain(refusals) {
            if self.told.insert(flaw.rule.clone()) {
                self.object(role, flaw, &body);
            }
        }
        if reply.is_finalized
            && let Some(write) = self.cluster.set_finalizer(&finalizer, false)
        {
            self.wrote(Some(write));
            if role == Role::Finalize {
                self.record("cluster", Fact::Finalized);
            }
        }
        Ok(())
    }

    /// The rules for related objects. Metacontroller asks once for each generation of the parent.
    fn customize(&mut self, declaration: &Declaration) -> Result<Option<Vec<Rule>>, Halt> {
        let Some(endpoint) = &declaration.customize else { return Ok(Some(Vec::new())) };
        let parent = self.parent().clone();
        let generation = &parent["metadata"]["generation"];
        if let Some((_, rules)) = self.rules.as_ref().filter(|(known, _)| known == generation) {
            return Ok(Some(rules.clone()));
        }
        let request = customize_request(declaration, &parent);
        let Some(body) = self.exchange(endpoint, request)? else { return Ok(None) };
        let decoded = Rule::decode_all(&self.manifests.catalog, endpoint, &parent, &body);
        let Some(rules) = self.judged(Role::Customize, decoded, &body)? else { return Ok(None) };
        self.record("customize", Fact::Accepted(text::count(rules.len() as u64, "rule")));
        self.history.tag(format!("{}: customize", declaration.name()));
        if let Some(unknown) = rules.iter().find_map(|rule| rule.kind.as_ref().err()) {
            if self.blame.is_plain() {
                self.history.doubt(format!(
                    "the customize hook asks for {unknown}, which is unknown: give its CRD, or an \
                     object of its kind, with -f"
                ));
            }
            self.history.tag("cut short: the customize hook asks for an unknown resource");
            return Err(Halt::Over);
        }
        self.rules = Some((generation.clone(), rules.clone()));
        Ok(Some(rules))
    }
}
