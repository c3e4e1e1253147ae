//! The subject: one copy of the program, with its API server and its mocks.

use super::behaviour::reached_by;
use super::case::CaseRun;
use super::chain::Chain;
use super::hang::LastHang;
use super::log::CaseLog;
use super::profile::Profile;
use super::recent::RecentSteps;
use super::server::Server;
use super::startup::{StartKind, Startup};
use crate::api::TestCluster;
use crate::attachments;
use crate::checks::{self, DRAINS, NO_HANG, RELOADS_CERTIFICATE, Scope};
use crate::compare::Varying;
use crate::fact::Fact;
use crate::manifests::Manifests;
use crate::review::Review;
use crate::setup::Setup;
use crate::step::Step;
use crashloop_core::{
    Case, Check, Copier, Cutoff, Exhibit, FailedRun, History, Judgement, NoCrash, Notes, Purpose,
    Search, Subject, Trouble,
};
use crashloop_guidance::{Observer, Reached, Reaching};
use crashloop_program::net::{Certificates, Trust};
use crashloop_program::{CleanRun, Endpoints, Environment, Role, Supervisor, Upstreams};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

/// How long a [`Step::Wait`] gives a late crash.
const LATE_CRASH_WAIT: Duration = Duration::from_millis(300);
/// While a confirmed hang is shrunk, a request hangs after this long, or after several times as
/// long as the slowest response so far.
const HANG_WAIT_MIN: Duration = Duration::from_millis(300);
const HANG_WAIT_FACTOR: u32 = 3;

type Calibrate = fn(&mut WebhookRunner) -> Result<CleanRun, Trouble>;

pub(crate) struct WebhookRunner<'a> {
    pub manifests: &'a Manifests,
    pub notes: Notes,
    // Declared first, so that the program has ended before its API server does.
    pub server: Server,
    pub cluster: TestCluster,
    pub scope: Scope,
    /// For each path, the fields of its responses that are nondeterministic.
    varying: BTreeMap<String, Varying>,
    recent: RecentSteps,
    /// The failures of starts that were no case, until the driver takes them.
    incidental: VecDeque<FailedRun<Step>>,
    /// The last case that failed, as JSON, and the reviews at which it did.
    last_failure: (Value, Vec<Arc<Review>>),
    observer: Observer,
    reached: Option<Reached>,
    last_hang: LastHang,
    /// Whether the last case renewed the certificate.
    has_just_rotated: bool,
    /// What another copy is made with. A replay makes none.
    pub calibrate: Option<Calibrate>,
    setup: &'a Setup,
    search: Search,
}

impl<'a> WebhookRunner<'a> {
    /// Serves what the program needs. Calibration makes its first start.
    pub fn new(
        manifests: &'a Manifests,
        setup: &'a Setup,
        environment: &Environment,
        search: &Search,
        cutoff: Cutoff,
    ) -> Result<Self, Trouble> {
        let upstreams = Arc::new(Upstreams::serve(&setup.upstreams, environment).map_err(trouble)?);
        let services: BTreeSet<&str> =
            manifests.hooks.iter().map(|it| &*it.endpoint.service).collect();
        let names =
            Vec::from_iter(services.into_iter().filter(|it| it.ends_with(".svc") && it.is_ascii()));
        let certificates = Certificates::generate(&names).map_err(trouble)?;
        let trust = Trust::new(&certificates, &environment.clock);
        let cluster = TestCluster::start(
            &manifests.bundle,
            &manifests.namespaces,
            &upstreams,
            environment,
            &trust,
            setup.real_cluster,
        )?;
        let endpoints = Endpoints {
            environment: environment.clone(),
            certificates: Some(certificates),
            api: Some(cluster.access()),
            ..Endpoints::default()
        };
        let mut supervisor =
            Supervisor::new(&setup.launch, Role::Server, endpoints, upstreams, cutoff)
                .map_err(trouble)?;
        let mut profile = Profile::new(setup, search.time_max);
        if manifests.lifecycle().renewal.is_some() {
            profile.can_rotate = supervisor.program_mut().renew_certificate().map_err(trouble)?;
        }
        Ok(Self {
            manifests,
            notes: search.notes.clone(),
            server: Server::new(supervisor, profile, Arc::clone(&cluster.registry)),
            cluster,
            scope: Scope::default(),
            varying: BTreeMap::new(),
            recent: RecentSteps::default(),
            incidental: VecDeque::new(),
            last_failure: (Value::Null, Vec::new()),
            observer: Observer::new(&search.coverage),
            reached: None,
            last_hang: LastHang::default(),
            has_just_rotated: false,
            calibrate: None,
            setup,
            search: search.clone(),
        })
    }

