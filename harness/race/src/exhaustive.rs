//! Running under loom: every interleaving of at most five threads.

use crate::model::{self, Driver, Model};
use crate::thread_state::MAIN;
use crate::{Journal, Proof, runtime, unwind};
use corosensei::stack::DefaultStack;
use crashloop_core::lock;
use crashloop_core::{Check, History, Judgement, NoCrash};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, mpsc};

const MOVES_MAX: u64 = 5_000;
/// loom counts more than our moves, and must not be the first to reach its limit.
const BRANCHES_MAX: usize = 8 * MOVES_MAX as usize;

/// The bounds of an exhaustive search.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Exhaustive {
    /// Leave out executions that switch away from a running thread more often than this.
    pub preemptions_max: Option<usize>,
    /// A search that needs more is cut off, and is inconclusive.
    pub executions_max: u64,
}

impl Default for Exhaustive {
    fn default() -> Self {
        Self { preemptions_max: None, executions_max: 1_000_000 }
    }
}

/// Runs `body` under every interleaving, until it panics or deadlocks.
pub fn exhaust(body: impl Fn() + Send + Sync + 'static) -> Proof {
    Exhaustive::default().check(body)
}

/// Unwinds out of loom, which has no other way to stop early.
struct Stop;

impl Exhaustive {
    /// As [`exhaust`], within these bounds.
    pub fn check(self, body: impl Fn() + Send + Sync + 'static) -> Proof {
        let checks = || vec![Box::<NoCrash>::default() as Box<dyn Check<_>>];
        self.judge(checks, move |journal| {
            body();
            journal.fact("returns");
        })
    }

    /// Applies fresh `checks` to each execution's history, until one is violated.
    pub fn judge<F: Display + Send + 'static>(
        self,
        checks: impl Fn() -> Vec<Box<dyn Check<F>>> + Send + Sync + 'static,
        body: impl Fn(Journal<F>) + Send + Sync + 'static,
    ) -> Proof {
        unwind::install_hook();
        let shared = Arc::new(Mutex::new(Proof::new(self.preemptions_max)));
        let proof = Arc::clone(&shared);
        let execute = move || {
            let mut proof = lock(&proof);
            if proof.executions >= self.executions_max && !proof.is_decided() {
                proof.doubt = Some("the search was cut off".to_owned());
            }
            if proof.is_decided() {
                panic::resume_unwind(Box::new(Stop));
            }
            // loom gives its main thread a stack too small for ordinary code.
            let stack = DefaultStack::new(runtime::STACK_BYTES).expect("there is room for a stack");
            corosensei::on_stack(stack, || execute(&mut proof, History::new(checks()), &body));
        };
        let ended = panic::catch_unwind(AssertUnwindSafe(|| self.builder().check(execute)));
        model::replace(None);
        if let Some(payload) = ended.err().filter(|payload| !payload.is::<Stop>()) {
            panic::resume_unwind(payload);
        }
        lock(&shared).clone()
    }

    /// Every limit is set, because loom would take it from the environment and then stop in silence.
    fn builder(self) -> loom::model::Builder {
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound = self.preemptions_max;
        builder.max_branches = BRANCHES_MAX;
        builder.max_duration = None;
        builder.max_permutations = None;
        builder.checkpoint_file = None;
        builder
    }
}

fn execute<F: Display + Send + 'static>(
    proof: &mut Proof,
    history: History<F>,
    body: &impl Fn(Journal<F>),
) {
    let (sender, events) = mpsc::channel();
    let driver = Driver::Loom(vec![loom::thread::current()]);
    let sink = move |event| sender.send(event).is_ok();
    model::replace(Some(Model::new(driver, MOVES_MAX, true, sink)));
    runtime::live(MAIN, || body(Journal::NEW));
    proof.executions += 1;
    proof.doubt = model::with(|model| model.doubt.take()).flatten();
    let mut history = history.narrated();
    events.try_iter().for_each(|event| history.record(Journal::read(event)));
    for (check, judgement) in history.judgements() {
        match judgement {
            Judgement::Violated(violations) => {
                let first = violations.into_iter().next();
                proof.failure = first.map(|violation| (check.name, violation, history.timeline()));
                return;
            }
            Judgement::Untested(reason) | Judgement::Unexercised(reason) => {
                proof.untested(check.name, reason)
            }
            Judgement::Held | Judgement::Inapplicable => proof.tested(check.name),
        }
    }
}
