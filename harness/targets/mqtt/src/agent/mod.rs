//! An outside program that speaks MQTT, as a subject.
//!
//! One process serves case after case, and is replaced when it fails one. A clean run first learns
//! what it does when nothing is wrong, and it is then held to that.

mod answer;
mod duties;
mod form;
mod input;
mod learn;
mod life;
mod measure;
mod mutations;
mod plan;
mod play;
mod profile;
mod search;
mod setup;
mod step;
#[cfg(test)]
mod tests;
mod trial;

pub use input::Input;
pub use measure::counts;
pub use setup::Setup;
pub use step::Step;

use crate::checks::{self, Memory};
use crate::fact::in_full;
use crate::tap::Tap;
use crate::{Duty, Fact, Recorder};
use crashloop_core::{Case, Check, Exhibit, History, Subject, Trouble, Violation, Witness};
use crashloop_program::net::Certificates;
use crashloop_program::{Endpoints, Program, Upstreams};
use life::Life;
use profile::Profile;
use serde_json::{Value, json};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use trial::{Halt, Trial};

/// What a search has to say before it ends.
#[derive(Clone, Copy, Debug)]
pub enum News<'a> {
    /// What was learnt of the agent, or left untested.
    Note(&'a str),
    /// A check has failed for a new cause. Its finding is yet to be shrunk.
    Violated {
        /// The check.
        check: &'static str,
        /// How it failed.
        violation: &'a Violation,
    },
}

/// An agent with a broker of its own. Dropping it stops the process.
pub struct Agent {
    setup: Setup,
    program: Program,
    tap: Tap,
    upstreams: Upstreams,
    life: Life,
    profile: Rc<OnceCell<Profile>>,
    memory: Rc<RefCell<Memory>>,
    recorder: Recorder,
    memory_measured: Instant,
    listener: Box<dyn Fn(News)>,
    stop: Arc<AtomicBool>,
    time_max: Option<Duration>,
    has_connected: bool,
    /// The mocks that it has called.
    called: BTreeSet<String>,
    /// It does nothing that can be judged, so no more cases are tried.
    is_hopeless: Rc<Cell<bool>>,
    /// The check and signature of each violation so far.
    seen: Rc<RefCell<BTreeSet<(&'static str, String)>>>,
    witnesses: Vec<Witness<Step>>,
    skip: Vec<String>,
    last_missed: Option<Duty>,
    /// Duties that it has missed twice in a row.
    confirmed: Vec<Duty>,
    /// The longest that it has taken to reconnect.
    slowest: Duration,
    /// How many messages it publishes, if it has been seen to come to an end.
    publishes_max: Option<u64>,
}

impl Agent {
    /// Starts the broker and the mocks. The agent itself is started by the first case.
    pub fn new(mut setup: Setup) -> Result<Self, Trouble> {
        let certificates = Certificates::generate(&[]).map_err(trouble("start the broker"))?;
        let mut tls = setup.tls.then(|| certificates.server_config());
        tls.iter_mut().for_each(|config| config.alpn_protocols.clear());
        let port = setup.launch.port.take();
        let on_port = port.map(|port| format!(" on port {port}")).unwrap_or_default();
        let tap = Tap::open(port.unwrap_or(0), tls)
            .map_err(trouble(&format!("start the broker{on_port}")))?;
        let upstreams = Upstreams::serve(&setup.upstreams).map_err(trouble("start a mock"))?;
        let endpoints = Endpoints {
            certificates: Some(certificates),
            broker_port: Some(tap.port().map_err(trouble("start the broker"))?),
            upstreams: upstreams.urls(),
            ..Endpoints::default()
        };
        Ok(Self {
            program: Program::prepare(&setup.launch, &endpoints)
                .map_err(trouble("start the agent"))?,
            setup,
            tap,
            upstreams,
            life: Life { has_ended: true, ..Life::default() },
            profile: Rc::default(),
            memory: Rc::default(),
            recorder: Recorder::start(&counts::ALL),
            memory_measured: Instant::now(),
            listener: Box::new(|_| {}),
            stop: Arc::default(),
            time_max: None,
            has_connected: false,
            called: BTreeSet::new(),
            is_hopeless: Rc::default(),
            seen: Rc::default(),
            witnesses: Vec::new(),
            skip: Vec::new(),
            last_missed: None,
            confirmed: Vec::new(),
            slowest: Duration::ZERO,
            publishes_max: None,
        })
    }

    /// Has it count into `recorder`, under the names in [`counts`], and tell `listener` its news.
    #[must_use]
    pub fn reporting(mut self, recorder: &Recorder, listener: impl Fn(News) + 'static) -> Self {
        (self.recorder, self.listener) = (recorder.clone(), Box::new(listener));
        self
    }

    fn is_interrupted(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

impl Subject for Agent {
    type Step = Step;
    type Fact = Fact;

    fn checks(&self) -> Vec<Box<dyn Check<Fact>>> {
        let mut checks = checks::all(&self.memory);
        checks.retain(|check| !self.skip.iter().any(|name| name == check.info().name));
        checks
    }

    fn run(&mut self, case: &Case<Step>, history: &mut History<Fact>) -> Result<(), Trouble> {
        let mut trial = Trial::new(self, history);
        let mut flow = trial.play(&case.steps);
        if matches!(flow, Err(Halt::Again)) {
            trial.heal();
            trial.agent.life.is_spoilt = true;
            flow = trial.play(&case.steps);
        }
        trial.heal();
        let Trial { missed, is_fresh, firsts, .. } = trial;
        self.witnesses.extend(firsts.into_iter().map(|(check, violation)| Witness {
            case: case.clone(),
            check,
            violation,
            timeline: history.timeline(),
        }));
        let is_again = std::mem::replace(&mut self.last_missed, missed) == missed;
        self.confirmed
            .extend(missed.filter(|duty| is_again && is_fresh && !self.confirmed.contains(duty)));
        if flow.is_err() || self.life.is_spoilt {
            self.program.stop();
            self.life.has_ended = true;
        }
        if let Err(Halt::Trouble(trouble)) = flow { Err(trouble) } else { Ok(()) }
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn exhibits(&self, case: &Case<Step>) -> Vec<Exhibit> {
        let good = self.profile.get().into_iter().flat_map(|profile| &profile.forms);
        let good: Vec<Input> = good.map(form::Form::input).collect();
        let exhibit = |input: &Input| {
            let sample = good.iter().find(|it| it.name == input.name && it.topic == input.topic);
            Exhibit {
                title: input.to_string(),
                text: in_full(&input.message()),
                sample: sample.filter(|it| *it != input).map(|it| in_full(&it.message())),
            }
        };
        play::inputs(&case.steps).map(exhibit).collect()
    }

    fn context(&self, _case: &Case<Step>) -> Option<Value> {
        Some(json!({ "samples": self.setup.samples }))
    }

    fn take_witness(&mut self) -> Option<Witness<Step>> {
        self.witnesses.pop()
    }
}

fn trouble<E: std::error::Error + Send + Sync + 'static>(doing: &str) -> impl Fn(E) -> Trouble {
    move |cause| Trouble::new(doing, cause)
}
