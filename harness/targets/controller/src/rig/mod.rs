//! Running one case: a fresh cluster, a fresh process, and a trial between them.

mod activity;
mod blame;
mod front;
mod stage;
mod tempo;
mod watcher;

use std::mem::take;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crashloop_core::{Case, Happening, Trouble};
use crashloop_manifest::Kind;
use crashloop_program::{Endpoints, MockFault, Program, UpstreamCall, Upstreams};
use crashloop_reconcile::{self as trial, Fact, ObjectName, Pace, Run, Settings, Step, Trial};
use futures::future::{Either, select};

use self::activity::Debt;
use self::front::{Front, Gate, timed};
use self::stage::Stage;
pub(crate) use self::tempo::Tempo;
use crate::cluster::{Installation, Source, Webhooks, validate_samples};
use crate::manifests::fill;
use crate::{Error, Setup, lock};

/// Outlasts a requeue after 30 s.
const PAUSE_MAX: Duration = Duration::from_secs(35);
/// Outlasts a retry after a minute.
const RETRY_PAUSE_MAX: Duration = Duration::from_secs(65);

pub(crate) struct Rig {
    pub lessons: Lessons,
    /// For the next run alone. Without it, a run is one that others are compared with.
    pub next: Option<Staging>,
    /// Stands in for the next run, which has been made already.
    pub recorded: Option<Run>,
    pub last: Aftermath,
    pub upstreams: Arc<Upstreams>,
    pub left_out: Vec<ObjectName>,
    pub settle: Option<Duration>,
    /// The longest pause before a write, once a run with no faults has been waited out.
    pause_seen: Option<Duration>,
    stop: Arc<AtomicBool>,
    has_probe: bool,
    kinds: Vec<Kind>,
    program: Arc<Mutex<Program>>,
    source: Source,
    front: Front,
}

/// What the first runs taught.
#[derive(Clone, Copy)]
pub(crate) struct Lessons {
    pub tempo: Tempo,
    pub has_started: bool,
    /// It uses the processor even at rest, so that tells nothing.
    pub always_computes: bool,
}

/// How one case is to be run.
#[derive(Clone, Default)]
pub(crate) struct Staging {
    pub tempo: Tempo,
    pub mock_fault: Option<MockFault>,
    /// How long to wait for a first answer to the changes.
    pub reaction_max: Option<Duration>,
    /// How long to wait for one more write, once the faults have healed.
    pub late_write_max: Option<Duration>,
    /// The signature of a crash after which nothing more is of interest.
    pub last_crash: Option<String>,
    steps: usize,
}

impl Staging {
    pub fn new(tempo: Tempo, mock_fault: Option<MockFault>) -> Self {
        Self { tempo, mock_fault, ..Self::default() }
    }
}

/// What the last staged run showed, beside its history.
#[derive(Default)]
pub(crate) struct Aftermath {
    pub seen: Tempo,
    /// Each with the number of changes that came before it.
    pub upstream_calls: Vec<(usize, UpstreamCall)>,
    /// The ports that it opened without being told to.
    pub own_ports: Vec<u16>,
    pub has_met_twist: bool,
    pub never_rested: bool,
    pub awaits_a_write: bool,
    awaits_a_retry: bool,
}

impl Rig {
    pub fn new(setup: &Setup, lessons: Lessons, stop: &Arc<AtomicBool>) -> Result<Self, Error> {
        let upstreams = Upstreams::serve(&setup.upstreams)?;
        let mut installation = Installation::new(&setup.manifests, &upstreams.urls())?;
        let left_out = take(&mut installation.left_out);
        let front = Front::start()?;
        let api = Some(front.access());
        let endpoints = Endpoints { api, upstreams: upstreams.urls(), ..Endpoints::default() };
        let program = Arc::new(Mutex::new(Program::prepare(&setup.launch, &endpoints)?));
        let (webhooks, ca_pem) =
            (Webhooks(Arc::clone(&program)), front.access().ca_pem.unwrap_or_default());
        let source = Source::new(installation, webhooks, setup.is_real, &ca_pem, &front.runtime)?;
        validate_samples(&setup.manifests, source.control_plane())?;
        Ok(Self {
            lessons,
            next: None,
            recorded: None,
            last: Aftermath::default(),
            upstreams: Arc::new(upstreams),
            left_out,
            settle: setup.settle,
            pause_seen: None,
            stop: Arc::clone(stop),
            has_probe: setup.launch.ready.is_some(),
            kinds: setup.manifests.kinds()?,
            program,
            source,
            front,
        })
    }

    /// The longest that a sound controller would pause, given how the last case went.
    pub fn pause_max(&self) -> Duration {
        self.settle.unwrap_or(if self.last.awaits_a_retry { RETRY_PAUSE_MAX } else { PAUSE_MAX })
    }

