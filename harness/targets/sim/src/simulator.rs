//! Running cases in worker processes where that is possible, and making sure that they repeat.

use std::sync::mpsc;
use std::thread;

use crashloop_apiserver::InvariantRecord;
use crashloop_core::{Case, Event, Happening, Trouble};
use crashloop_reconcile::{CaseRunner, Fact, Run, Step, Wait};
use serde_json::{Value, json};

use crate::exact::Worker;
use crate::runtime;
use crate::world::{Job, Output, World};

/// Runs 1, 2, 4, 8 and so on are repeated to check determinism, and so is one run in this many.
const PROBE_INTERVAL: u64 = 100;
/// The key by which a finding says in which kind of cluster it was found.
pub(crate) const RUNS_WORKLOADS: &str = "runs_workloads";
pub(crate) const STACK_BYTES: usize = 8 << 20;

pub(crate) struct Simulator<'a> {
    world: &'a World<'a>,
    /// Two workers, since a controller may depend on something that differs only between processes.
    /// The error says why there are none.
    workers: Result<[Worker; 2], String>,
    jobs: u64,
    pub runs: u64,
    /// Where two runs of one case first differed.
    pub nondeterminism: Option<String>,
    /// The first reason why a run could not be judged, after which the search cannot pass.
    pub doubt: Option<String>,
    /// What the controller printed in the last narrated run.
    pub printed: String,
    pub invariants: InvariantRecord,
    runs_workloads: bool,
}

impl<'a> Simulator<'a> {
    pub fn new(world: &'a World<'a>, runs_workloads: bool) -> Self {
        let workers = if std::env::var_os("CRASHLOOP_IN_PROCESS").is_some() {
            Err("CRASHLOOP_IN_PROCESS is set".to_owned())
        } else {
            Worker::start().and_then(|first| Ok([first, Worker::start()?]))
        };
        let (jobs, runs, nondeterminism, doubt, printed, invariants) = Default::default();
        Self {
            world,
            workers,
            jobs,
            runs,
            nondeterminism,
            doubt,
            printed,
            invariants,
            runs_workloads,
        }
    }

    /// Why no run can be exact, if so.
    pub fn inexactness(&self) -> Option<&str> {
        self.workers.as_ref().err().map(String::as_str)
    }

    /// One run with short waits, not repeated to check determinism.
    pub fn run_once(&mut self, case: &Case<Step>) -> Result<Run, Trouble> {
        self.run_on(0, &self.job(case, Wait::Short, false))
    }

    fn job(&self, case: &Case<Step>, wait: Wait, is_narrated: bool) -> Job {
        Job { case: case.clone(), wait, is_narrated, runs_workloads: self.runs_workloads }
    }

    fn run_on(&mut self, worker: usize, job: &Job) -> Result<Run, Trouble> {
        self.runs += 1;
        let outputs = match &mut self.workers {
            Ok(workers) => {
                let (outputs, printed) = workers[worker].run(job)?;
                if job.is_narrated {
                    self.printed = printed;
                }
                outputs
            }
            Err(_) => in_process(self.world, job)?,
        };
        let mut run = Run::default();
        for output in outputs {
            match output {
                Output::Event(event) => run.events.push(event),
                Output::Secret(secret) => crashloop_manifest::learn_secrets(&secret),
                Output::Invariants(record) => self.invariants.merge(record),
                Output::Doubt(doubt) => run.doubts.push(doubt),
                Output::Trouble(cause) => return Err(Trouble::new("run a case", cause)),
            }
        }
        Ok(run)
    }
}

impl CaseRunner for Simulator<'_> {
    fn run(&mut self, case: &Case<Step>, wait: Wait, is_narrated: bool) -> Result<Run, Trouble> {
        let job = self.job(case, wait, is_narrated);
        self.jobs += 1;
        let is_probe = self.jobs.is_power_of_two() || self.jobs.is_multiple_of(PROBE_INTERVAL);
        let run = self.run_on(0, &job)?;
        if let Some(doubt) = run.doubts.first() {
            self.doubt.get_or_insert_with(|| doubt.clone());
        } else if is_probe && self.is_exact() {
            let again = self.run_on(1, &job)?;
            self.nondeterminism = divergence(&run, &again);
        }
        // A finding is narrated twice, and is exact only if two processes agree on it.
        if let (true, Ok(workers)) = (is_narrated, &mut self.workers) {
            workers.swap(0, 1);
        }
        Ok(run)
    }

    fn context(&self) -> Option<Value> {
        self.runs_workloads.then(|| json!({RUNS_WORKLOADS: true}))
    }

    fn is_exact(&self) -> bool {
        self.workers.is_ok() && self.nondeterminism.is_none()
    }
}

fn in_process(world: &World, job: &Job) -> Result<Vec<Output>, Trouble> {
    let (sender, outputs) = mpsc::channel();
    let sink = Box::new(move |output| drop(sender.send(output)));
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        let running = thread.spawn_scoped(scope, || runtime::run(world, job, sink, || {}));
        let running = running.map_err(|cause| Trouble::new("start a thread", cause))?;
        running.join().map_err(|_| Trouble::new("run a case", "the simulator panicked"))
    })?;
    Ok(outputs.try_iter().collect())
}

fn divergence(one: &Run, other: &Run) -> Option<String> {
    let length = one.events.len().max(other.events.len());
    let index = (0..length).find(|index| one.events.get(*index) != other.events.get(*index))?;
    let (one, other) = (one.events.get(index), other.events.get(index));
    if let (Some(Fact::Settled(one)), Some(Fact::Settled(other))) =
        (one.and_then(Event::fact), other.and_then(Event::fact))
        && let Some(field) = one.first_difference(other)
    {
        return Some(format!("{field} ended up different"));
    }
    Some(format!("event {} was {}, then {}", index + 1, words(one), words(other)))
}

fn words(event: Option<&Event<Fact>>) -> String {
    let Some(Event { at, what, .. }) = event else { return "the end".to_owned() };
    let what = match what {
        Happening::Fact(fact) => fact.to_string(),
        Happening::Crash(crash) => crash.to_string(),
        Happening::Note(note) => note.clone(),
    };
    format!("\"{what}\" at {:.3}s", at.as_secs_f64())
}
