//! Holding a subject to the user's invariants, on the model or through any API server.
//!
//! A write of the subject's is to blame if an `always` is false just after it, and was not just
//! before. What others write, even in consequence, only has to be mended by the end of the run.

mod authorship;
mod guard;
mod monitor;
mod record;

pub use guard::InvariantGuard;
pub use monitor::{InvariantMonitor, InvariantResult};
pub use record::InvariantRecord;