    /// Keeps the failures of a start that was no case, with the program's `output`.
    pub fn keep_failed_start(&mut self, log: &CaseLog, output: &str) {
        let mut history = History::new(self.checks()).narrated();
        log.write_to(&mut history);
        for (check, judgement) in history.judgements() {
            let Judgement::Violated(violations) = judgement else { continue };
            self.incidental.extend(violations.into_iter().map(|violation| FailedRun {
                case: Case::new(vec![Step::Start]),
                check: check.name,
                violation,
                timeline: history.timeline(),
                log: Some(output.to_owned()),
            }));
        }
    }

    fn cold_start(&mut self, reports_crashes: bool) -> Result<CaseLog, Trouble> {
        self.recent.steps.clear();
        self.server.start()?;
        self.server.supervisor.begin_case();
        Ok(Startup::new(&mut self.server, StartKind::Cold).watch(reports_crashes))
    }

    /// Restarts the program until it is fit for a request. Returns whether it is.
    fn ensure_up(&mut self, reports_crashes: bool) -> Result<bool, Trouble> {
        while self.server.restart_if_needed()? {
            self.recent.steps.clear();
            let log = Startup::new(&mut self.server, StartKind::Restart).watch(reports_crashes);
            self.keep_failed_start(&log, &self.server.supervisor.log());
        }
        Ok(self.server.supervisor.is_up() && !self.server.is_cut_off())
    }

    /// A case in which the kubelet acts. It costs a restart, so it is left out with its check.
    fn disturb(&mut self, step: &Step, history: &History<Fact>) -> Result<CaseLog, Trouble> {
        let is_sigterm = matches!(step, Step::Sigterm);
        let check = if is_sigterm { &DRAINS } else { &RELOADS_CERTIFICATE };
        let reports_crashes = history.has_check(NoCrash::INFO.name);
        if !history.has_check(check.info.name) || !self.ensure_up(reports_crashes)? {
            return Ok(CaseLog::new(&self.server.clock));
        }
        self.server.supervisor.begin_case();
        if is_sigterm {
            return Ok(self.server.terminate_during_request(reports_crashes, &self.notes));
        }
        if !self.server.profile.can_rotate || self.server.client.trust().has_met_another() {
            return Ok(CaseLog::new(&self.server.clock));
        }
        self.server.rotate_certificate(*history.purpose() == Purpose::Confirm)
    }

    fn run_steps(&mut self, steps: &[Step], history: &History<Fact>) -> Result<CaseLog, Trouble> {
        let reports_crashes = history.has_check(NoCrash::INFO.name);
        if !self.ensure_up(reports_crashes)? {
            return Ok(CaseLog::new(&self.server.clock));
        }
        self.server.supervisor.begin_case();
        let is_search = *history.purpose() == Purpose::Search;
        if is_search {
            self.observer.begin_case(&mut self.server.supervisor);
            self.cluster.take_kinds_of_call();
        }
        let wait_max = match history.purpose() {
            Purpose::Shrink { check, .. } if check == NO_HANG.info.name => {
                HANG_WAIT_MIN.max(self.server.slowest_response * HANG_WAIT_FACTOR)
            }
            _ => Duration::MAX,
        };
        let upstreams = Arc::clone(self.server.supervisor.upstreams());
        let (manifests, notes) = (self.manifests, &self.notes);
        let mut run = CaseRun {
            manifests,
            log: CaseLog::new(&self.server.clock),
            server: &mut self.server,
            cluster: &self.cluster,
            varying: &mut self.varying,
            wait_max,
            reports_crashes,
            has_upstream_fault: false,
            answered: Vec::new(),
        };
        for step in steps {
            if run.log.has_crash() && !run.server.is_running() {
                // A skipped check does not end a case: the other steps get a new process.
                if reports_crashes || !run.server.restart_if_needed()? {
                    break;
                }
                self.recent.steps.clear();
                Startup::new(run.server, StartKind::Restart).watch(reports_crashes);
                if !run.server.is_healthy() {
                    break;
                }
            }
            if run.server.is_cut_off() {
                break;
            }
            match step {
                Step::Start | Step::Sigterm | Step::Rotate => {}
                Step::Admit(admission) => {
                    self.recent.push(step);
                    Chain { manifests, notes, sender: &mut run }.admit(admission);
                }
                Step::Convert(conversion) => {
                    self.recent.push(step);
                    Chain { manifests, notes, sender: &mut run }.convert(conversion);
                }
                Step::AtOnce => run.burst(),
                Step::Upstream(fault) => {
                    upstreams.take_calls();
                    upstreams.inject(Some(fault));
                    run.has_upstream_fault = true;
                }
                Step::Wait => {
                    let events = run.server.supervisor.observe(LATE_CRASH_WAIT);
                    run.log.program_events(events);
                }
            }
        }
        if run.has_upstream_fault {
            upstreams.inject(None);
            if upstreams.take_calls().iter().any(|call| call.is_faulted) {
                run.log.tag("upstream response changed");
            }
        }
        if is_search {
            self.reached = Some(reached_by(steps, &mut run, &mut self.observer));
        }
        let mut log = run.log;
        self.last_hang.place(&mut self.server, steps, &mut log, history);
        self.recent.note_crashes(&log);
        Ok(log)
    }
}

