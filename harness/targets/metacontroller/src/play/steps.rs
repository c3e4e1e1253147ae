//! What each step does to the cluster.

use super::{Halt, Play};
use crate::cluster::Member;
use crate::input::{Declaration, stage};
use crate::object::{LAST_APPLIED, Object};
use crate::protocol::merge;
use crate::step::{Change, Step};
use crashloop_core::Trouble;
use crashloop_manifest::{Mutant, Stage};
use serde_json::Value;

impl<'a> Play<'a> {
    /// False if the step changed nothing.
    pub(super) fn take(&mut self, step: &Step) -> Result<bool, Halt> {
        let tag = match step {
            Step::Apply { controller, parent } => {
                let mut declarations = self.manifests.declarations.iter();
                let declaration = declarations.find(|it| it.value.title() == *controller);
                let missing = || Trouble::new("run the case", format!("it needs {controller}"));
                self.apply(declaration.ok_or_else(missing)?, parent)
            }
            Step::Delete { foreground } => self.cluster.parent.is_some().then(|| {
                self.cluster.delete_parent(*foreground);
                format!("parent is deleted{}", if *foreground { " in the foreground" } else { "" })
            }),
            Step::Child { kind, nth, change } => return Ok(self.disturb(kind, *nth, change)),
            Step::Related(object) => self.relate(object),
            Step::Unrelate(identity) => {
                self.cluster.others.remove(identity).map(|_| "related object is deleted".to_owned())
            }
            Step::Upstream(mock_fault) => {
                self.caller.upstreams.inject(Some(mock_fault));
                self.blame.has_twist = true;
                self.note("case", step);
                return Ok(true);
            }
            Step::Hurry => None,
        };
        let Some(tag) = tag else { return Ok(false) };
        self.note("case", step);
        self.history.tag(tag);
        Ok(true)
    }

    fn apply(&mut self, declaration: &'a Declaration, mutant: &Mutant) -> Option<String> {
        let kind = &declaration.parent_rule(&mutant.sample)?.kind;
        let object = kind.admit(mutant.value(), stage(declaration, kind)).ok()?;
        let tag = match &mut self.cluster.parent {
            Some(parent) => {
                let new = edited(&parent.object, &self.applied, &object);
                let stored =
                    self.cluster.server.update(parent.kind, &parent.object, new).ok()??;
                parent.replace(stored);
                "parent is edited"
            }
            None => {
                let mut created = object.clone();
                self.cluster.server.register(kind, &mut created);
                self.cluster.others.remove(&mutant.sample.identity());
                self.cluster.parent = Some(Member::new(kind, created));
                (self.declaration, self.rules) = (Some(declaration), None);
                "parent is created"
            }
        };
        self.applied = object;
        self.blame.add(&mutant.sample, &mutant.edits);
        Some(tag.to_owned())
    }

    fn relate(&mut self, mutant: &Mutant) -> Option<String> {
        let kind =
            self.manifests.catalog.kind(mutant.sample.api_version(), mutant.sample.kind())?;
        self.cluster.put_other(kind.admit(mutant.value(), Stage::Stored).ok()?);
        self.blame.add(&mutant.sample, &mutant.edits);
        Some("related object is edited".to_owned())
    }

    fn disturb(&mut self, kind: &str, nth: usize, change: &Change) -> bool {
        let mut children = self.observed();
        children.retain(|child| child.kind() == kind && !child.is_terminating());
        let Some(old) = nth.checked_rem(children.len()).map(|nth| children[nth].clone()) else {
            return false;
        };
        let is_changed = self.change(&old, change).is_some();
        if is_changed {
            self.note("case", format_args!("{} {change}", old.title()));
            self.history.tag(match change {
                Change::Edited(_) => format!("child {kind} is edited"),
                _ => format!("child {kind} {change}"),
            });
        }
        is_changed
    }

    fn change(&mut self, old: &Value, change: &Change) -> Option<()> {
        let (identity, server) = (old.identity(), &mut self.cluster.server);
        let child = self.cluster.children.get_mut(&identity)?;
        match change {
            Change::Enters(phase) => child.enter(*phase, self.manifests, server).then_some(())?,
            Change::Vanishes => drop(self.cluster.children.remove(&identity)),
            Change::Lingers => self.cluster.delete_child(&identity, true),
            Change::Edited(edits) => {
                let mut new = old.clone();
                edits.iter().for_each(|edit| edit.apply(&mut new));
                let stored = match new["status"] == old["status"] {
                    true => server.update(child.kind, old, new),
                    false => server.update_status(child.kind, old, &new),
                };
                child.object = stored.ok()??;
                self.blame.add(old, edits);
            }
            Change::GainsTwin => {
                let (kind, mut twin) = (child.kind, old.clone());
                twin["metadata"]["name"] = format!("{}-copy", old.name()).into();
                twin["metadata"].map_at("annotations").remove_key(LAST_APPLIED);
                let twin = server.create(kind, twin, Stage::Created).ok()?;
                self.cluster.children.insert(twin.identity(), Member::new(kind, twin));
            }
        }
        Some(())
    }
}

/// What `kubectl apply` of `new` makes of `stored`, when it had last applied `last`.
fn edited(stored: &Value, last: &Value, new: &Value) -> Value {
    let mut edited = new.clone();
    edited.copy_key(stored, "status");
    edited.copy_key(stored, "metadata");
    for key in ["labels", "annotations"] {
        let [stored, last, new] = [stored, last, new].map(|object| &object["metadata"][key]);
        edited["metadata"][key] = merge(stored, last, new);
    }
    edited
}
