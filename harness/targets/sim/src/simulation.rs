//! Describing a simulation.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crashloop_manifest::{
    Bundle, BundleError, DeclaredInvariant, Kind, bundle_of_text, declared_invariants,
};
use crashloop_reconcile::{ADDED_WITH_WORKLOADS, WRITES_ACCEPTED};
use futures::FutureExt;
use kube::{Client, CustomResourceExt};
use serde::Serialize;
use serde_json::{Value, json};

use crate::invariant::{Invariant, Objects};
use crate::world::Controller;
use crate::{Error, exact};

const CASES_DEFAULT: u64 = 1000;
const STALL_MAX_DEFAULT: Duration = Duration::from_secs(20);

/// A controller, the objects that it works on, and how long to search.
///
/// The test that holds it is run again in a worker process, as far as the simulation, so what comes
/// before it in the test must be safe to do twice. Bad input is reported when it is run.
#[must_use = "nothing happens until `check`, `search` or `replay` is called"]
pub struct Simulation {
    pub(crate) controller: Controller,
    pub(crate) given: Vec<Value>,
    pub(crate) samples: Vec<Value>,
    pub(crate) invariants: Vec<Invariant>,
    pub(crate) ignored: Vec<String>,
    pub(crate) skipped: Vec<String>,
    pub(crate) seed: Option<u64>,
    pub(crate) cases: u64,
    pub(crate) time: Option<Duration>,
    pub(crate) findings_max: usize,
    pub(crate) stall_max: Duration,
    pub(crate) allows_nondeterminism: bool,
    pub(crate) out: PathBuf,
    /// The first bad input, or else what is wrong with an invariant for the CRDs so far.
    pub(crate) error: Option<Error>,
    bad_input: Option<Error>,
    declared: Vec<DeclaredInvariant>,
}

