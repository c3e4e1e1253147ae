//! `pods/exec` and `pods/log`, answered from scripts in front of any [`Api`](crate::Api).
//!
//! No container runs, and no kubelet is dialled. The server behind is only asked for the Pod, so
//! its admission webhooks do not see these requests.

mod container;
mod in_process;
mod log;
mod scripts;
mod session;
mod spdy;
mod websocket;
mod wrapper;

pub(super) use in_process::upgrade_in_process;
pub(super) use log::Following;
pub use scripts::{PodOutput, PodRequest, PodScripts};
pub(super) use session::Session;
pub use wrapper::with_pod_scripts;
