//! Plays metacontroller against a hook: composite and decorator sync, finalize and customize.
//!
//! A case applies a parent and disturbs it. After each step the hook gets a request, its response
//! is applied to the model of the API server, and it gets another request with the result, until
//! nothing changes. Not modelled: server-side apply, the old revisions of a rolling update, and
//! ETags.

mod answer;
mod calibrate;
mod cases;
mod checks;
mod fact;
mod hook;
mod input;
mod object;
mod protocol;
mod run;
mod step;
mod write;

pub use checks::checks;
pub use hook::{Hook, HookError};
pub use input::{InputError, Manifests};