fn trouble(cause: impl std::error::Error + Send + Sync + 'static) -> Trouble {
    Trouble::new("set up the subject", cause)
}

impl Reaching for WebhookRunner<'_> {
    fn reached(&self) -> &[Reached] {
        self.reached.as_slice()
    }

    fn can_go_on(&self) -> bool {
        self.server.supervisor.down_reason().is_none()
    }
}

impl Subject for WebhookRunner<'_> {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        checks::fresh(self.scope)
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        self.reached = None;
        self.has_just_rotated = matches!(case.steps[..], [Step::Rotate]);
        let is_cold_start = matches!(case.steps[..], [Step::Start]);
        let log = if self.server.is_cut_off() || self.server.supervisor.down_reason().is_some() {
            CaseLog::new(&self.server.clock)
        } else if is_cold_start {
            self.cold_start(history.has_check(NoCrash::INFO.name))?
        } else if let [step @ (Step::Sigterm | Step::Rotate)] = &case.steps[..] {
            self.disturb(step, history)?
        } else {
            self.run_steps(&case.steps, history)?
        };
        log.write_to(history);
        if let Some(reason) = self.server.supervisor.down_reason() {
            history.doubt(reason);
        }
        history.attach_log(|| self.server.supervisor.log());
        if history.is_violated() {
            self.last_failure =
                (serde_json::to_value(case).unwrap_or_default(), log.failing_reviews());
        }
        // This comes last, so that its requests are not in the output that the finding shows.
        if log.has_crash() && !is_cold_start {
            self.server.check_health();
        }
        Ok(())
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let mut shown = attachments::of_steps(&case.steps);
        let (failed, reviews) = &self.last_failure;
        if serde_json::to_value(case).is_ok_and(|it| it == *failed) {
            shown.extend(reviews.iter().map(|review| attachments::of_review(review)));
        }
        shown
    }

    fn context(&self, _: &Case<Step>) -> Option<Value> {
        Some(self.manifests.to_context())
    }

    fn is_slow_to_confirm(&self) -> bool {
        self.has_just_rotated
    }

    fn copier<'c>(&self) -> Option<Copier<'c, Self>>
    where
        Self: 'c,
    {
        let (manifests, setup, scope) = (self.manifests, self.setup, self.scope);
        let environment = self.server.supervisor.program().environment().clone();
        if !environment.allows_copies(&setup.launch) || self.server.profile.has_fixed_port {
            return None;
        }
        let (search, calibrate) = (self.search.clone(), self.calibrate?);
        Some(Box::new(move |cutoff| {
            let mut copy = Self::new(manifests, setup, &environment.another()?, &search, cutoff)?;
            calibrate(&mut copy)?;
            copy.scope = scope;
            Ok(copy)
        }))
    }

    fn case_leading_to(&mut self, signature: &str) -> Option<Case<Step>> {
        let mut steps = self.recent.before_crash.remove(signature)?;
        steps.push(Step::Wait);
        Some(Case::new(steps))
    }

    fn take_incidental_failure(&mut self) -> Option<FailedRun<Step>> {
        self.incidental.pop_front()
    }
}
