//! A real kube-controller-manager beside a real API server, with our stand-in for the rest.

mod driver;
mod lag;
mod mirror;
mod setup;
mod sweep;
mod writes;

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::{Arc, Mutex};

use crashloop_core::lock;
use crashloop_program::{Endpoints, Program};
use futures::FutureExt;
use futures::future::BoxFuture;

use self::driver::{Driver, Known};
use self::mirror::{MIRRORED, list_all};
pub use self::setup::TOO_MANY_PODS;
use self::sweep::{MADE, sweep};
use super::control_plane::{find, prepare};
use crate::workloads::resources::{CLAIMS, PODS, is_workload};
use crate::workloads::stand_in::Objects;
use crate::{Answer, Api, Call, ControlPlane, ControlPlaneError, Key, Remote, Verb};
use crate::{Reach, WorkloadFault, Workloads};

const PROGRAM: &str = "kube-controller-manager";
/// It serves no port.
const FLAGS: &str = "--kubeconfig={kubeconfig} --secure-port=0 --leader-elect=false \
    --kube-api-qps=500 --kube-api-burst=500 --controllers=deployment,replicaset,\
    replicationcontroller,statefulset,daemonset,job,cronjob,endpoint,endpointslice,disruption,\
    garbagecollector,namespace,pvc-protection,pv-protection";
/// For the workloads that are installed to come to rest.
const ADVANCES_MAX: usize = 200;

/// Runs the workloads of a [`ControlPlane`]. The process goes when this is dropped.
pub struct ControllerManager {
    driver: Arc<Driver>,
    /// What the cluster held once the installed workloads had come to rest.
    installed: Arc<BTreeSet<Key>>,
    program: Mutex<Program>,
}

impl ControllerManager {
    /// Whether the program is in `$KUBEBUILDER_ASSETS` or on the PATH.
    pub fn is_installed() -> bool {
        find(PROGRAM).is_ok()
    }

    /// Starts it, and lets the workloads that `plane` holds come to rest. No fault strikes these.
    /// Install CRDs first: the garbage collector takes up to 30 seconds to learn of a new one.
    pub fn start(plane: &ControlPlane) -> Result<Self, ControlPlaneError> {
        let around = Endpoints { api: Some(plane.access()), ..Endpoints::default() };
        let mut program = prepare(PROGRAM, FLAGS, &around)?;
        let address = plane.address().clone();
        let driver = Driver { address, turn: Mutex::default(), known: Mutex::default() };
        let client = &mut plane.client();
        let failed = |program: &Program, what| ControlPlaneError::Failed {
            program: PROGRAM,
            what,
            output: program.tail(15),
        };
        let prepared = setup::add_defaults(client).and_then(|()| setup::bound_workloads(client));
        prepared.map_err(|why| failed(&program, format!("could not be set up: {why}")))?;
        program.start()?;
        let installed = setup::wait_for_controllers(client, || Some(program.exit()?.to_string()))
            .and_then(|()| come_to_rest(&driver, client))
            .and_then(|()| list_all(client, &[&MADE[..], &MIRRORED].concat()))
            .map_err(|what| failed(&program, what))?;
        let installed = Arc::new(installed.into_keys().collect());
        Ok(Self { driver: Arc::new(driver), installed, program: Mutex::new(program) })
    }

    /// The handle of one run. With `has_long_jobs`, a Job with no deadline does not complete.
    pub fn workloads(&self, has_long_jobs: bool) -> Arc<dyn Workloads> {
        lock(&self.driver.known).has_long_jobs = has_long_jobs;
        Arc::new(Managed(Arc::clone(&self.driver)))
    }

