//! Runs one case on this thread. Each start of the controller gets its own tokio runtime, so that a
//! kill also ends the tasks that it spawned.

use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use crashloop_apiserver::{Answer, Api, ApiService, Call};
use crashloop_core::Trouble;
use crashloop_reconcile::FaultProxy;
use futures::future::{self, LocalBoxFuture};
use futures::{FutureExt, StreamExt, stream};
use kube::Client;
use tokio::runtime::{Builder, Runtime};
use tokio::time::Instant;

use crate::host::{Order, SimulatedHost, Sink};
use crate::world::{Job, Output, World};
use crate::{clock, panics};

/// The thread must be new, since random generators are seeded once for each thread. `on_progress`
/// is called whenever the controller has nothing left to do at one instant.
pub(crate) fn run(world: &World, job: &Job, sink: Sink, on_progress: fn()) {
    let seed = job.seed();
    fastrand::seed(seed);
    clock::begin(seed);
    panics::watch();
    let host = SimulatedHost::new(world, job, sink);
    let proxy = FaultProxy::new(
        host.api(),
        host.clone(),
        &job.case,
        world.settings(job.wait),
        &world.simulation.all_skipped(job.runs_workloads),
    );
    let mut executor = pin!(proxy.execute());
    let result = loop {
        let runtime = match paused_runtime(on_progress) {
            Ok(runtime) => runtime,
            Err(cause) => break Err(Trouble::new("start a runtime", cause)),
        };
        let mut life =
            Life { world, host: &host, proxy: &proxy, controller: None, has_crashed: false };
        let end = runtime.block_on(future::poll_fn(|cx| life.poll(executor.as_mut(), cx)));
        // A killed process runs no destructors, so what goes wrong in them here does not count.
        let _ = panics::catch(|| {
            let _context = runtime.enter();
            drop(life);
        });
        runtime.shutdown_background();
        panics::take(std::task::Waker::noop());
        if let Some(result) = end {
            break result;
        }
    };
    if let Err(trouble) = result {
        host.give(Output::Trouble(trouble.to_string()));
    }
    for what in host.cluster.with(|server| server.unmodelled().clone()) {
        host.give(Output::Doubt(format!("the controller uses {what}, which is not modelled")));
    }
}

fn paused_runtime(on_progress: fn()) -> std::io::Result<Runtime> {
    thread_local!(static ORIGIN: Cell<Option<Instant>> = const { Cell::new(None) });
    let before = clock::elapsed();
    let runtime = Builder::new_current_thread()
        .enable_all()
        .start_paused(true)
        .on_thread_unpark(move || {
            clock::set_elapsed(before + ORIGIN.get().map(|it| it.elapsed()).unwrap_or_default());
            on_progress();
        })
        .build()?;
    let context = runtime.enter();
    ORIGIN.set(Some(Instant::now()));
    drop(context);
    Ok(runtime)
}

struct Life<'a> {
    world: &'a World<'a>,
    host: &'a Arc<SimulatedHost>,
    proxy: &'a FaultProxy,
    controller: Option<LocalBoxFuture<'a, String>>,
    has_crashed: bool,
}

impl Life<'_> {
    /// Ready with the run's result, or with none when the controller is to be killed.
    fn poll(
        &mut self,
        mut executor: Pin<&mut impl Future<Output = Result<(), Trouble>>>,
        cx: &mut Context,
    ) -> Poll<Option<Result<(), Trouble>>> {
        loop {
            self.poll_controller(cx);
            match panics::catch(|| executor.as_mut().poll(cx)) {
                Ok(Poll::Pending) => {}
                Ok(Poll::Ready(result)) => return Poll::Ready(Some(result)),
                Err(ours) => {
                    return Poll::Ready(Some(Err(Trouble::new("go on", ours.to_string()))));
                }
            }
            match self.host.take_order() {
                None => return Poll::Pending,
                Some(Order::Kill) => return Poll::Ready(None),
                Some(Order::Start) => self.start(),
            }
        }
    }

    fn start(&mut self) {
        let client = Client::new(ApiService::new(blameless(self.proxy, self.host)), "default");
        let start = &self.world.simulation.controller;
        let life = AssertUnwindSafe(async move { start(client).await }).catch_unwind();
        self.controller = Some(life.map(|end| end.unwrap_or("it panicked".into())).boxed_local());
    }

    fn poll_controller(&mut self, cx: &mut Context) {
        let end = self.controller.as_mut().map(|controller| controller.poll_unpin(cx));
        for crash in panics::take(cx.waker()) {
            if !(std::mem::replace(&mut self.has_crashed, true) && panics::is_echo(&crash)) {
                self.proxy.crashed(crash);
            }
        }
        if let Some(Poll::Ready(how)) = end {
            self.controller = None;
            self.proxy.exited(&how);
        }
    }
}

/// The fault proxy's API. It runs in the controller's tasks, but a panic in it is a harness error.
fn blameless(proxy: &FaultProxy, host: &Arc<SimulatedHost>) -> impl Api + use<> {
    fn guard<T>(host: &SimulatedHost, poll: impl FnOnce() -> Poll<T>, otherwise: T) -> Poll<T> {
        panics::catch(poll).unwrap_or_else(|ours| {
            host.give(Output::Trouble(format!("the API server model failed: {ours}")));
            Poll::Ready(otherwise)
        })
    }
    let (proxy, host) = (proxy.clone(), Arc::clone(host));
    move |call: Call| {
        if let Some(secret) = crashloop_apiserver::written_secret(&call) {
            host.give(Output::Secret(secret));
        }
        let (mut answer, host) = (proxy.send(call), Arc::clone(&host));
        async move {
            match future::poll_fn(|cx| guard(&host, || answer.poll_unpin(cx), Answer::Lost)).await {
                Answer::Watch(mut events) => {
                    let next =
                        move |cx: &mut Context| guard(&host, || events.poll_next_unpin(cx), None);
                    Answer::Watch(stream::poll_fn(next).boxed())
                }
                answer => answer,
            }
        }
        .boxed()
    }
}
