//! Starts, watches and stops an outside program, and recognises crashes in its output.
//!
//! A [`Launch`] says what the user asked for, and [`Endpoints`] what crashloop offers. Together
//! they make a [`Program`], which can be started any number of times. A [`Supervisor`] owns one: it
//! restarts it, and applies the one rule for which traces and exits are its fault.
//!
//! ```
//! use crashloop_program::{Launch, Program, Endpoints};
//! use std::time::Duration;
//!
//! let launch = Launch::new(["sh", "-c", "echo listening on {port}"]);
//! let mut program = Program::prepare(&launch, &Endpoints::default())?;
//! program.start()?;
//! assert!(program.wait(Duration::from_secs(60)).is_some_and(|exit| exit.is_success()));
//! assert_eq!(program.tail(1), format!("listening on {}", program.port()));
//! # Ok::<(), crashloop_program::LaunchError>(())
//! ```

mod auxv;
mod blame;
mod build;
mod cert_dir;
#[allow(unsafe_code, reason = "std has no fork")]
mod cleaner;
mod clock;
mod coverage;
mod crash;
#[allow(unsafe_code, reason = "std has no poll, and cannot close a fork's descriptors")]
mod descriptors;
mod endpoints;
mod environment;
mod exit;
mod failures;
mod fallback;
#[allow(unsafe_code, reason = "std has no fork or kill")]
mod guardian;
mod in_cluster;
mod launch;
mod listeners;
pub mod net;
mod output;
mod placeholders;
mod pod;
mod ports;
mod probe;
mod proc_file;
mod program;
mod sandbox;
mod secret_volume;
mod serving;
mod shutdown;
mod signals;
mod sockets;
mod start_failure;
mod supervisor;
#[allow(unsafe_code, reason = "std has no tgkill, and no CPU time of another process")]
mod task;
mod tcp_table;
mod temporary;
mod unreached;
mod upstream;
mod usage;
mod work_dir;

pub use blame::{Role, is_deliberate, is_excused};
pub use build::run_build;
pub use clock::{Clock, Idle, Jump, Look, Obstacle};
pub use crash::{
    CrashKind, DetectedCrash, Hang, OutputRules, crashes_in, is_runtime_error, rediagnose,
    runtime_error_in,
};
pub use endpoints::{ApiAccess, Endpoints};
pub use environment::Environment;
pub use exit::Exit;
pub use failures::{Failure, FailureLog};
pub use fallback::{CleanRun, calibrate_where_it_works};
pub use launch::{Launch, LaunchError, Mode, leads_to_a_cluster};
pub use placeholders::without_placeholders;
pub use pod::Pod;
pub use program::Program;
pub use serving::Unserved;
pub use start_failure::{GO_RUN, is_go_run, lacks_its_port};
pub use supervisor::{ProgramEvent, Supervisor};
pub use unreached::pod_port_in;
pub use upstream::{
    FindPod, MockFault, PodPorts, RedisPods, Script, ScriptedReply, UpstreamCall, UpstreamError,
    Upstreams,
};
pub use usage::Usage;
