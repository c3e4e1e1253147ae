//! What the cluster holds before a case begins, and the samples.

use std::collections::BTreeSet;

use crashloop_apiserver::rbac::ROLE_KINDS;
use crashloop_core::Finding;
use crashloop_core::secrets::each_string;
use crashloop_manifest::json::Json;
use crashloop_manifest::{
    Bundle, Document, Edit, Invariant, Kind, Mutant, assumed_conversion, declared_invariants,
    invariants_of, mask_secrets, saved_invariants,
};
use crashloop_reconcile::{ObjectName, Plan, Step};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::rbac::Identity;

const PLACEHOLDER: &str = "{upstream:";
/// A mock's port differs between runs, so cases hold `http://NAME.upstream.invalid` for its URL.
const STAND_IN: &str = ".upstream.invalid";

/// The documents of a run. Each finding holds them, so that it replays without the files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifests {
    pub(crate) crds: Vec<Manifest>,
    pub(crate) webhooks: Vec<Manifest>,
    /// Installed as they are, where the API server takes them.
    pub(crate) others: Vec<Manifest>,
    pub(crate) samples: Vec<Manifest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) identity: Option<Identity>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    invariants: Vec<Value>,
    /// False for a finding from a cluster in which workloads only got a status.
    #[serde(default)]
    pub(crate) runs_workloads: bool,
    /// The kinds whose CRD got its conversion webhook from us.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) assumed_conversions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Manifest {
    pub object: Value,
    #[serde(skip)]
    pub place: String,
}

impl Manifest {
    pub fn refused(&self, cause: impl ToString) -> Error {
        let place = match self.place.as_str() {
            "" => ObjectName::of(&self.object).to_string(),
            place => place.to_owned(),
        };
        Error::Manifest { place, cause: cause.to_string() }
    }
}

impl Manifests {
    /// Refuses a sample that does not decode as its kind, and a placeholder that none of `upstreams` fills.
    pub fn new(bundle: &Bundle, upstreams: &[&str]) -> Result<Self, Error> {
        let take = |documents: &[Document]| -> Result<Vec<_>, _> {
            documents.iter().map(|document| with_stand_ins(document, upstreams)).collect()
        };
        invariants_of(bundle).map_err(|it| invalid_invariant(it.place, it.problem))?;
        let mut manifests = Self {
            crds: take(&bundle.crds)?,
            webhooks: take(&bundle.webhooks)?,
            others: [take(&bundle.install)?, take(&bundle.metacontrollers)?].concat(),
            samples: take(&bundle.samples)?,
            identity: None,
            invariants: declared_invariants(bundle)
                .iter()
                .map(|it| it.document().value.clone())
                .collect(),
            runs_workloads: true,
            assumed_conversions: Vec::new(),
        };
        manifests.assume_conversions();
        name_apart(&mut manifests.samples);
        manifests.plan()?;
        Ok(manifests)
    }

    fn assume_conversions(&mut self) {
        for Manifest { object: crd, .. } in &mut self.crds {
            if let Some(conversion) = assumed_conversion(crd)
                && crd["apiVersion"] == "apiextensions.k8s.io/v1"
            {
                crd["spec"]["conversion"] = conversion;
                self.assumed_conversions.push(crd["spec"]["names"]["kind"].text().to_owned());
            }
        }
    }

    /// The file and line of the sample that is applied as `name`.
    pub(crate) fn place_of(&self, name: &ObjectName) -> Option<&str> {
        let steps = self.plan().ok()?.clean().steps;
        let is_it = |step: &Step| matches!(step, Step::Apply { object, .. } if ObjectName::of(&object.sample) == *name);
        let place = &self.samples.get(steps.iter().position(is_it)?)?.place;
        (!place.is_empty()).then_some(place)
    }

    /// Those that `finding` was found with.
    pub fn of(finding: &Finding) -> Result<Self, Error> {
        finding.context.as_ref().and_then(|it| Self::deserialize(it).ok()).ok_or(Error::NoContext)
    }

    /// Installs the roles and bindings of `bundle` too, each in place of any of its kind and name.
    #[must_use]
    pub fn with_roles_of(mut self, bundle: &Bundle) -> Self {
        let documents = bundle.install.iter().chain(&bundle.samples);
        for role in documents.filter(|it| it.kind().is_some_and(|it| ROLE_KINDS.contains(&it))) {
            let name = ObjectName::of(&role.value);
            if self.samples.iter().all(|it| ObjectName::of(&it.object) != name) {
                self.others.retain(|it| ObjectName::of(&it.object) != name);
                self.others.push(Manifest { object: role.value.clone(), place: role.place() });
            }
        }
        self
    }

