//! Running a simulation: a search, or the replay of a finding.

use std::path::Path;
use std::time::{Duration, Instant};

use crashloop_cluster::trial::{CHECKS, Examiner, Pace, Rig, Run, Step};
use crashloop_core::{Case, Choices, Finding, Origin, Replay, ReplayError, Search, Verdict};

use crate::rig::Simulator;
use crate::world::World;
use crate::{Error, Report, Simulation, exact};

/// So many random cases in a row share a workload, and with it a run with no faults.
const CASES_PER_WORKLOAD: u64 = 8;
const ORIGIN_KIND: &str = "simulation";

impl Simulation {
    /// Searches, and saves any finding.
    ///
    /// # Panics
    /// Unless every check held, with the report as the message.
    #[track_caller]
    pub fn check(&self) {
        let report = exact::once(self, || {
            let mut report = self.explore()?;
            let save = |finding: &Finding| finding.save(self.out.join("findings"));
            let files = report.findings.iter().map(save).collect::<Result<_, _>>();
            report.files = files.map_err(|cause| Error::trouble(format!("{report}\n{cause}")))?;
            Ok(report)
        });
        match report {
            Ok(report) if report.verdict == Verdict::Held => println!("{report}"),
            Ok(report) => panic!("{report}"),
            Err(error) => panic!("{error}"),
        }
    }

    /// Searches, and returns what it found.
    pub fn search(&self) -> Result<Report, Error> {
        exact::once(self, || self.explore())
    }

    /// Runs a saved finding again, as a regression test. What the controller prints is shown.
    ///
    /// # Panics
    /// If it still fails, or if its faults no longer fire.
    #[track_caller]
    pub fn replay(&self, finding: impl AsRef<Path>) {
        let finding = Finding::load(finding).map_err(Error::input);
        match finding.and_then(|finding| self.try_replay(&finding)) {
            Ok(replay) if replay.verdict() == Verdict::Held => println!("{replay}"),
            Ok(replay) => panic!("{replay}"),
            Err(error) => panic!("{error}"),
        }
    }

    /// Runs a finding again, and returns what came of it.
    pub fn try_replay(&self, finding: &Finding) -> Result<Replay, Error> {
        exact::once(self, || {
            let world = World::new(self)?;
            let mut examiner = self.examiner(&world)?.replaying();
            let replay = crashloop_core::replay(finding, &mut examiner);
            print!("{}", examiner.rig.printed);
            replay.map_err(|error| match error {
                ReplayError::Trouble(trouble) => Error::trouble(trouble),
                foreign => Error::input(foreign),
            })
        })
    }

    /// The unjudged history of each case, and the time that it took. For the project's own tests.
    #[doc(hidden)]
    pub fn histories(&self, cases: &[Case<Step>]) -> Result<Vec<(Run, Duration)>, Error> {
        exact::once(self, || {
            let world = World::new(self)?;
            let mut simulator = Simulator::new(&world);
            let run = |case| {
                let began = Instant::now();
                Ok((simulator.run_once(case).map_err(Error::trouble)?, began.elapsed()))
            };
            cases.iter().map(run).collect()
        })
    }

    fn examiner<'a>(&self, world: &'a World) -> Result<Examiner<Simulator<'a>>, Error> {
        let names = CHECKS.map(|check| check.name);
        if let Some(unknown) = self.skipped.iter().find(|name| !names.contains(&name.as_str())) {
            let names = names.join(", ");
            return Err(Error::input(format!("there is no check {unknown:?}; there are {names}")));
        }
        let mut examiner = Examiner::new(Simulator::new(world));
        examiner.skipped.clone_from(&self.skipped);
        Ok(examiner)
    }

    fn explore(&self) -> Result<Report, Error> {
        let began = Instant::now();
        let seed = variable("CRASHLOOP_SEED")?.or(self.seed);
        let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
        let mut search = Search::new(seed);
        search.cases_max = Some(variable("CRASHLOOP_CASES")?.unwrap_or(self.cases));
        search.time_max = self.time;
        search.findings_max = self.findings_max;

        let world = World::new(self)?;
        let mut plan = world.plan()?;
        let mut examiner = self.examiner(&world)?;
        let mut learn =
            |case| examiner.rig.run(&case, Pace::Patient, false).map_err(Error::trouble);
        let clean = learn(plan.clean())?;
        let idleness = clean.idleness();
        if clean.doubts.is_empty() {
            plan.learn(&learn(plan.lifecycle())?);
        }
        let mut faulted = plan.faulted();
        Choices::from_seed(seed).shuffle(&mut faulted);
        let (mut faulted, mut mutated) = (faulted.into_iter(), plan.mutated());
        let is_doubted = examiner.rig.is_doubted.clone();
        let generate = |index: u64, choices: &mut Choices| {
            let swept = match (index, index % 4) {
                _ if is_doubted.get() => return None,
                (0, _) => return Some(plan.clean()),
                _ if idleness.is_some() => return None,
                (1, _) => return Some(plan.lifecycle()),
                (_, 0 | 2) => faulted.next(),
                (_, 1) => None,
                _ => mutated.next(),
            };
            Some(match swept {
                Some(steps) => Case::seeded(steps, choices.any()),
                None => {
                    plan.random(&mut Choices::for_case(!seed, index / CASES_PER_WORKLOAD), choices)
                }
            })
        };
        let name = std::thread::current().name().unwrap_or("controller").to_owned();
        let outcome = search.run(&Origin::new(ORIGIN_KIND, &name), &mut examiner, generate);
        let mut outcome = outcome.map_err(Error::trouble)?;

        let nondeterminism = examiner.rig.nondeterminism.as_ref().map(|difference| {
            format!("the controller is not deterministic: in two runs of one case, {difference}")
        });
        let advice = "Look for threads, sockets, files or random numbers that bypass the C \
                      library, or call .allow_nondeterminism()";
        let intolerable = nondeterminism.iter().filter(|_| !self.allows_nondeterminism);
        let intolerable = intolerable.map(|reason| format!("{reason}. {advice}"));
        for doubt in clean.doubts.into_iter().chain(idleness).chain(intolerable) {
            outcome.doubt(doubt);
        }
        let sweeps = [("single faults", faulted.next()), ("single mutations", mutated.next())];
        Ok(Report {
            verdict: outcome.verdict(),
            doubts: outcome.doubts(),
            findings: std::mem::take(&mut outcome.findings),
            seed,
            cases: outcome.total.cases,
            runs: examiner.rig.runs,
            seconds: began.elapsed().as_secs_f64(),
            varying: examiner.varying(),
            inexact: nondeterminism.or(examiner.rig.inexactness().map(String::from)),
            outcome,
            unswept: sweeps
                .into_iter()
                .filter_map(|(name, left)| left.and(Some(name.into())))
                .collect(),
            files: Vec::new(),
        })
    }
}

fn variable(name: &str) -> Result<Option<u64>, Error> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let number = value.to_str().and_then(|text| text.trim().parse().ok());
    number.map(Some).ok_or_else(|| Error::input(format!("{name} is {value:?}, not a whole number")))
}
