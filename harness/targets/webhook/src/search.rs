//! A whole run: its jobs, and what they add up to.

use crate::calibrate::calibrate;
use crate::learn::{learn, with_varying_paths_masked};
use crate::manifests::Manifests;
use crate::run::{COLD_START, WebhookRunner};
use crate::setup::Setup;
use crate::step::Step;
use crate::strategy::{StartFailures, WebhookStrategy};
use crate::traffic::Traffic;
use crashloop_core::text::count;
use crashloop_core::{Finding, Origin, Outcome, Replay, ReplayError, Search, Trouble, lock};
use crashloop_guidance::{Guidance, Guided};
use crashloop_program::{Environment, Launch, Mode, calibrate_where_it_works};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

/// What the jobs have counted.
#[derive(Default)]
struct Totals {
    traffic: Traffic,
    /// Starts of any kind, those of calibration and restarts included.
    starts: u64,
    start_failures: StartFailures,
}

/// Searches the program that `setup` starts, on up to `jobs` copies of it.
pub fn search(
    manifests: &Manifests,
    setup: &Setup,
    search: &Search,
    origin: &Origin,
    mut jobs: usize,
) -> Result<Outcome, Trouble> {
    let guidance = Guidance::new(search, origin, &setup.launch)?;
    // Only a first copy can tell whether a second could run beside it.
    let learnt = Default::default();
    let (first, environment) = prepared(manifests, &learnt, setup, search)?;
    let manifests = first.manifests;
    if first.server.supervisor.down_reason().is_some() || !environment.allows_copies(&setup.launch)
    {
        jobs = 1;
    }
    if jobs > 1
        && let Some(port) = first.server.fixed_port()
    {
        search.notes.note(format!("running one job: the program listens on fixed port {port}"));
        jobs = 1;
    }
    let left_out = first.server.profile.left_out.clone();

    let first = Mutex::new(Some(first));
    let totals = Mutex::new(Totals::default());
    let mut outcome = search.in_parallel(jobs, |job| {
        let calibrated = lock(&first).take();
        let mut runner = match calibrated {
            Some(runner) => runner,
            None => {
                WebhookRunner::new(manifests, setup, &environment.another()?, job, job.cutoff())?
            }
        };
        let mut strategy = Guided::new(WebhookStrategy::new(manifests, setup, job), &guidance, job);
        let outcome = job.explore(origin, &mut runner, &mut strategy)?;
        let mut totals = lock(&totals);
        totals.traffic.add(std::mem::take(&mut runner.server.traffic));
        totals.starts += runner.server.supervisor.starts();
        for (cause, starts) in strategy.listed.start_failures {
            *totals.start_failures.entry(cause).or_default() += starts;
        }
        Ok::<_, Trouble>(outcome)
    })?;
    guidance.finish();
    search.account_for_calibration(&mut outcome);

    let totals = lock(&totals);
    let cold_starts = outcome.tags.get(COLD_START).map_or(0, |tally| tally.cases);
    totals.set_rates(&mut outcome.findings, cold_starts);
    totals.report_starts(&outcome.findings, cold_starts, setup, search);
    if outcome.total.cases > cold_starts {
        totals.traffic.report(manifests, &left_out, search, &mut outcome);
    }
    search.notes.count("requests", totals.traffic.requests);
    search.notes.count("cold starts", cold_starts);
    Ok(outcome)
}

/// Runs the case of `finding` on the program that `setup` starts, until `stop` is set.
pub fn replay(
    finding: &Finding,
    setup: &Setup,
    stop: &Arc<AtomicBool>,
) -> Result<Replay, ReplayError> {
    let manifests = Manifests::of_finding(finding, setup.real_cluster)
        .map_err(|cause| Trouble::new("read the manifests in the finding", cause))?;
    // A replay has no budget, and nobody reads its notes.
    let mut settings = Search::new(finding.seed);
    settings.stop = Arc::clone(stop);
    let learnt = Default::default();
    let (mut runner, _) = prepared(&manifests, &learnt, setup, &settings)?;
    crashloop_core::replay_until(finding, &mut runner, stop)
}

