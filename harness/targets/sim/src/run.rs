//! The ways to run a simulation.

use std::path::Path;
use std::time::{Duration, Instant};

use crashloop_core::{Case, Finding, Replay, ReplayError, Verdict, discounted, secrets};
use crashloop_reconcile::{Run, Step};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::explore::origin;
use crate::simulator::{RUNS_WORKLOADS, Simulator};
use crate::world::World;
use crate::{Error, Report, Simulation, exact};

impl Simulation {
    /// Searches, and saves any finding.
    ///
    /// # Panics
    /// Unless every check held, with the report as the message.
    #[track_caller]
    pub fn check(&self) {
        let report = self.once(|| {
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
        self.once(|| self.explore())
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

    /// Runs a finding again, and returns the result.
    pub fn try_replay(&self, finding: &Finding) -> Result<Replay, Error> {
        self.once(|| {
            let world = World::new(self)?;
            let runs_workloads =
                finding.context.as_ref().is_some_and(|it| it[RUNS_WORKLOADS] == true);
            let mut subject = self.subject(&world, runs_workloads)?;
            // A context is taken to hold the manifests, which that of a simulation does not.
            let mut bare = finding.clone();
            let context = bare.context.take();
            let (mut restored, lacking) = world.secrets.restore(&bare);
            restored.context = context;
            let advice = "give their Secrets with .sample(), .given(), .yaml() or .files()";
            let replay = crashloop_core::replay(&restored, &mut subject)
                .map(|replay| discounted(replay, finding, &lacking, advice));
            print!("{}", secrets::mask(&subject.runner.printed));
            replay.map_err(|error| match error {
                ReplayError::Trouble(trouble) => Error::trouble(trouble),
                foreign => Error::input(foreign),
            })
        })
    }

    /// Searches these cases and no others. For the project's own tests.
    #[doc(hidden)]
    pub fn search_among(&self, cases: &[Case<Step>]) -> Result<Report, Error> {
        self.once(|| {
            let (search, world) = (self.budget()?, World::new(self)?);
            let mut subject = self.subject(&world, true)?;
            let generate = |index, _: &mut _| cases.get(index as usize).cloned();
            let outcome = search.run(&origin(), &mut subject, generate).map_err(Error::trouble)?;
            Ok(self.report(&search, &subject, outcome, Vec::new()))
        })
    }

    /// The unjudged history of each case, and the time that it took. For the project's own tests.
    #[doc(hidden)]
    pub fn histories(&self, cases: &[Case<Step>]) -> Result<Vec<(Run, Duration)>, Error> {
        self.histories_in(cases, true)
    }

    /// The same, in a cluster whose workloads run or do not. For the project's own benchmarks.
    #[doc(hidden)]
    pub fn histories_in(
        &self,
        cases: &[Case<Step>],
        runs_workloads: bool,
    ) -> Result<Vec<(Run, Duration)>, Error> {
        self.once(|| {
            let world = World::new(self)?;
            let mut simulator = Simulator::new(&world, runs_workloads);
            let run = |case| {
                let began = Instant::now();
                Ok((simulator.run_once(case).map_err(Error::trouble)?, began.elapsed()))
            };
            cases.iter().map(run).collect()
        })
    }

    /// Does `work` once for the whole test, with secrets that no other test shares.
    fn once<T: Serialize + DeserializeOwned>(
        &self,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        exact::once(self, || secrets::apart(work))
    }
}
