//! A model of the Kubernetes API server, its admission and its workloads.
//!
//! [`ApiServer`] is the model: no clock, no I/O. [`Cluster`] shares one between async callers,
//! [`ApiService`] serves it in process, and the `loopback` feature serves it to other programs.
//!
//! ```
//! use crashloop_apiserver::ApiServer;
//! use serde_json::json;
//!
//! let mut server = ApiServer::new();
//! let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
//! let stale = server.create(&map)?;
//! let mut edited = stale.to_value();
//! edited["data"] = json!({"colour": "red"});
//! server.update(&edited)?;
//! assert_eq!(server.update(&stale).unwrap_err().reason, "Conflict");
//! # Ok::<(), crashloop_apiserver::Status>(())
//! ```

mod background;
mod bootstrap;
mod call;
mod catalog;
mod discovery;
mod dispatch;
mod event;
mod fields;
mod history;
mod identity;
mod install;
mod invariants;
mod kinds;
mod layout;
mod names;
mod object;
mod openapi;
mod patch;
mod protobuf;
pub mod rbac;
mod resource;
mod rest;
pub mod review;
mod selector;
mod serve;
mod server;
mod status;
mod store;
mod user;
mod watch;
mod webhooks;
mod workloads;

pub use background::{Background, Phase, enter_phase, keep_jobs_running};
pub use background::{advance_deletions, erase_directly, skip_uids, store_directly};
pub use bootstrap::objects::NAMESPACE_DEFAULTS;
pub use bootstrap::{complete_cluster, delete_default, is_default_object, service_account_of};
pub use call::{Call, Verb, is_auth_review, is_side_effect};
pub use dispatch::Reply;
pub use event::{Event, EventKind};
pub use fields::record_managed_fields;
pub use install::{Installation, Installed, LeftOut, client_configs, disable_webhooks};
pub use invariants::{InvariantGuard, InvariantMonitor, InvariantRecord, InvariantResult};
pub use object::{Key, Object, replied_object};
pub use rest::deletion_grace_seconds;
pub use serve::{Answer, Api, ApiService, Cluster, written_secret};
#[cfg(feature = "loopback")]
pub use serve::{ControlPlane, ControlPlaneError, Loopback, Remote, on_program_clock};
#[cfg(feature = "loopback")]
pub use serve::{ControllerManager, TOO_MANY_PODS, noting_failures};
pub use serve::{PodOutput, PodRequest, PodScripts, with_pod_scripts};
pub use serve::{Workloads, workloads_of};
pub use server::ApiServer;
pub use status::Status;
pub use store::Change;
pub use watch::Watch;
pub use webhooks::WebhookCall;
pub use workloads::{Reach, WorkloadFault, advance_workloads, has_workload_work, run_workloads};
pub use workloads::{has_fault_struck, heal_fault, inject_fault};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/api-server.md")]
struct Manual;
