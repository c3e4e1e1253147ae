//! Someone deletes a child, or edits a field that the controller set.

use crashloop_core::first_of_each;

use super::clean::{CleanRun, holds};
use crate::fields::general;
use crate::snapshot::Remaining;
use crate::{Disturbance, Plan, Step};

/// What runs once, holds data or is a record. A correct controller need not make these again.
const NOT_REPAIRED: [&str; 6] = [
    "Job",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "Namespace",
    "ControllerRevision",
    "CertificateSigningRequest",
];

/// Texts that the API server fills in, besides those whose name ends in `Policy`.
const DEFAULTED: [&str; 12] = [
    "apiVersion",
    "ipFamilies",
    "maxSurge",
    "maxUnavailable",
    "protocol",
    "schedulerName",
    "scheme",
    "serviceAccount",
    "sessionAffinity",
    "terminationMessagePath",
    "type",
    "volumeMode",
];

impl Plan {
    /// The first round deletes one child of each kind, and edits one.
    pub(super) fn drifts(&self, clean: &CleanRun) -> (Vec<Vec<Step>>, Vec<Vec<Step>>) {
        let mut drifts = Vec::new();
        for (name, child) in clean.children().filter(|(_, child)| is_kept_up(child)) {
            drifts.push((name.clone(), None));
            let owners = clean.end.users_objects(child.owner.as_ref());
            let spec =
                owners.flat_map(|(_, it)| &it.fields).filter(|(it, _)| it.starts_with("spec."));
            let spec = Vec::from_iter(spec);
            let fields = child.fields.iter().filter(|(path, value)| {
                is_editable(child, path)
                    && !clean.end.is_autoscaled(child, path)
                    && (is_essential(child, path) || is_from_spec(path, value, &spec))
            });
            drifts.extend(fields.map(|(path, _)| (name.clone(), Some(path.clone()))));
        }
        let (first_round, mut rest) =
            first_of_each(drifts, |(name, field)| (name.kind.clone(), field.is_some()));
        let (other_fields, repeats) =
            first_of_each(rest, |(name, field)| (name.kind.clone(), field.as_deref().map(general)));
        rest = [other_fields, repeats].concat();
        let cases = |drifts: Vec<_>| {
            let drift = |(child, field)| Step::disturb(Disturbance::Drift { child, field });
            Vec::from_iter(drifts.into_iter().map(|it| self.clean_and([drift(it)])))
        };
        (cases(first_round), cases(rest))
    }
}

fn is_kept_up(child: &Remaining) -> bool {
    let policy = child.fields.get("spec.restartPolicy");
    let runs_once = child.kind == "Pod" && policy.is_some_and(|it| it != "Always");
    !runs_once && !NOT_REPAIRED.contains(&child.kind.as_str())
}

/// Names tell the items of a list apart, so an item under another name is one that someone added.
/// A Pod's spec is seldom updated in place.
fn is_editable(child: &Remaining, path: &str) -> bool {
    let is_outside = ["apiVersion", "kind", "metadata.", "status.", "roleRef."];
    !is_outside.iter().any(|it| path.starts_with(it))
        && !path.ends_with("].name")
        && !matches!(child.kind.as_str(), "Pod" | "Secret")
}

/// The fields without which a child does not do its job.
fn is_essential(child: &Remaining, path: &str) -> bool {
    match child.kind.as_str() {
        "ConfigMap" => path.starts_with("data."),
        "Service" => path.starts_with("spec.selector."),
        _ => general(path).ends_with(".containers.image"),
    }
}

/// A number, a flag or a default can match by chance, so there the names must agree too.
fn is_from_spec(path: &str, value: &str, spec: &[(&String, &String)]) -> bool {
    let name_of = |path: &str| general(path).rsplit('.').next().unwrap_or_default().to_owned();
    let name = name_of(path);
    let may_be_default = name.ends_with("Policy") || DEFAULTED.contains(&name.as_str());
    spec.iter().any(|(source_path, source)| {
        let is_common =
            source.len() < 3 || source.parse::<i64>().is_ok() || source.parse::<bool>().is_ok();
        let source_name = name_of(source_path);
        let is_same_field = source_name.eq_ignore_ascii_case(&name)
            || (&*name, &*source_name) == ("replicas", "size");
        holds(value, source)
            && (is_same_field || !is_common && !may_be_default)
            && !source.starts_with('<')
    })
}