    pub(crate) fn to_context(&self) -> Option<Value> {
        let mut context = serde_json::to_value(self).ok()?;
        mask_secrets(&mut context);
        Some(context)
    }

    pub(crate) fn kinds(&self) -> Result<Vec<Kind>, Error> {
        let mut kinds = Vec::new();
        for crd in &self.crds {
            kinds.extend(Kind::from_crd(&crd.object).map_err(|cause| crd.refused(cause))?);
        }
        Ok(kinds)
    }

    pub(crate) fn invariants(&self) -> Result<Vec<Invariant>, Error> {
        saved_invariants(&self.invariants, &self.kinds()?)
            .map_err(|it| invalid_invariant(it.place, it.problem))
    }

    pub(crate) fn plan(&self) -> Result<Plan, Error> {
        let (kinds, first) = (self.kinds()?, self.samples.first().ok_or(Error::NoSample)?);
        let plan = |samples: &[Manifest]| {
            let objects = samples.iter().map(|sample| sample.object.clone());
            let mut plan = Plan::unvalidated(&kinds, objects.collect())?;
            plan.takes_signals = true;
            Ok(plan)
        };
        plan(&self.samples).map_err(|cause| {
            let mut alone = self.samples.chunks(1);
            let culprit = alone.find(|sample| plan(sample).is_err()).map_or(first, |it| &it[0]);
            Error::Sample { place: culprit.place.clone(), cause }
        })
    }
}

fn invalid_invariant(place: String, problem: impl std::fmt::Display) -> Error {
    Error::Manifest { place, cause: format!("this Invariant is invalid: {problem}") }
}

fn with_stand_ins(document: &Document, upstreams: &[&str]) -> Result<Manifest, Error> {
    let mut manifest = Manifest { object: document.value.clone(), place: document.place() };
    let mut unknown = None;
    each_string(&mut manifest.object, &mut |text| {
        for name in upstreams {
            *text = text.replace(&format!("{PLACEHOLDER}{name}}}"), &stand_in(name));
        }
        let name = text.split_once(PLACEHOLDER).and_then(|(_, rest)| rest.split_once('}'));
        unknown = unknown.take().or(name.map(|(name, _)| name.to_owned()));
    });
    match unknown {
        Some(name) => {
            Err(manifest.refused(format!("{PLACEHOLDER}{name}}} needs --upstream {name}=FILE")))
        }
        None => Ok(manifest),
    }
}

fn stand_in(name: &str) -> String {
    format!("http://{name}{STAND_IN}")
}

/// Puts each mock's URL in the place of its stand-in. A Secret's value that a replay has put back
/// still has the placeholder.
pub(crate) fn fill(object: &mut Value, urls: &[(String, String)]) {
    for (name, url) in urls {
        for written in [stand_in(name), format!("{PLACEHOLDER}{name}}}")] {
            each_string(object, &mut |text| *text = text.replace(&written, url));
        }
    }
}

/// Whether it alters a mock's URL, which would send the controller to some other host.
pub(crate) fn redirects(mutant: &Mutant) -> bool {
    mutant.edits.iter().any(|edit| {
        let is_url = edit.path().get(&mutant.sample).and_then(Value::as_str);
        is_url.is_some_and(|text| text.contains(STAND_IN))
            && matches!(edit, Edit::Set { value, .. } if value != "")
    })
}

/// Scaffolds give the samples of a kind's versions one name, which only one object can have.
fn name_apart(samples: &mut [Manifest]) {
    let mut taken = BTreeSet::new();
    for (sample, number) in samples.iter_mut().zip(1..) {
        let ObjectName { api_version, kind, namespace, name } = ObjectName::of(&sample.object);
        let group = api_version.rsplit_once('/').map(|(group, _)| group.to_owned());
        let namespace = if namespace.is_empty() { "default".to_owned() } else { namespace };
        if !name.is_empty() && !taken.insert((group, kind, namespace, name.clone())) {
            sample.object["metadata"]["name"] = format!("{name}-s{number}").into();
        }
    }
}
