//! What every searching command does before and after its search.

use crate::exit::{Exit, Failure};
use crate::options::{SearchOptions, findings_in};
use crate::{progress, terminal};
use crashloop_core::report::{Destination, Part, Report};
use crashloop_core::{CheckInfo, Origin, Outcome, Search, Shard, text};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A random seed is short enough to read aloud.
const RANDOM_SEED_MAX: u64 = 1_000_000;

/// It is set when the run is interrupted.
pub type Stop = Arc<AtomicBool>;

pub struct Session {
    pub search: Search,
    pub report: Report,
    pub destination: Destination,
    markdown: Option<PathBuf>,
    started: Instant,
}

impl Session {
    /// Refuses bad flags before any work is done, and prints the seed. `time_default` is the budget
    /// where the user gave none.
    pub fn begin(
        command: &str,
        options: &SearchOptions,
        checks: &[CheckInfo],
        time_default: Option<Duration>,
    ) -> Result<Self, Failure> {
        let mut search =
            Search::new(options.seed.unwrap_or_else(|| fastrand::u64(..RANDOM_SEED_MAX)));
        search.cases_max = options.cases;
        search.time_max = options.time.or(time_default.filter(|_| options.cases.is_none()));
        search.skip = options.skipped(checks)?;
        search.shard = options.shard.unwrap_or(Shard::WHOLE);
        if options.shard.is_some() && (options.seed.is_none() || search.time_max.is_some()) {
            let fixed = if time_default.is_some() { "--seed and --cases" } else { "--seed" };
            return Err(format!(
                "--shard needs one fixed set of cases: give {fixed}, and no --time"
            )
            .into());
        }
        let mut report = Report::new(command, search.seed);
        report.shard = search.shard;
        for folder in &options.baseline {
            report.baseline.extend(findings_in(folder)?.into_iter().map(|(_, finding)| finding));
        }
        let destination = destination(options.out.clone())?;
        search.stop = stop_on_interrupt()?;
        terminal::say(format!("seed {}", search.seed));
        let markdown = options.markdown.clone();
        let mut session = Self { search, report, destination, markdown, started: Instant::now() };
        if !session.search.skip.is_empty() {
            session.note(format!("skipped checks: {}", session.search.skip.join(", ")));
        }
        Ok(session)
    }

    /// Says now, and in the reports, what was assumed or left out.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        terminal::say(text::escape_controls(&note));
        self.report.notes.push(note);
    }

    /// Runs `job` on `jobs` slices of the search, under a progress bar, and adds what they found.
    pub fn explore(
        &mut self,
        origin: &Origin,
        jobs: usize,
        job: impl Fn(&Search) -> Result<Outcome, Failure> + Sync,
    ) -> Result<(), Failure> {
        let (search, started) = (&self.search, Instant::now());
        let status = || progress::of(search, started);
        let outcome = progress::during(status, || search.in_parallel(jobs, job))?;
        self.add(origin, outcome);
        Ok(())
    }

    /// Adds what a search found, joined with any earlier search of the same subject.
    pub fn add(&mut self, origin: &Origin, outcome: Outcome) {
        let mut part = Part::new(origin.clone(), outcome);
        let earlier: f64 = self.report.parts.iter().map(|part| part.seconds).sum();
        part.seconds = self.started.elapsed().as_secs_f64() - earlier;
        self.report.add(part);
    }

    /// Prints and writes the reports.
    pub fn finish(mut self) -> Result<Exit, Failure> {
        self.report.seconds = self.started.elapsed().as_secs_f64();
        publish(self.report, &self.destination, self.markdown)
    }
}

/// The findings are printed even if they cannot be written, so that a full disk loses none.
pub fn publish(
    mut report: Report,
    to: &Destination,
    markdown: Option<PathBuf>,
) -> Result<Exit, Failure> {
    report.mask();
    let written = report.write(to);
    terminal::report(&report, to);
    written?;
    if let Some(path) = markdown {
        report.write_markdown(&path)?;
    }
    Ok(report.ending().into())
}

pub fn destination(folder: PathBuf) -> Result<Destination, Failure> {
    let program = std::env::args_os().next().unwrap_or_else(|| "crashloop".into()).into();
    let destination = Destination { folder, program, replay_arguments: Vec::new() };
    destination.prepare().map_err(|cause| format!("--out: {cause}"))?;
    Ok(destination)
}

/// A flag that Ctrl-C and SIGTERM set. A second signal ends the process at once.
pub fn stop_on_interrupt() -> Result<Stop, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&stop);
    ctrlc::set_handler(move || {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(Exit::Inconclusive as i32);
        }
    })?;
    Ok(stop)
}
