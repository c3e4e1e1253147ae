//! What a trial needs from its endpoints.

use std::time::Duration;

use crashloop_core::Event;
use crashloop_manifest::Kind;
use futures::future::BoxFuture;

use crate::Fact;
use crashloop_apiserver::{Answer, Call};

/// The clock, the controller's life, and where the history goes.
///
/// `now` and `record` are called with the trial locked, so they must not call back into it.
pub trait Host: Send + Sync {
    /// The time since the case began.
    fn now(&self) -> Duration;

    /// Completes after `duration`.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;

    /// Starts the controller. It need not be ready when this completes.
    fn start(&self) -> BoxFuture<'_, ()>;

    /// Ends the controller with no warning. It is also called when the controller has exited.
    fn kill(&self) -> BoxFuture<'_, ()>;

    /// Takes the next event of the history.
    fn record(&self, event: Event<Fact>);

    /// Says that the call which the server has just answered was a write of the controller's.
    fn controller_wrote(&self) {}

    /// Answers a read from a past state, if the server can.
    fn answer_at(&self, _call: &Call, _revision: u64) -> Option<Answer> {
        None
    }
}

/// How one trial is run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The custom kinds.
    pub kinds: Vec<Kind>,
    /// Fields, such as `status.attempts`, that count neither as a change nor as a difference.
    pub ignored: Vec<String>,
    /// How long to wait.
    pub timeouts: Timeouts,
    /// Whether calls and watch events take some milliseconds, as the case's seed decides. Virtual
    /// time needs that in order to pass.
    pub latency: bool,
}

/// How long a trial waits for the controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// For its first list or watch.
    pub start_max: Duration,
    /// Before it is started again.
    pub restart: Duration,
    /// It is at rest after this long with no call.
    pub rest: Duration,
    /// The same after a failed call, so that the retry can meet a fault too.
    pub rest_after_failure: Duration,
    /// The next step is taken after this long, at rest or not.
    pub step_max: Duration,
    /// Once the faults have healed, it has settled after this long with no change.
    pub quiet: Duration,
    /// The same once it is busy, which spares waiting through many periodic requeues.
    pub quiet_when_busy: Duration,
    /// It is busy after this many calls for each object that changed nothing.
    pub busy_calls: usize,
    /// It is restless if it makes a change this long after the faults healed.
    pub settle_max: Duration,
}
