//! What a run needs from its environment.

use std::sync::Arc;
use std::time::Duration;

use crashloop_core::Event;
use crashloop_manifest::Kind;
use futures::future::BoxFuture;

use crate::Fact;
use crashloop_apiserver::{Answer, Call, Workloads};

/// Provides the clock, starts and kills the controller, and receives the history.
///
/// `now` and `record` are called with the run's state locked, so they must not call back into it.
pub trait Host: Send + Sync {
    /// The time since the case began.
    fn now(&self) -> Duration;

    /// Completes after `duration`, and not before [`until_idle`](Self::until_idle) would.
    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;

    /// Completes once the controller has no work in hand. A host in virtual time never needs to
    /// wait for that.
    fn until_idle(&self) -> BoxFuture<'static, ()> {
        Box::pin(async {})
    }

    /// False once waiting for [`Timeouts::age`] costs too much real time. Any sleep then ends.
    fn can_age(&self) -> bool {
        true
    }

    /// Starts the controller. It need not be ready when this completes.
    fn start(&self) -> BoxFuture<'_, ()>;

    /// Starts the controller's previous release in its place.
    fn start_previous_release(&self) -> BoxFuture<'_, ()> {
        self.start()
    }

    /// Sends the controller SIGTERM, and does not wait. False if it takes no signals.
    fn terminate(&self) -> bool {
        false
    }

    /// Those of the cluster, if they run.
    fn workloads(&self) -> Option<Arc<dyn Workloads>> {
        None
    }

    /// Called before each step, since the controller can react before the step is recorded.
    fn step_begins(&self) {}

    /// Called before and after the workloads move on, which gives the controller a new reason to act.
    fn workloads_moved(&self) {}

    /// Ends the controller with no warning. It is also called when the controller has exited.
    fn kill(&self) -> BoxFuture<'_, ()>;

    /// Takes the next event of the history.
    fn record(&self, event: Event<Fact>);

    /// Reports that the request which the server has just handled was a write by the controller.
    fn controller_wrote(&self) {}

    /// Answers a read from a past state, if the server can.
    fn answer_at(&self, _call: &Call, _revision: u64) -> Option<Answer> {
        None
    }
}

/// The settings of one run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The custom kinds.
    pub kinds: Vec<Kind>,
    /// Fields, such as `status.attempts`, that count neither as a change nor as a difference.
    pub ignored: Vec<String>,
    /// How long to wait.
    pub timeouts: Timeouts,
    /// Whether requests and watch events take a few milliseconds, as the case's seed decides.
    /// Without this, virtual time would not advance.
    pub latency: bool,
}

/// How long a run waits for the controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// The longest wait for the controller's first list or watch.
    pub start_max: Duration,
    /// The delay before a restart.
    pub restart: Duration,
    /// The controller is idle after this long with no request.
    pub rest: Duration,
    /// Replaces `rest` after a failed request, so that the retry can hit a fault too.
    pub rest_after_failure: Duration,
    /// The next step is taken after this long, even if the controller is not idle.
    pub step_max: Duration,
    /// Once the faults have healed, it has settled after this long with no change.
    pub quiet: Duration,
    /// Replaces `quiet` once the controller is busy, to avoid waiting through many periodic
    /// requeues.
    pub quiet_when_busy: Duration,
    /// The controller is busy after this many requests per object that changed nothing.
    pub busy_calls: usize,
    /// The controller has failed to settle if it makes a change this long after the faults healed.
    pub settle_max: Duration,
    /// Whether changes with pauses between them, as of a periodic requeue, may go on for ever. Then
    /// only those with no pause count, and may last for `settle_max` or `age`, whichever is longer.
    pub allows_periodic_changes: bool,
    /// The end state is not taken sooner than this after the faults have healed.
    pub age: Duration,
}
