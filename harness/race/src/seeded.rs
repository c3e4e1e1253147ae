//! Running under shuttle: one schedule at a time, with any number of threads.

use crate::model::{self, Driver, Model};
use crate::picker::Picker;
use crate::thread_state::{MAIN, State};
use crate::{Journal, runtime, unwind};
use crashloop_core::{
    Case, Check, Event, History, NoCrash, Origin, Outcome, Schedule, Search, Step, Subject, Trouble,
};
use shuttle::scheduler::{Scheduler, Task, TaskId};
use std::fmt::{self, Display};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

const MOVES_MAX: u64 = 20_000_000;
/// The execution runs this far ahead of whoever takes its events.
const EVENTS_AHEAD_MAX: usize = 128;

/// Runs `body` once under `schedule`, and hands each event to `deliver`, in order.
///
/// The execution itself does no I/O. `deliver` may, such as to pass a packet through a real broker
/// before it records what came out, and however long that takes, the schedule stays the same.
pub fn simulate<F: Send + 'static, G: Display>(
    schedule: &Schedule,
    history: &mut History<G>,
    body: impl FnOnce(Journal<F>) + Send + 'static,
    mut deliver: impl FnMut(Event<F>, &mut History<G>) -> Result<(), Trouble>,
) -> Result<(), Trouble> {
    unwind::install_hook();
    let (sender, events) = mpsc::sync_channel(EVENTS_AHEAD_MAX);
    let picker = Picker::new(schedule);
    let narrated = history.is_narrated();
    let execute = move || {
        let sink = move |event| sender.send(event).is_ok();
        model::replace(Some(Model::new(Driver::Shuttle(picker), MOVES_MAX, narrated, sink)));
        let body = Mutex::new(Some(body));
        shuttle::Runner::new(Obedient { done: false }, config()).run(move || {
            let body = body.lock().ok().and_then(|mut body| body.take());
            runtime::live(MAIN, || body.into_iter().for_each(|body| body(Journal::NEW)));
        });
        match model::replace(None) {
            Some(Model { driver: Driver::Shuttle(picker), doubt, .. }) => (picker.taken, doubt),
            _ => unreachable!("the model stays in place"),
        }
    };
    let execution = std::thread::Builder::new().spawn(execute);
    let execution = execution.map_err(|cause| Trouble::new("start a thread", cause))?;
    let delivered = events.into_iter().try_for_each(|event| deliver(Journal::read(event), history));
    let (turns, doubt) = execution.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    history.scheduled(turns);
    doubt.into_iter().for_each(|doubt| history.doubt(doubt));
    delivered
}

/// Runs `body` under so many schedules drawn from `seed`, and shrinks those under which it panics.
pub fn explore(
    seed: u64,
    schedules: u64,
    body: impl Fn() + Send + Sync + 'static,
) -> Result<Outcome, Trouble> {
    Search::new(seed).run(&Origin::new("race", "closure"), &mut Closure(Arc::new(body)), |n, it| {
        (n < schedules).then(|| Case::seeded(Vec::new(), it.any()))
    })
}

struct Closure(Arc<dyn Fn() + Send + Sync>);

#[derive(Clone, serde::Serialize, serde::Deserialize)]
enum NoStep {}

impl Display for NoStep {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

impl Step for NoStep {}

impl Subject for Closure {
    type Step = NoStep;
    type Fact = &'static str;

    fn checks(&self) -> Vec<Box<dyn Check<Self::Fact>>> {
        vec![Box::<NoCrash>::default()]
    }

    fn run(
        &mut self,
        case: &Case<NoStep>,
        history: &mut History<Self::Fact>,
    ) -> Result<(), Trouble> {
        let body = Arc::clone(&self.0);
        history.fact(Duration::ZERO, "main", "starts");
        let body = move |journal: Journal<_>| {
            body();
            journal.fact("returns");
            model::with(|model| {
                if model.threads.len() == 1 {
                    model.give_up("it started no thread of crashloop's");
                }
            });
        };
        simulate(&case.schedule, history, body, |event, history| {
            history.record(event);
            Ok(())
        })
    }
}

fn config() -> shuttle::Config {
    let mut config = shuttle::Config::new();
    config.stack_size = runtime::STACK_BYTES;
    config.max_steps = shuttle::MaxSteps::None;
    config.failure_persistence = shuttle::FailurePersistence::None;
    config.silence_warnings = true;
    config
}

/// Runs the thread that the picker has chosen. shuttle numbers its tasks as the model does.
struct Obedient {
    done: bool,
}

impl Scheduler for Obedient {
    fn new_execution(&mut self) -> Option<shuttle::scheduler::Schedule> {
        (!std::mem::replace(&mut self.done, true)).then(|| shuttle::scheduler::Schedule::new(0))
    }

    fn next_task(&mut self, tasks: &[&Task], _: Option<TaskId>, _: bool) -> Option<TaskId> {
        let chosen = model::with(|model| {
            let Driver::Shuttle(picker) = &model.driver else { return None };
            // shuttle asks once more before it lets a task exit.
            let is_exiting = |id: &TaskId| model.threads[usize::from(*id)].state == State::Finished;
            let exiting = tasks.iter().map(|task| task.id()).find(is_exiting);
            Some(exiting.unwrap_or(picker.picked.into()))
        });
        chosen.flatten()
    }

    fn next_u64(&mut self) -> u64 {
        0
    }
}
