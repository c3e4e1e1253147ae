//! What one process of the agent has been sent, and which events it has published.
//!
//! A process serves many cases, and a check sees only one. So each history begins with a snapshot
//! of the process's past, which the checks read and the runner never changes afterwards.

mod digest;
mod echoes;
mod event_index;
mod provenance;
mod snapshot;

pub(crate) use echoes::Echoes;
pub(crate) use event_index::{EventIndex, Fingerprint};
pub(crate) use provenance::Provenance;
pub use snapshot::Transcript;
pub(crate) use snapshot::TranscriptWriter;
