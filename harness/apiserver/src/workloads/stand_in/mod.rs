//! The stand-in for all that takes time: the scheduler, the kubelets, a volume provisioner, a cloud's
//! load balancers, and the controllers' timers.
//!
//! It is a pure function from objects to writes, so it drives the model and a real server alike.

mod addresses;
mod faults;
mod kubelet;
mod pod_status;
mod scheduler;
mod stage;
mod timers;
mod volumes;

pub(crate) use self::stage::{Memory, Stage, World, Write};
#[cfg(feature = "loopback")]
pub(crate) use self::stage::{Objects, Timer};
use super::resources::{
    BUDGETS, CLAIMS, CRON_JOBS, DEPLOYMENTS, INGRESSES, JOBS, PODS, SERVICES, VOLUMES,
};
use crate::Object;

/// The resources whose objects have stages.
pub(crate) const STAGED: [&str; 9] =
    [VOLUMES, CLAIMS, PODS, SERVICES, INGRESSES, CRON_JOBS, DEPLOYMENTS, JOBS, BUDGETS];

pub(crate) fn next_stage(world: &World, object: &Object) -> Stage {
    match object.key().resource.as_str() {
        PODS => kubelet::next(world, object),
        CLAIMS => volumes::next_of_claim(world, object),
        VOLUMES => Stage::of(volumes::next_of_volume(world, object)),
        SERVICES | INGRESSES => Stage::of(addresses::next_of_balancer(world, object)),
        _ => Stage::of(timers::running(object).map(|timer| Write::Expire(object.clone(), timer))),
    }
}

/// Sorts objects into the order in which they move within one advance. A Pod then finds its claims
/// bound, and can take the Node and the address of the Pod that it replaces.
pub(crate) fn sort_for_advance(objects: &mut [Object]) {
    objects.sort_by_cached_key(|it| {
        let rank = STAGED.iter().position(|resource| *resource == it.key().resource);
        (rank, !it.is_terminating(), it.key().clone())
    });
}