    /// `api`, with the writes through it counted as work until the controllers have reacted.
    pub fn watching<A: Api>(&self, api: A) -> impl Api + use<A> {
        let driver = Arc::clone(&self.driver);
        move |call: Call| {
            let is_write = call.is_write() && !call.is_dry_run() && !call.is_lease_or_event();
            let is_concerned = matches!(call.verb, Verb::Delete | Verb::DeleteCollection)
                || MIRRORED.contains(&call.key().resource.as_str());
            let driver = Arc::clone(&driver);
            let note = move |answer: &Answer| {
                // Taking a finalizer away may give the garbage collector work.
                let is_deletion = || match answer {
                    Answer::Done(it) => {
                        String::from_utf8_lossy(it.body()).contains("\"deletionTimestamp\"")
                    }
                    _ => true,
                };
                if is_write && (is_concerned || is_deletion()) {
                    lock(&driver.known).is_stale = true;
                }
            };
            api.send(call).inspect(note).boxed()
        }
    }

    /// Whether an object at `key` is one that [`sweep`](Self::sweep) removes.
    pub fn is_swept(&self, key: &Key) -> bool {
        MADE.contains(&key.resource.as_str()) && !self.installed.contains(key)
    }

    /// Removes what the controllers and the stand-in have made. Delete its owners first.
    pub async fn sweep(&self) {
        let installed = Arc::clone(&self.installed);
        unblock(&self.driver, move |_, client| sweep(client, &installed)).await;
    }

    /// Ends all faults, and lets the installed workloads come to rest again.
    pub async fn reset(&self) {
        unblock(&self.driver, come_to_rest).await;
    }

    /// Why runs cannot be judged any more, if they cannot.
    pub fn failure(&self) -> Option<String> {
        let exit = lock(&self.program).exit().map(|exit| format!("{PROGRAM} {exit}"));
        exit.or_else(|| lock(&self.driver.known).failure.clone())
    }

    /// Waits until the controllers have reacted to all writes so far, and moves nothing on.
    #[doc(hidden)]
    pub async fn settle(&self) {
        unblock(&self.driver, Driver::settle).await;
    }

    /// Gives Pods addresses that a real server allows in an EndpointSlice, but that are not on this
    /// machine. It is for tests in which nothing dials them.
    #[doc(hidden)]
    pub fn use_private_addresses(&self) {
        lock(&self.driver.known).memory.has_private_addresses = true;
    }
}

fn come_to_rest(driver: &Driver, client: &mut Remote) -> Result<(), String> {
    let mut known = lock(&driver.known);
    let (failure, given_up) = (known.failure.take(), take(&mut known.given_up));
    *known = Known { is_stale: true, failure, given_up, ..Known::default() };
    drop(known);
    for _ in 0..ADVANCES_MAX {
        if !driver.advance(client)? {
            break;
        }
    }
    let mut known = lock(&driver.known);
    let workloads = known.mirror.values().filter(|it| is_workload(&it.key().resource));
    known.memory.installed = Arc::new(workloads.map(|it| it.uid().into()).collect());
    Ok(())
}

async fn unblock<T: Default + Send + 'static>(
    driver: &Arc<Driver>,
    act: impl FnOnce(&Driver, &mut Remote) -> Result<T, String> + Send + 'static,
) -> T {
    let driver = Arc::clone(driver);
    let task = tokio::task::spawn_blocking(move || driver.with_client(|it| act(&driver, it)));
    task.await.unwrap_or_default()
}

struct Managed(Arc<Driver>);

impl Workloads for Managed {
    fn has_work(&self) -> bool {
        let known = lock(&self.0.known);
        known.is_stale || known.has_stage
    }

    fn advance(&self) -> BoxFuture<'_, bool> {
        unblock(&self.0, Driver::advance).boxed()
    }

    fn inject(&self, fault: WorkloadFault, reach: Reach) {
        let known = &mut *lock(&self.0.known);
        let existing = known.mirror.all(PODS).chain(known.mirror.all(CLAIMS));
        known.memory.faults.inject(fault, reach, existing);
        known.review();
    }

    fn has_struck(&self, fault: WorkloadFault) -> bool {
        lock(&self.0.known).memory.faults.struck.contains(&fault)
    }

    fn heal(&self, fault: WorkloadFault) {
        let mut known = lock(&self.0.known);
        known.memory.faults.heal(fault);
        known.review();
    }
}
