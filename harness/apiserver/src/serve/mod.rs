//! The I/O layer around the model: the [`Api`] trait, a tower service, and socket servers and
//! clients.

mod cluster;
#[cfg(feature = "loopback")]
mod control_plane;
#[cfg(feature = "loopback")]
mod failures;
#[cfg(feature = "loopback")]
mod load;
#[cfg(feature = "loopback")]
mod loopback;
#[cfg(feature = "loopback")]
mod managed;
mod pods;
#[cfg(feature = "loopback")]
mod remote;
mod secret;
mod service;
mod time;
#[cfg(feature = "loopback")]
mod whole_cluster;
mod workloads;

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use http::Response;

pub use self::cluster::Cluster;
#[cfg(feature = "loopback")]
pub use self::cluster::on_program_clock;
#[cfg(feature = "loopback")]
pub use self::control_plane::{ControlPlane, ControlPlaneError};
#[cfg(feature = "loopback")]
pub use self::failures::noting_failures;
#[cfg(feature = "loopback")]
pub use self::loopback::Loopback;
#[cfg(feature = "loopback")]
pub use self::managed::{ControllerManager, TOO_MANY_PODS};
pub use self::pods::{PodOutput, PodRequest, PodScripts, with_pod_scripts};
#[cfg(feature = "loopback")]
pub use self::remote::Remote;
pub use self::secret::written_secret;
pub use self::service::ApiService;
pub use self::workloads::{Workloads, workloads_of};
use crate::{Call, Event, Status};

/// Anything that serves requests: the model, a real server, or a wrapper that records the traffic
/// of either or injects faults into it.
pub trait Api: Send + Sync + 'static {
    /// Serves one request.
    fn send(&self, call: Call) -> BoxFuture<'static, Answer>;
}

/// What a client gets for a request.
pub enum Answer {
    /// A complete response.
    Done(Response<Bytes>),
    /// A watch. The end of the stream ends it.
    Watch(BoxStream<'static, Event>),
    /// No response: the client sees its connection fail.
    Lost,
}

impl From<Status> for Answer {
    fn from(status: Status) -> Self {
        Self::Done(status.to_response())
    }
}

impl<A: Api + ?Sized> Api for Arc<A> {
    fn send(&self, call: Call) -> BoxFuture<'static, Answer> {
        (**self).send(call)
    }
}

impl<F: Fn(Call) -> BoxFuture<'static, Answer> + Send + Sync + 'static> Api for F {
    fn send(&self, call: Call) -> BoxFuture<'static, Answer> {
        self(call)
    }
}
