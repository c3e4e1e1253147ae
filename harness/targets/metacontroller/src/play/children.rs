//! Making the children what the hook wishes them to be.

use super::Play;
use crate::cluster::{Member, Verb, Write};
use crate::input::{ChildRule, Declaration, Method};
use crate::object::{LAST_APPLIED, Object};
use crate::protocol::{DECORATOR, Excuse, Flaw, Harm, annotate, applied, child_selector};
use crashloop_manifest::Stage;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

impl<'a> Play<'a> {
    /// The children that metacontroller counts as the parent's.
    pub(super) fn observed(&self) -> Vec<&Value> {
        let Some(declaration) = self.declaration else { return Vec::new() };
        let selector = child_selector(declaration, self.parent()).unwrap_or_default();
        let is_owned = |child: &&Value| match declaration.is_composite {
            true => selector.matches(&child["metadata"]["labels"]),
            false => child["metadata"]["annotations"][DECORATOR] == declaration.name(),
        };
        self.cluster.children.values().map(|child| &child.object).filter(is_owned).collect()
    }

    /// Returns the writes that the API server refused. The others go ahead.
    pub(super) fn manage_children(
        &mut self,
        declaration: &'a Declaration,
        desired: BTreeMap<String, Value>,
    ) -> Vec<Flaw> {
        let observed: BTreeSet<String> =
            self.observed().into_iter().map(Object::identity).collect();
        for identity in observed.iter().filter(|identity| !desired.contains_key(*identity)) {
            let child = &self.cluster.children[identity].object;
            let write = (!child.is_terminating()).then(|| Write::of(Verb::Delete, child));
            self.cluster.delete_child(identity, false);
            self.wrote(write);
        }
        let mut refusals = Vec::new();
        for (identity, child) in desired {
            let Some(rule) = declaration.child_rule(&child) else { continue };
            let written = match observed.contains(&identity) {
                true => self.update_child(rule, &identity, child),
                false => self.create_child(rule, child),
            };
            match written {
                Ok(write) => self.wrote(write),
                Err(flaw) => refusals.push(flaw),
            }
        }
        refusals
    }

    fn create_child(
        &mut self,
        rule: &'a ChildRule,
        mut child: Value,
    ) -> Result<Option<Write>, Flaw> {
        // Metacontroller swallows the API server's "already exists".
        let identity = child.identity();
        if self.cluster.children.contains_key(&identity)
            || self.cluster.others.contains_key(&identity)
        {
            return Ok(None);
        }
        if rule.kind.namespaced && child.namespace().is_empty() {
            let words = format!("gives {} no namespace, and its parent has none", child.title());
            let flaw = Flaw::new(Harm::Unwritable, format!("{} namespace", child.kind()), words);
            return Err(flaw.unless(Excuse::AnyEdit));
        }
        let wish = child.to_string();
        annotate(&mut child, LAST_APPLIED, wish);
        let (parent, mut owners) =
            (self.parent(), child["metadata"]["ownerReferences"].list().to_vec());
        if owners.iter().all(|owner| owner["uid"] != parent["metadata"]["uid"]) {
            owners.push(json!({
                "apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": parent.name(),
                "uid": parent["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true,
            }));
            child["metadata"]["ownerReferences"] = owners.into();
        }
        let created = self.cluster.server.create(&rule.kind, child.clone(), Stage::Created);
        let created = created.map_err(|refusal| Flaw::unwritable(&child, &refusal))?;
        let write = Write::of(Verb::Create, &created);
        self.cluster.children.insert(write.identity.clone(), Member::new(&rule.kind, created));
        Ok(Some(write))
    }

    fn update_child(
        &mut self,
        rule: &ChildRule,
        identity: &str,
        wish: Value,
    ) -> Result<Option<Write>, Flaw> {
        let child = self.cluster.children.get_mut(identity);
        let is_updated =
            |it: &&mut Member| rule.method != Method::OnDelete && !it.object.is_terminating();
        let Some(child) = child.filter(is_updated) else { return Ok(None) };
        let new = applied(&child.object, wish);
        if new == child.object {
            return Ok(None);
        }
        if rule.method == Method::Recreate {
            let write = Write::between(Verb::Replace, &child.object, &new);
            self.cluster.delete_child(identity, false);
            return Ok(Some(write));
        }
        let stored = self.cluster.server.update(&rule.kind, &child.object, new.clone());
        let stored = stored.map_err(|refusal| Flaw::unwritable(&new, &refusal))?;
        Ok(stored.map(|stored| {
            let write = Write::between(Verb::Update, &child.object, &stored);
            child.replace(stored);
            write
        }))
    }
}
