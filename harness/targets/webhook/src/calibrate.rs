//! The first starts, which find the program's port and, for each path, a request that it responds to.
//!
//! Later starts send those smoke requests, so that a failure there is the start's and not the input's.

use crate::cases::smoke_steps;
use crate::fact::Fact;
use crate::learn::await_registration;
use crate::manifests::Manifests;
use crate::review::{RequestError, Response, Review, ReviewResult};
use crate::run::{CaseLog, Chain, Exchange, Sender, Server, WebhookRunner};
use crate::step::Step;
use crashloop_core::{Crash, Trouble};
use crashloop_program::net::SendError;
use crashloop_program::{CleanRun, CrashKind, Failure, Unserved, crashes_in};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where controller-runtime serves unless it is told otherwise.
const CONVENTIONAL_PORT: u16 = 9443;
/// Any other port of its own is tried after this long, and this often.
const OTHER_PORTS_PERIOD: Duration = Duration::from_millis(500);
/// A program that exits in so many starts, and in every one, is set up wrongly.
const EXITS_MAX: usize = 4;
/// While a path fails, the program is started again within these bounds: the start may be to blame.
const STARTS_MAX: usize = 8;
const RESTARTING_TIME_MAX: Duration = Duration::from_secs(5);
/// An absent path is asked for again in each cold start, so it needs fewer tries here.
const RESTARTING_TIME_MAX_IF_ABSENT: Duration = Duration::from_millis(1500);
const RESPONSE_TIME_MAX: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// For each path, its smoke request and what came of it.
type SmokeResults = BTreeMap<String, (Arc<Review>, ReviewResult)>;

/// Starts the program and fills in its profile, unless that has been done. A program that cannot
/// be tested is given up on.
pub(crate) fn calibrate(runner: &mut WebhookRunner) -> Result<CleanRun, Trouble> {
    if runner.server.supervisor.starts() > 0 {
        return Ok(CleanRun::default());
    }
    if runner.manifests.is_empty() {
        return await_registration(runner);
    }
    let began = Instant::now();
    let steps = smoke_steps(runner.manifests);
    let mut best = SmokeResults::new();
    let mut exits = 0;
    let mut served_starts = Vec::new();
    for starts in 1..=STARTS_MAX {
        runner.server.start()?;
        let mut log = CaseLog::new(&runner.server.clock);
        if let Err(unserved) = wait_until_serving(&mut runner.server, &mut log) {
            log.program_events(runner.server.supervisor.observe(Duration::ZERO));
            runner.keep_failed_start(&log, &runner.server.supervisor.log());
            let supervisor = &mut runner.server.supervisor;
            if !matches!(unserved, Unserved::Ended(_)) {
                supervisor.give_up(
                    supervisor.with_output(format!("the program is not serving: {unserved}")),
                );
                return Ok(CleanRun { has_hung: true, ..CleanRun::default() });
            }
            exits += 1;
            if exits < EXITS_MAX || exits < starts || log.crashes().any(is_race) {
                continue;
            }
            let cause = supervisor.with_output(format!("{unserved}, {exits} times"));
            return Err(Trouble::new("start the subject", cause));
        }
        if runner.manifests.has_registered() {
            runner.server.await_trust(runner.server.profile.start_time_max);
        }
        for (path, smoke) in send_smoke_requests(runner, &steps, &mut log) {
            if !matches!(best.get(&path), Some((_, Ok(_)))) {
                best.insert(path, smoke);
            }
        }
        if runner.server.is_cut_off() {
            let reason =
                log.doubts.pop().unwrap_or_else(|| "the run ended in calibration".to_owned());
            runner.server.supervisor.give_up(reason);
            return Ok(CleanRun::default());
        }
        served_starts.push((log, runner.server.supervisor.log()));
        let own_version = best.values().filter(|(review, _)| !review.is_converted());
        let mut errors = own_version.filter_map(|(_, result)| result.as_ref().err());
        if !errors.any(|error| is_worth_another_start(error, served_starts.len(), began.elapsed()))
        {
            break;
        }
    }
    // A crash that a plain request always causes is found, and shrunk, as that request's.
    if best.values().all(|(_, result)| !result.as_ref().is_err_and(|it| !it.is_absence())) {
        for (log, output) in served_starts {
            runner.keep_failed_start(&log, &output);
        }
    }
    let clean_run = clean_run(&best);
    fill_in_profile(runner, best);
    runner.server.profile.has_fixed_port = runner.server.fixed_port().is_some();
    runner.server.profile.is_calibrated = true;
    Ok(clean_run)
}

