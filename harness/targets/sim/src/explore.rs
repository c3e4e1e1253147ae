//! A whole search of a simulation, and its report.

use crashloop_core::{Origin, Outcome, Search, secrets};
use crashloop_reconcile::{
    Abilities, CHECKS, CaseRunner, ControllerSubject, INVARIANT, NondeterministicFields,
    WRITES_ACCEPTED, Wait, checks_needing_a_write, mark_untried_checks,
};

use crate::simulator::Simulator;
use crate::strategy::Cases;
use crate::world::World;
use crate::{Error, Report, Simulation};

/// Names the test that is running.
pub(crate) fn origin() -> Origin {
    Origin::new("simulation", std::thread::current().name().unwrap_or("controller"))
}

impl Simulation {
    pub(crate) fn explore(&self) -> Result<Report, Error> {
        let (search, world) = (self.budget()?, World::new(self)?);
        let mut plan = world.plan()?;
        let mut subject = self.subject(&world, true)?;
        let mut calibrate =
            |case| subject.runner.run(&case, Wait::Short, false).map_err(Error::trouble);
        let clean = calibrate(plan.clean())?;
        let mut doubts: Vec<_> = clean.idleness().into_iter().chain(clean.doubts.clone()).collect();
        let outcome = if doubts.is_empty() {
            plan.learn(&calibrate(plan.lifecycle())?);
            plan.learn_workloads(&clean);
            let may_batch = self.invariants.is_empty();
            let abilities = Abilities { has_workloads: true, can_upgrade: false, may_batch };
            let stages = plan.stages(&clean, &self.skipped, abilities);
            search.explore(&origin(), &mut subject, &mut Cases::new(&plan, stages, search.seed))
        } else {
            search.run_one(&origin(), &mut subject, plan.clean())
        };
        let untestable = checks_needing_a_write(&self.skipped);
        if doubts.is_empty()
            && !clean.has_reacted()
            && !clean.has_crashed()
            && !untestable.is_empty()
        {
            doubts.push(format!(
                "the controller wrote nothing in response to any sample. If it only reads, .skip() \
                 the checks that need a write: {}",
                untestable.join(", ")
            ));
        }
        let advice = "If the cluster lacks something, add it with .namespace(), .crd() or .given()";
        let mut outcome = outcome.map_err(Error::trouble)?;
        mark_untried_checks(&mut outcome);
        // A refusal that is a finding needs no doubt beside it.
        if outcome.findings.iter().all(|finding| finding.check != WRITES_ACCEPTED.name) {
            doubts.extend(clean.refusal().map(|refusal| format!("{refusal}. {advice}")));
        }
        if outcome.findings.is_empty() && self.skipped.iter().all(|name| name != INVARIANT.name) {
            doubts.extend(subject.runner.invariants.doubts());
        }
        let mut report = self.report(&search, &subject, outcome, doubts);
        report.never_found = clean.never_found();
        Ok(report)
    }

    pub(crate) fn report(
        &self,
        search: &Search,
        subject: &ControllerSubject<Simulator>,
        mut outcome: Outcome,
        mut doubts: Vec<String>,
    ) -> Report {
        let nondeterminism = subject.runner.nondeterminism.as_ref().map(|difference| {
            let difference = secrets::mask(difference);
            format!("the controller is not deterministic: in two runs of one case, {difference}")
        });
        if let Some(reason) = &nondeterminism
            && !self.allows_nondeterminism
        {
            doubts.push(format!(
                "{reason}. Look for threads, sockets, files or random numbers that bypass the C \
                 library, or call .allow_nondeterminism()"
            ));
        }
        doubts.iter().chain(&subject.runner.doubt).for_each(|doubt| outcome.doubt(doubt));
        Report {
            verdict: outcome.verdict(),
            doubts: outcome.doubts(),
            findings: std::mem::take(&mut outcome.findings),
            seed: search.seed,
            cases: outcome.total.cases,
            runs: subject.runner.runs,
            seconds: search.began.elapsed().as_secs_f64(),
            varying: subject.nondeterministic_fields(),
            inexact: nondeterminism.or(subject.runner.inexactness().map(String::from)),
            outcome,
            never_found: Vec::new(),
            files: Vec::new(),
        }
    }

    pub(crate) fn budget(&self) -> Result<Search, Error> {
        let seed = variable("CRASHLOOP_SEED")?.or(self.seed);
        let mut search = Search::new(seed.unwrap_or_else(|| fastrand::u32(..).into()));
        search.cases_max = Some(variable("CRASHLOOP_CASES")?.unwrap_or(self.cases));
        search.time_max = self.time;
        search.findings_max = self.findings_max;
        Ok(search)
    }

    pub(crate) fn subject<'a>(
        &self,
        world: &'a World,
        runs_workloads: bool,
    ) -> Result<ControllerSubject<Simulator<'a>>, Error> {
        let names = CHECKS.map(|check| check.name);
        if let Some(unknown) = self.skipped.iter().find(|name| !names.contains(&name.as_str())) {
            let names = names.join(", ");
            return Err(Error::input(format!("there is no check {unknown:?}; there are {names}")));
        }
        let (skipped, has_invariants) =
            (self.all_skipped(runs_workloads), !self.invariants.is_empty());
        let nondeterministic = NondeterministicFields::default();
        Ok(ControllerSubject::new(
            Simulator::new(world, runs_workloads),
            skipped,
            has_invariants,
            nondeterministic,
        ))
    }
}

fn variable(name: &str) -> Result<Option<u64>, Error> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let number = value.to_str().and_then(|text| text.trim().parse().ok());
    number.map(Some).ok_or_else(|| Error::input(format!("{name} is {value:?}, not a whole number")))
}
