//! The search: which cases it tries, and in what order.

use std::time::Instant;

use crashloop_core::{Case, Choices, Origin, Search, secrets};
use crashloop_reconcile::{CHECKS, Examiner, Pace, Rig, Step};

use crate::rig::Simulator;
use crate::world::World;
use crate::{Error, Report, Simulation};

/// So many cases in a row share a workload if they are random, and with it a run with no faults.
const CASES_PER_WORKLOAD: u64 = 8;
const ORIGIN_KIND: &str = "simulation";

impl Simulation {
    /// The samples as they are, then their lifecycle. After that, single faults, single mutations
    /// and random cases take turns, so that a small budget gets some of each.
    pub(crate) fn explore(&self) -> Result<Report, Error> {
        let (began, search, world) = (Instant::now(), self.budget()?, World::new(self)?);
        let mut plan = world.plan()?;
        let mut examiner = self.examiner(&world)?;
        let mut learn = |case| examiner.rig.run(&case, Pace::Brisk, false).map_err(Error::trouble);
        let clean = learn(plan.clean())?;
        let mut doubts: Vec<_> = clean.idleness().into_iter().chain(clean.doubts.clone()).collect();
        let is_idle = !doubts.is_empty();
        if !is_idle {
            plan.learn(&learn(plan.lifecycle())?);
        }
        let advice = "If the cluster lacks something, add it with .namespace(), .crd() or .given()";
        doubts.extend(clean.refusal().map(|refusal| format!("{refusal}. {advice}")));
        let mut faulted = plan.faulted();
        Choices::from_seed(search.seed).shuffle(&mut faulted);
        let (mut faulted, mut mutated) = (faulted.into_iter(), plan.mutated());
        let generate = |index: u64, choices: &mut Choices| {
            let swept = match (index, index % 4) {
                (0, _) => return Some(plan.clean()),
                _ if is_idle => return None,
                (1, _) => return Some(plan.lifecycle()),
                (_, 0 | 2) => faulted.next(),
                (_, 1) => None,
                _ => mutated.next(),
            };
            let mut workload = Choices::for_case(!search.seed, index / CASES_PER_WORKLOAD);
            Some(match swept {
                Some(steps) => Case::seeded(steps, choices.any()),
                None => plan.random(&mut workload, choices),
            })
        };
        let mut report = self.judge(began, &search, examiner, doubts, generate)?;
        report.never_found = clean.never_found();
        report.unswept.extend(faulted.next().map(|_| "single faults".to_owned()));
        report.unswept.extend(mutated.next().map(|_| "single mutations".to_owned()));
        Ok(report)
    }

    pub(crate) fn judge(
        &self,
        began: Instant,
        search: &Search,
        mut examiner: Examiner<Simulator>,
        mut doubts: Vec<String>,
        mut generate: impl FnMut(u64, &mut Choices) -> Option<Case<Step>>,
    ) -> Result<Report, Error> {
        let origin =
            Origin::new(ORIGIN_KIND, std::thread::current().name().unwrap_or("controller"));
        let doubt = examiner.rig.doubt.clone();
        let until_doubted =
            |index, choices: &mut _| generate(index, choices).filter(|_| doubt.get().is_none());
        let mut outcome =
            search.run(&origin, &mut examiner, until_doubted).map_err(Error::trouble)?;
        let nondeterminism = examiner.rig.nondeterminism.as_ref().map(|difference| {
            let difference = secrets::mask(difference);
            format!("the controller is not deterministic: in two runs of one case, {difference}")
        });
        doubts
            .extend(nondeterminism.iter().filter(|_| !self.allows_nondeterminism).map(|reason| {
            format!(
                "{reason}. Look for threads, sockets, files or random numbers that bypass the C \
                 library, or call .allow_nondeterminism()"
            )
        }));
        doubts.into_iter().chain(doubt.get().cloned()).for_each(|doubt| outcome.doubt(doubt));
        Ok(Report {
            verdict: outcome.verdict(),
            doubts: outcome.doubts(),
            findings: std::mem::take(&mut outcome.findings),
            seed: search.seed,
            cases: outcome.total.cases,
            runs: examiner.rig.runs,
            seconds: began.elapsed().as_secs_f64(),
            varying: examiner.varying(),
            inexact: nondeterminism.or(examiner.rig.inexactness().map(String::from)),
            outcome,
            never_found: Vec::new(),
            unswept: Vec::new(),
            files: Vec::new(),
        })
    }

    pub(crate) fn budget(&self) -> Result<Search, Error> {
        let seed = variable("CRASHLOOP_SEED")?.or(self.seed);
        let mut search = Search::new(seed.unwrap_or_else(|| fastrand::u32(..).into()));
        search.cases_max = Some(variable("CRASHLOOP_CASES")?.unwrap_or(self.cases));
        search.time_max = self.time;
        search.findings_max = self.findings_max;
        Ok(search)
    }

    pub(crate) fn examiner<'a>(&self, world: &'a World) -> Result<Examiner<Simulator<'a>>, Error> {
        let names = CHECKS.map(|check| check.name);
        if let Some(unknown) = self.skipped.iter().find(|name| !names.contains(&name.as_str())) {
            let names = names.join(", ");
            return Err(Error::input(format!("there is no check {unknown:?}; there are {names}")));
        }
        let mut examiner = Examiner::new(Simulator::new(world));
        examiner.skipped.clone_from(&self.skipped);
        Ok(examiner)
    }
}

fn variable(name: &str) -> Result<Option<u64>, Error> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let number = value.to_str().and_then(|text| text.trim().parse().ok());
    number.map(Some).ok_or_else(|| Error::input(format!("{name} is {value:?}, not a whole number")))
}