fn clean_run(smoke: &SmokeResults) -> CleanRun {
    let errors = || smoke.values().filter_map(|(_, result)| result.as_ref().err());
    let results = smoke.iter().map(|(path, (_, result))| {
        let response = match result {
            Ok(Response::Allowed { patched: Some(object), .. }) => CleanRun::result_of(object),
            result => result.as_ref().map_or_else(RequestError::to_string, Response::summary),
        };
        (format!("the response of {path}"), response)
    });
    CleanRun {
        // An absent path may be another program's.
        is_healthy: errors().all(RequestError::is_absence) && errors().count() < smoke.len(),
        has_hung: errors().any(RequestError::is_time_out),
        needs_sandbox: false,
        results: results.collect(),
    }
}

/// Whether a path that has had `error` in each of so many starts may yet respond in another.
fn is_worth_another_start(error: &RequestError, starts: usize, spent: Duration) -> bool {
    if error.is_absence() {
        return spent < RESTARTING_TIME_MAX_IF_ABSENT;
    }
    // One start cannot tell a broken start from a bad request, however long it took.
    may_be_a_broken_start(error) && (starts < 2 || spent < RESTARTING_TIME_MAX)
}

/// Whether a path that is there fails as one does that the start has left half set up.
fn may_be_a_broken_start(error: &RequestError) -> bool {
    let is_lasting =
        matches!(error, RequestError::Protocol(_) | RequestError::Send(SendError::Tls(_)));
    !(is_lasting || error.is_time_out() || error.is_absence())
}

/// Whether it is a race report or a runtime's abort, which no wrong flag or missing file explains.
fn is_race(crash: &Crash) -> bool {
    let detected = crashes_in(crash.trace.as_deref().unwrap_or(&crash.message));
    detected.iter().any(|it| matches!(it.kind, CrashKind::Fatal | CrashKind::Race))
}

fn wait_until_serving(server: &mut Server, log: &mut CaseLog) -> Result<(), Unserved> {
    let Server { supervisor, client, clock, profile, .. } = server;
    let began = clock.now();
    let mut last_tried = BTreeMap::new();
    let program = supervisor.program_mut();
    let port = program.await_port(profile.start_time_max, |program, port| {
        if port == CONVENTIONAL_PORT {
            return true;
        }
        let last = last_tried.entry(port).or_insert_with(|| clock.now());
        if port == program.probe_port() || clock.since(*last) < OTHER_PORTS_PERIOD {
            return false;
        }
        *last = clock.now();
        client.is_served_on(port)
    })?;
    tracing::info!("the program listens on port {port} after {:.1?}", clock.since(began));
    profile.has_listened = true;
    client.reset(port);
    log.fact(Fact::Startup("the port is open".to_owned()));

    program.await_ready(profile.start_time_max)?;
    let mut was_probed = profile.has_named_probe;
    let passed = program.poll(profile.settle_time(true), |program| {
        let passes = program.seems_ready();
        was_probed |= passes.is_some();
        (passes != Some(false)).then_some(())
    })?;
    profile.heeds_conventional_probe = passed.is_some();
    tracing::info!("the wait for readiness ended after {:.1?}", clock.since(began));
    // Like the kubelet, we close the connection after each probe.
    if was_probed {
        supervisor.failures().note(Failure::Connection);
    }
    Ok(())
}