impl Simulation {
    /// `controller` is called at each start and restart. When its future completes, the simulated
    /// process exits.
    pub fn new<F>(controller: impl Fn(Client) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Debug> + 'static,
    {
        exact::prepare();
        Self {
            controller: Box::new(move |client| {
                controller(client).map(|output| format!("it returned {output:?}")).boxed_local()
            }),
            given: Vec::new(),
            samples: Vec::new(),
            invariants: Vec::new(),
            ignored: Vec::new(),
            skipped: Vec::new(),
            seed: None,
            cases: CASES_DEFAULT,
            time: None,
            findings_max: 1,
            stall_max: STALL_MAX_DEFAULT,
            allows_nondeterminism: false,
            out: "reports/latest".into(),
            error: None,
            bad_input: None,
            declared: Vec::new(),
        }
    }

    /// Installs the CRD of a type that derives `CustomResource`.
    pub fn crd<K: CustomResourceExt>(self) -> Self {
        self.given(K::crd())
    }

    /// Adds a healthy object, from which workloads are made: it is created, mutated and deleted.
    pub fn sample(self, object: impl Serialize) -> Self {
        self.with(serde_json::to_value(object), |this, object| this.samples.push(object))
    }

    /// Adds an object that is there before the controller starts, and is left alone.
    pub fn given(self, object: impl Serialize) -> Self {
        self.with(serde_json::to_value(object), |this, object| this.given.push(object))
    }

    /// Adds a namespace that the controller writes to. Those of the samples exist already.
    pub fn namespace(self, name: &str) -> Self {
        self.given(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
    }

    /// Adds the CRDs, samples and invariants in a YAML or JSON file, or in a folder of them.
    pub fn files(self, path: impl AsRef<Path>) -> Self {
        self.bundle(Bundle::load(&[path.as_ref().to_owned()], &[]))
    }

    /// Adds the CRDs, samples and invariants in YAML text.
    pub fn yaml(self, text: &str) -> Self {
        self.bundle(bundle_of_text("the YAML given", text))
    }

    /// Requires that no write of the controller's makes `holds` false. If someone else's does, it
    /// must hold again in the end. It may also fail by an assertion, to say why.
    pub fn always(
        mut self,
        name: &str,
        holds: impl Fn(&Objects) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.invariants.push(Invariant::always(name, holds));
        self
    }

    /// Requires `holds` once the controller has settled. It may also fail by an assertion.
    pub fn eventually(
        mut self,
        name: &str,
        holds: impl Fn(&Objects) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.invariants.push(Invariant::eventually(name, holds));
        self
    }

    /// Lets a field of any kind, such as `status.attempts`, change and differ freely. A path
    /// through a list has no index: `status.conditions.message`.
    pub fn ignore(mut self, field: &str) -> Self {
        self.ignored.push(field.trim_start_matches('.').to_owned());
        self
    }

    /// Leaves out the check of this name.
    pub fn skip(mut self, check: &str) -> Self {
        self.skipped.push(check.to_owned());
        self
    }

    /// The checks that the user skips, and those that a finding from an older cluster never met.
    pub(crate) fn all_skipped(&self, runs_workloads: bool) -> Vec<String> {
        let newer = ADDED_WITH_WORKLOADS.into_iter().chain([WRITES_ACCEPTED.name]);
        let mut skipped = self.skipped.clone();
        if !runs_workloads {
            skipped.extend(newer.map(String::from));
        }
        skipped
    }

    /// Sets the random seed, which determines every case. By default one is chosen and printed.
    /// `CRASHLOOP_SEED` overrides it.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// The most cases to run; by default 1,000. `CRASHLOOP_CASES` overrides it.
    pub fn cases(mut self, cases: u64) -> Self {
        self.cases = cases;
        self
    }

    /// Stops starting new cases after this much real time.
    pub fn time(mut self, time: Duration) -> Self {
        self.time = Some(time);
        self
    }

    /// Goes on until it has this many findings; by default 1.
    pub fn findings_max(mut self, findings: usize) -> Self {
        self.findings_max = findings.max(1);
        self
    }

    /// How long, in real time, the controller may block its thread; by default 20 s.
    pub fn stall_max(mut self, time: Duration) -> Self {
        self.stall_max = time;
        self
    }

    /// Lets a controller pass although one case gives it different histories.
    pub fn allow_nondeterminism(mut self) -> Self {
        self.allows_nondeterminism = true;
        self
    }

    /// Where [`check`](Self::check) saves findings; by default under `reports/latest`.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.out = folder.into();
        self
    }

    fn bundle(self, bundle: Result<Bundle, BundleError>) -> Self {
        self.with(bundle, |this, bundle| {
            this.given.extend(bundle.crds.iter().map(|document| document.value.clone()));
            let install = bundle.install.iter().map(|document| &document.value);
            this.given.extend(install.filter(|it| bundle.kind_of(it).is_builtin()).cloned());
            this.samples.extend(bundle.samples.iter().map(|document| document.value.clone()));
            this.declared.extend_from_slice(declared_invariants(&bundle));
        })
    }

    fn with<T>(mut self, input: Result<T, impl ToString>, add: impl FnOnce(&mut Self, T)) -> Self {
        match input {
            Ok(input) => add(&mut self, input),
            Err(cause) => self.bad_input = self.bad_input.or(Some(Error::input(cause))),
        }
        self.error = self.bad_input.clone().or_else(|| self.look_up_kinds().err());
        self
    }

    /// A CRD may be added after an invariant that names its kind, so this is done at each addition.
    fn look_up_kinds(&mut self) -> Result<(), Error> {
        if self.declared.is_empty() {
            return Ok(());
        }
        let crds = self.given.iter().rev().filter(|it| it["kind"] == "CustomResourceDefinition");
        let kinds = crds.map(Kind::from_crd).collect::<Result<Vec<_>, _>>();
        let kinds = kinds.map_err(Error::input)?.concat();
        self.invariants.retain(|it| matches!(it, Invariant::Closure(_)));
        for declared in &self.declared {
            let invariant = crashloop_manifest::Invariant::new(declared, &kinds);
            self.invariants.push(Invariant::Cel(invariant.map_err(Error::input)?));
        }
        Ok(())
    }
}
