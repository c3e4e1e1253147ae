//! What surrounds a case in a simulation: a virtual clock, the model, and the invariants.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crashloop_apiserver::{
    Answer, Api, Call, Cluster, PodScripts, Workloads, with_pod_scripts, workloads_of,
};
use crashloop_core::{Event, Happening, lock};
use crashloop_reconcile::{Fact, Host};
use futures::FutureExt;
use futures::future::{self, BoxFuture};

use crate::clock;
use crate::invariant::InvariantMonitor;
use crate::world::{Job, Output, World};

/// Receives a run's output.
pub(crate) type Sink = Box<dyn FnMut(Output) + Send>;

/// What the executor wants done to the controller.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    Start,
    Kill,
}

pub(crate) struct SimulatedHost {
    pub cluster: Cluster,
    workloads: Option<Arc<dyn Workloads>>,
    monitor: Mutex<InvariantMonitor>,
    order: Mutex<Option<Order>>,
    sink: Mutex<Sink>,
}

impl SimulatedHost {
    pub fn new(world: &World, job: &Job, sink: Sink) -> Arc<Self> {
        let server = world.server(job.seed(), job.runs_workloads);
        let cluster = Cluster::new(server).with_clock(|| clock::unix_time().as_secs() as i64);
        let monitor = Mutex::new(InvariantMonitor::new(world.simulation.invariants.clone()));
        let workloads = job.runs_workloads.then(|| workloads_of(&cluster));
        Arc::new(Self {
            cluster,
            workloads,
            monitor,
            order: Mutex::default(),
            sink: Mutex::new(sink),
        })
    }

    /// The model, with the invariants evaluated after each write.
    pub fn api(self: &Arc<Self>) -> impl Api + use<> {
        let host = Arc::clone(self);
        let model = move |call: Call| {
            if !call.is_write() {
                return host.cluster.send(call);
            }
            let host = Arc::clone(&host);
            host.cluster.send(call).inspect(move |_| host.review()).boxed()
        };
        with_pod_scripts(model, &PodScripts::default())
    }

    pub fn take_order(&self) -> Option<Order> {
        lock(&self.order).take()
    }

    pub fn give(&self, output: Output) {
        lock(&self.sink)(output);
    }

    fn review(&self) {
        self.cluster.with(|server| lock(&self.monitor).review(server));
    }

    fn report(&self, facts: Vec<Fact>) {
        for what in facts.into_iter().map(Happening::Fact) {
            self.give(Output::Event(Event { at: self.now(), lane: "invariant".into(), what }));
        }
    }

    /// Completes when it is polled again, which is after the order has been carried out.
    fn command(&self, order: Order) -> BoxFuture<'_, ()> {
        let mut order = Some(order);
        let give = future::poll_fn(move |_| match order.take() {
            Some(order) => {
                *lock(&self.order) = Some(order);
                std::task::Poll::Pending
            }
            None => std::task::Poll::Ready(()),
        });
        give.boxed()
    }
}

impl Host for SimulatedHost {
    fn now(&self) -> Duration {
        clock::elapsed()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        tokio::time::sleep(duration).boxed()
    }

    fn start(&self) -> BoxFuture<'_, ()> {
        self.command(Order::Start)
    }

    fn kill(&self) -> BoxFuture<'_, ()> {
        self.command(Order::Kill)
    }

    fn record(&self, event: Event<Fact>) {
        let is_end = matches!(event.fact(), Some(Fact::Settled(_)));
        self.give(Output::Event(event));
        if is_end {
            self.report(self.cluster.with(|server| lock(&self.monitor).conclude(server)));
            let record = lock(&self.monitor).cel.record().clone();
            self.give(Output::Invariants(record));
        }
    }

    fn workloads(&self) -> Option<Arc<dyn Workloads>> {
        self.workloads.clone()
    }

    fn workloads_moved(&self) {
        self.review();
    }

    fn controller_wrote(&self) {
        let broken = lock(&self.monitor).blame();
        self.report(broken);
    }

    fn answer_at(&self, call: &Call, revision: u64) -> Option<Answer> {
        Some(self.cluster.answer(self.cluster.with(|server| server.handle_at(call, revision))))
    }
}