fn send_smoke_requests(
    runner: &mut WebhookRunner,
    steps: &[Step],
    log: &mut CaseLog,
) -> SmokeResults {
    let WebhookRunner { manifests, notes, server, .. } = runner;
    server.profile.absent.clear();
    let opened = server.clock.now();
    let mut results = SmokeResults::new();
    let mut has_broken_path = false;
    for step in steps {
        let guessed_kind = match step {
            Step::Convert(it) => Some(manifests.bundle.kind_of(&it.objects[0].mutant.sample))
                .filter(|kind| manifests.converter_of(kind).is_some_and(|it| it.is_guessed)),
            _ => None,
        };
        // A path that is only a guess is not waited for, once other paths have had their time.
        let waits_for_paths = guessed_kind.is_none() || manifests.hooks.is_empty();
        server.supervisor.mark_up();
        let mut sender = SmokeSender {
            server,
            log,
            opened,
            waits_for_paths,
            has_broken_path,
            results: SmokeResults::new(),
        };
        let mut chain = Chain { manifests, notes, sender: &mut sender };
        match step {
            Step::Admit(admission) => chain.admit(admission),
            Step::Convert(conversion) => chain.convert_one_way(conversion),
            _ => {}
        }
        has_broken_path = sender.has_broken_path;
        let mut latest = sender.results;
        if let Some(kind) = guessed_kind
            && latest.values().any(|(_, result)| shows_a_wrong_guess(result))
        {
            if latest
                .values()
                .any(|(_, it)| matches!(it, Err(RequestError::Status { code: 404, .. })))
            {
                server.profile.relabelled.insert(kind.kind.clone());
            }
            server.profile.unconverted.insert(kind.kind);
            server.profile.absent.retain(|path| !latest.contains_key(path));
            latest.clear();
        }
        let has_hung =
            latest.values().any(|(_, it)| it.as_ref().is_err_and(RequestError::is_time_out));
        for (path, smoke) in latest {
            // A path that takes its own version may fail on a converted one, in any start.
            if smoke.1.is_err() && smoke.0.is_converted() {
                results.remove(&path);
            }
            results.entry(path).or_insert(smoke);
        }
        if has_hung || !server.is_running() {
            break;
        }
        // The time is better spent on another start.
        if has_broken_path && covers_every_path(&results, manifests) {
            break;
        }
    }
    if results.values().all(|(_, result)| result.is_ok()) && !log.has_crash() {
        server.supervisor.mark_up();
    } else {
        server.supervisor.mark_for_restart();
    }
    results
}

fn covers_every_path(results: &SmokeResults, manifests: &Manifests) -> bool {
    let hooks = manifests.hooks.iter().map(|hook| &hook.endpoint);
    let converters = manifests.converters.iter().map(|converter| &converter.endpoint);
    hooks.chain(converters).all(|endpoint| results.contains_key(&endpoint.path))
}

/// Whether the response to a conversion at a guessed path shows that nothing converts there.
fn shows_a_wrong_guess(result: &ReviewResult) -> bool {
    match result {
        Ok(Response::Refused { .. }) | Err(RequestError::Protocol(_)) => true,
        Err(RequestError::Status { code, .. }) => *code != 500,
        _ => false,
    }
}

/// Sends each request until its path responds, or has had the time that a start may take.
struct SmokeSender<'a> {
    server: &'a mut Server,
    log: &'a mut CaseLog,
    /// When the program began to serve.
    opened: Instant,
    /// Whether a path may take its time to appear.
    waits_for_paths: bool,
    /// Whether a path has failed in this start for as long as it may.
    has_broken_path: bool,
    results: SmokeResults,
}