    pub fn stage(
        &mut self,
        case: &Case<Step>,
        mut staging: Staging,
    ) -> Result<(Run, Aftermath), Trouble> {
        let mut case = case.clone();
        for step in &mut case.steps {
            if let (Step::Apply { object, .. }, urls @ [_, ..]) = (step, &self.upstreams.urls()[..])
            {
                fill(Arc::make_mut(&mut object.sample), urls);
            }
        }
        staging.steps = case.steps.len();
        self.upstreams.take_calls();
        self.upstreams.inject(staging.mock_fault.as_ref());
        let patience = staging.tempo.patience(case.steps.len(), self.settle);
        let (backend, activity) = (self.source.open(), Arc::default());
        let api = Arc::new(timed(Arc::clone(&backend.api), &activity));
        let stage = Arc::new_cyclic(|this| Stage {
            this: this.clone(),
            began: Instant::now(),
            program: Arc::clone(&self.program),
            upstreams: Arc::clone(&self.upstreams),
            backend,
            gate: Gate { api, activity, leases: Arc::default() },
            tempo: staging.tempo,
            staging,
            lessons: self.lessons,
            settle: self.settle,
            has_probe: self.has_probe,
            trial: Mutex::default(),
            record: Mutex::default(),
        });
        let settings =
            Settings { kinds: self.kinds.clone(), ignored: Vec::new(), patience, latency: false };
        let trial = Trial::new(Arc::clone(&stage.gate.api), stage.clone(), &case, settings);
        let (played, own_ports) = self.front.runtime.block_on(async {
            let playing = pin!(self.play(&stage, trial, patience.start_max));
            let played = match select(playing, pin!(stage.watch(&self.stop))).await {
                Either::Left((played, _)) => played,
                Either::Right(_) => Ok(()),
            };
            (played, self.strike(&stage).await)
        });
        let (record, activity) = (take(&mut *lock(&stage.record)), lock(&stage.gate.activity));
        record.trouble.map_or(played, Err)?;
        let aftermath = Aftermath {
            seen: activity.seen,
            upstream_calls: record.upstream_calls,
            own_ports,
            has_met_twist: record.has_met_twist,
            never_rested: record.has_outlasted_a_hold && activity.lull().is_zero(),
            awaits_a_write: activity.owes(&Debt::Reaction),
            awaits_a_retry: record.has_excused_a_trace
                || activity.owes(&Debt::Retry)
                || activity.owes(&Debt::UpstreamRetry),
        };
        let mut run = Run { events: record.events, doubts: record.doubts };
        // After a crash, or beside an upstream that stays wrong, no end state is to be expected.
        if has_crashed(&run)
            || stage.staging.mock_fault.as_ref().is_some_and(|it| !it.is_transient())
        {
            let is_end = |it: &Fact| {
                matches!(it, Fact::Settled(_) | Fact::Stuck { .. } | Fact::Restless { .. })
            };
            run.events.retain(|event| !event.fact().is_some_and(is_end));
        }
        Ok((run, aftermath))
    }

    async fn play(&self, stage: &Stage, trial: Trial, start_max: Duration) -> Result<(), Trouble> {
        *lock(&stage.trial) = Some(trial.clone());
        self.front.lead_to(Some(Gate { api: Arc::new(trial.clone()), ..stage.gate.clone() }));
        trial.conduct().await?;
        stage.look_at_process();
        let so_far = Run { events: lock(&stage.record).events.clone(), doubts: Vec::new() };
        if has_crashed(&so_far) && !so_far.facts().any(|fact| *fact == Fact::CrashLoop) {
            *lock(&stage.trial) = None;
            self.front.lead_to(Some(stage.gate.clone()));
            stage.try_restart(start_max).await;
        }
        Ok(())
    }

    /// Ends the process and undoes the run. Returns the ports that it had opened by itself.
    async fn strike(&self, stage: &Stage) -> Vec<u16> {
        let own_ports = {
            let mut program = lock(&self.program);
            let mut ports =
                if self.lessons.has_started { Vec::new() } else { program.listening_ports() };
            ports.retain(|port| ![program.port(), program.probe_port()].contains(port));
            program.stop();
            ports
        };
        self.front.lead_to(None);
        *lock(&stage.trial) = None;
        self.upstreams.inject(None);
        // The last calls of this process must not reach the next run.
        tokio::time::sleep(stage::POLL).await;
        let doubts = self.source.close(&stage.backend).await;
        lock(&stage.record).doubts.extend(doubts);
        own_ports
    }

    /// One run with no faults is waited out. The rest wait only as long as that one needed.
    fn reference(&mut self, case: &Case<Step>, pace: Pace) -> Result<Run, Trouble> {
        let mut tempo = self.lessons.tempo.careful();
        if pace == Pace::Patient {
            let pause =
                self.pause_seen.map_or(self.settle.unwrap_or(PAUSE_MAX), |seen| seen * 3 / 2);
            tempo =
                tempo.or_longer(Tempo { quiet: pause, ..self.lessons.tempo.steady(self.settle) });
        }
        let (run, aftermath) = self.stage(case, Staging::new(tempo, None))?;
        if pace == Pace::Patient {
            self.pause_seen = self.pause_seen.max(Some(aftermath.seen.quiet));
        }
        Ok(run)
    }
}

impl trial::Rig for Rig {
    fn run(&mut self, case: &Case<Step>, pace: Pace, _narrated: bool) -> Result<Run, Trouble> {
        if let Some(run) = self.recorded.take() {
            return Ok(run);
        }
        let Some(staging) = self.next.take() else { return self.reference(case, pace) };
        let run;
        (run, self.last) = self.stage(case, staging)?;
        Ok(run)
    }

    fn is_exact(&self) -> bool {
        false
    }
}

pub(crate) fn has_crashed(run: &Run) -> bool {
    run.events.iter().any(|event| matches!(event.what, Happening::Crash(_)))
}