/// The first copy of the program, and the environment that suits it. If it registers webhooks of its
/// own, the manifests with those go to `learnt`, and it is calibrated again with them. If their
/// paths are then others, that is done once more with `masked`.
fn prepared<'a>(
    given: &'a Manifests,
    [learnt, masked]: &'a [OnceLock<Manifests>; 2],
    setup: &'a Setup,
    search: &Search,
) -> Result<(WebhookRunner<'a>, Environment), Trouble> {
    let (mut runner, environment) = calibrated(given, setup, &setup.launch, search)?;
    let Some(manifests) = learn(&mut runner, setup.real_cluster)? else {
        return Ok((runner, environment));
    };
    let mut launch = setup.launch.clone();
    if !environment.is_sandboxed() {
        launch.sandbox = Mode::Off;
    }
    drop((runner, environment));
    manifests.notes().iter().for_each(|note| search.notes.note(note));
    let second = calibrated(learnt.get_or_init(|| manifests), setup, &launch, search)?;
    let Some(registered) = with_varying_paths_masked(&second.0) else { return Ok(second) };
    let manifests = given.with_registered(registered, setup.real_cluster);
    let manifests = manifests.map_err(|cause| Trouble::new("start the search", cause))?;
    let Some(manifests) = manifests else { return Ok(second) };
    drop(second);
    search
        .notes
        .note("a * stands for a part of a path that the program chooses anew in each start");
    calibrated(masked.get_or_init(|| manifests), setup, &launch, search)
}

/// `launch` says which environments to try.
fn calibrated<'a>(
    manifests: &'a Manifests,
    setup: &'a Setup,
    launch: &Launch,
    search: &Search,
) -> Result<(WebhookRunner<'a>, Environment), Trouble> {
    let notes = &search.notes;
    calibrate_where_it_works(
        launch,
        notes,
        &search.cutoff(),
        |environment| {
            if setup.real_cluster && environment.clock.is_virtual() {
                environment.keep_real_clock("a real API server has its own", launch, notes)?;
            }
            let mut runner =
                WebhookRunner::new(manifests, setup, environment, search, search.cutoff())?;
            let clean_run =
                calibrate(&mut runner)?.with_crashes(runner.server.supervisor.crashes_so_far());
            Ok((runner, clean_run))
        },
        |runner| runner.server.supervisor.stop(),
    )
}

impl Totals {
    /// In how many cold starts the cause of `finding` showed, if in any.
    fn failed_starts(&self, finding: &Finding) -> Option<u64> {
        self.start_failures.get(&(finding.check.clone(), finding.signature.clone())).copied()
    }

    /// A start cannot be shrunk and is not run again, so its rate is that of the search itself.
    fn set_rates(&self, findings: &mut [Finding], cold_starts: u64) {
        for finding in findings.iter_mut().filter(|it| it.steps == [Step::Start.to_string()]) {
            match self.failed_starts(finding) {
                Some(failed) => {
                    finding.count = failed;
                    finding.rate_over(cold_starts as u32);
                }
                // It showed only in calibration, or in a restart.
                None => finding.rate_over(self.starts as u32),
            }
        }
    }

    fn report_starts(
        &self,
        findings: &[Finding],
        cold_starts: u64,
        setup: &Setup,
        search: &Search,
    ) {
        if cold_starts == 0 {
            return;
        }
        let notes = &search.notes;
        let all = count(cold_starts, "cold start");
        for finding in findings {
            if let Some(failed) = self.failed_starts(finding) {
                notes.note(format!(
                    "{} fails in {failed} of {all}: {}",
                    finding.check, finding.summary
                ));
            }
        }
        if self.start_failures.is_empty() {
            // The rule of three: no failure in n tries puts the rate below 3/n, at 95%.
            let rate = (300.0 / cold_starts as f64).min(100.0);
            notes.note(format!(
                "{all} held, which rules out a rate above {rate:.1}% (at 95%); --starts makes more. \
                 A race between threads shows only while two cores are free."
            ));
        }
        let is_timed = search.time_max.is_some() && !setup.starts_are_extra;
        if is_timed && cold_starts < setup.starts.unwrap_or(0).into() && !search.is_stopped() {
            notes.note(format!("--time left room for only {all}"));
        }
        if let early @ 1.. = self.traffic.early_probes {
            notes.note(format!(
                "in {early} of {all}, /readyz passed before every path responded; \
                 with --ready /readyz that is a finding"
            ));
        }
    }
}