impl Sender for SmokeSender<'_> {
    fn server(&mut self) -> &mut Server {
        self.server
    }

    fn log(&mut self) -> &mut CaseLog {
        self.log
    }

    fn send(&mut self, review: &Arc<Review>) -> Option<Response> {
        let clock = self.server.clock.clone();
        let first_sent = clock.now();
        let mut is_first = true;
        loop {
            let sent = clock.now();
            let Exchange { result, events, .. } =
                self.server.exchange(review, RESPONSE_TIME_MAX, self.log)?;
            // The program may be about to publish the CA of a certificate of its own.
            if is_first && matches!(result, Err(RequestError::Send(SendError::Tls(_)))) {
                let patience = self.server.profile.settle_time(true);
                let left = patience.saturating_sub(clock.since(self.opened));
                if self.server.await_trust(left) {
                    is_first = false;
                    continue;
                }
            }
            let is_running = self.server.is_running();
            let profile = &mut self.server.profile;
            let is_final = match &result {
                _ if !is_running => true,
                Ok(_) | Err(RequestError::Protocol(_) | RequestError::Send(SendError::Tls(_))) => {
                    true
                }
                Err(error) if error.is_time_out() => !is_first,
                Err(error) if error.is_absence() => {
                    !self.waits_for_paths || sent - self.opened >= profile.settle_time(true)
                }
                // While another path was waited for, this one has had its time too.
                Err(_) if self.has_broken_path => true,
                Err(_) => sent - first_sent >= profile.settle_time(false),
            };
            // No check reads these, since the same requests are sent again as cases.
            if is_first || is_final {
                let summary =
                    result.as_ref().map_or_else(RequestError::to_string, Response::summary);
                tracing::info!(
                    "calibrating: {review}: {summary}, after {:.1?}",
                    clock.since(first_sent)
                );
                self.log.fact(Fact::Startup(format!("{review}: {summary}")));
            }
            self.log.program_events(events);
            if is_final {
                if is_running && result.as_ref().is_err_and(RequestError::is_absence) {
                    profile.absent.insert(review.path().to_owned());
                }
                self.has_broken_path |= result.as_ref().is_err_and(may_be_a_broken_start);
                if result.is_ok() && !is_first {
                    profile.slowest_path = profile.slowest_path.max(clock.since(first_sent));
                }
                let smoke = (Arc::clone(review), result.clone());
                self.results.entry(review.path().to_owned()).or_insert(smoke);
                return result.ok();
            }
            is_first = false;
            clock.sleep(RETRY_PAUSE);
        }
    }
}

fn fill_in_profile(runner: &mut WebhookRunner, best: SmokeResults) {
    let WebhookRunner { manifests, notes, server: Server { supervisor, profile, .. }, .. } = runner;
    let service_of = |review: &Review| review.payload.endpoint().service.clone();
    let present = best.values().filter(|(_, it)| !it.as_ref().is_err_and(RequestError::is_absence));
    let own_services: Vec<String> = present.map(|(review, _)| service_of(review)).collect();
    profile.absent.retain(|path| !matches!(best.get(path), Some((_, Ok(_)))));
    for (path, (review, result)) in best {
        let is_absent = profile.absent.contains(&path);
        let service = service_of(&review);
        if let Err(RequestError::Send(SendError::Tls(cause))) = result {
            supervisor.give_up(format!(
                "no TLS with the program ({cause}): it must serve the tls.crt and tls.key of \
                 {{cert_dir}}, or of the folder that --cert-dir names, or write the CA of its own \
                 certificate to the caBundle of its webhook configuration"
            ));
        } else if is_absent && !own_services.is_empty() && !own_services.contains(&service) {
            notes.note(format!("not tested: {path}, which {service} serves"));
            profile.left_out.insert(path);
        } else if result.is_ok() || is_absent {
            profile.smoke_reviews.push(review);
        }
    }
    for converter in manifests.converters.iter().filter(|it| it.is_guessed) {
        let (kind, path) = (&converter.versions[0].kind, &converter.endpoint.path);
        if profile.unconverted.contains(kind) {
            profile.left_out.insert(path.clone());
            notes.note(format!("conversion of {kind} is not tested: its CRD names no webhook"));
        } else {
            notes.note(format!(
                "the CRD of {kind} names no conversion webhook: {path} is taken for it"
            ));
        }
    }
}
