//! The one command behind `webhook`, `hook`, `controller` and `mqtt`: it tests an outside program.

use crate::exit::{Exit, Failure};
use crate::options::{GuidanceOptions, SearchOptions, SubjectOptions};
use crate::progress;
use crate::session::{Session, Stop};
use crashloop_core::{CheckInfo, Finding, Origin, Outcome, Replay, Search};
use crashloop_manifest::Secrets;
use crashloop_mqtt::Recorder;
use std::sync::OnceLock;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub search: SearchOptions,
    #[command(flatten)]
    pub guidance: GuidanceOptions,
    #[command(flatten)]
    pub subject: SubjectOptions,
}

/// What differs between the commands.
pub struct Tester {
    /// The command, which is also the `Origin::kind` of its findings.
    pub name: &'static str,
    pub checks: fn() -> Vec<CheckInfo>,
    pub time_default: Duration,
    /// Reads the inputs, and refuses bad ones before anything is started.
    pub prepare: fn(&Args) -> Result<Prepared, Failure>,
    pub replay: fn(&Finding, &SubjectOptions, &Stop) -> Result<Replay, Failure>,
}

/// Searches on up to so many copies of the program.
type Explore = dyn FnOnce(&Search, &Origin, usize) -> Result<Outcome, Failure>;

/// A search that is ready to begin.
pub struct Prepared {
    pub explore: Box<Explore>,
    /// What reading the inputs showed.
    pub notes: Vec<String>,
    pub secrets: Secrets,
    pub jobs_default: usize,
    /// Counts and charts beyond those of every search.
    pub recorder: Option<Recorder>,
    /// Whether the user asked for work on top of the time, so that no default deadline applies.
    pub has_extra_work: bool,
}

impl Prepared {
    pub fn new(
        explore: impl FnOnce(&Search, &Origin, usize) -> Result<Outcome, Failure> + 'static,
    ) -> Self {
        Self {
            explore: Box::new(explore),
            notes: Vec::new(),
            secrets: Secrets::default(),
            jobs_default: 1,
            recorder: None,
            has_extra_work: false,
        }
    }
}

impl Tester {
    pub fn run(&self, args: &Args) -> Result<Exit, Failure> {
        let Args { search: options, guidance, subject } = args;
        let is_guided = guidance.is_guided()?;
        let prepared = (self.prepare)(args)?;
        let (checks, time) = ((self.checks)(), Some(self.time_default));
        let mut session = Session::begin(self.name, options, &checks, time, &subject.rules())?;
        session.destination.replay_arguments =
            subject.replay_arguments(self.name, &prepared.secrets);
        if prepared.has_extra_work && options.deadline.is_none() {
            session.search.deadline = None;
        }
        let search = &mut session.search;
        (search.is_guided, search.corpus) = (is_guided, guidance.corpus.clone());
        search.coverage = subject.coverage.clone();
        search.coverage.begin(&search.notes, search.began, guidance.min_coverage.is_some());
        prepared.notes.iter().for_each(|note| session.note(note));

        let (search, origin, first_case) =
            (&session.search, subject.origin(self.name), OnceLock::new());
        let status = || {
            let (share, cases) = progress::of(search, &first_case);
            match &prepared.recorder {
                Some(recorder) => (share, format!("{cases} · {}", progress::counts(recorder))),
                None => (share, cases),
            }
        };
        let jobs = options.jobs.map_or(prepared.jobs_default, usize::from);
        let outcome = progress::during(status, || (prepared.explore)(search, &origin, jobs))?;
        session.add(&origin, outcome);
        if let Some(recorder) = &prepared.recorder {
            session.report.figures = recorder.figures();
            session.report.charts = recorder.charts();
        }
        session.report.coverage = subject.coverage.reached();
        session.report.coverage.min = guidance.min_coverage;
        session.report.judge_coverage();
        session.finish()
    }
}
