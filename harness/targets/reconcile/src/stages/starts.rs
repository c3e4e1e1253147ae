//! A process that starts on what another has left: an older release, or another replica.

use std::collections::BTreeSet;

use super::clean::CleanRun;
use super::edits::edit;
use crate::snapshot::Remaining;
use crate::{Disturbance, ObjectName, Outage, Plan, Step, When, together};

/// The maps of a child that a release may be the first to fill.
const OPTIONAL_MAPS: [&str; 3] =
    ["metadata.annotations", "spec.template.metadata.annotations", "metadata.labels"];
/// So many edits each follow an upgrade.
const UPGRADE_EDITS_MAX: usize = 8;

impl Plan {
    /// In each case, one field is gone from all the objects that had it.
    pub(super) fn lacking(&self, clean: &CleanRun) -> (Vec<Vec<Step>>, Vec<Vec<Step>>) {
        let without = |field: &str, objects: &[(ObjectName, &Remaining)]| {
            let is_within = |path: &String| {
                path.strip_prefix(field)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            let having = objects.iter().filter(|(_, it)| it.fields.keys().any(is_within));
            let lack =
                |object| Step::disturb(Disturbance::Lack { object, field: field.to_owned() });
            let steps = together(having.map(|(name, _)| lack(name.clone())));
            (!steps.is_empty()).then(|| self.clean_and(steps))
        };
        let children = Vec::from_iter(clean.children());
        let mut first_round =
            Vec::from_iter(OPTIONAL_MAPS.iter().filter_map(|it| without(it, &children)));

        let owners = clean.end.users_objects(None).filter(|(_, it)| it.has_own_status);
        let owners = Vec::from_iter(owners.map(|(_, it)| (it.name(), it)));
        first_round.extend(without("status", &owners));
        let paths = owners.iter().flat_map(|(_, it)| it.fields.keys());
        let fields: BTreeSet<&str> = paths
            .filter_map(|path| path.strip_prefix("status.")?.split(['.', '[']).next())
            .collect();
        let rest =
            fields.into_iter().filter_map(|field| without(&format!("status.{field}"), &owners));
        (first_round, rest.collect())
    }

    pub(super) fn upgrades(&self, clean: &CleanRun) -> (Vec<Vec<Step>>, Vec<Vec<Step>>) {
        let upgraded = self.clean_and([Step::disturb(Disturbance::Upgrade)]);
        let then = |steps: &[Step]| [&upgraded[..], steps].concat();
        let edits = self.ranked_edits(clean).into_iter().take(UPGRADE_EDITS_MAX);
        let mut rest = Vec::from_iter(edits.map(|it| then(&[edit(&it.mutant)])));
        let mut first_round =
            vec![upgraded.clone(), then(&self.deletion().steps[self.samples.len()..])];
        if !rest.is_empty() {
            first_round.push(rest.remove(0));
        }
        (first_round, rest)
    }

    /// While another replica holds the Lease, the user creates one more object.
    pub(super) fn takeovers(&self, clean: &CleanRun) -> Vec<Vec<Step>> {
        if !clean.is_elected {
            return Vec::new();
        }
        let mut handled =
            self.samples.iter().filter(|it| clean.handles(&ObjectName::of(&it.plain.sample)));
        let Some(sample) = handled.next() else { return Vec::new() };
        let lost = Step::Outage { of: Outage::LeaseLost, changes: 1, when: When::AtRest };
        vec![self.clean_and([lost, Step::apply(Self::renamed(&sample.plain, 2))])]
    }

    /// The watch of each kind of child lags while the samples are created.
    pub(super) fn lags(&self, clean: &CleanRun) -> Vec<Vec<Step>> {
        let changes = self.samples.len() as u32;
        let lagging = clean.end.turnover.keys().filter(|it| clean.watched.contains(it.as_str()));
        let cases = lagging.map(|resource| {
            let of = Outage::Lag { resource: resource.clone() };
            [vec![Step::Outage { of, changes, when: When::AtRest }], self.clean().steps].concat()
        });
        cases.collect()
    }
}
