//! Plays metacontroller against a hook: composite and decorator sync, finalize and customize.
//!
//! A case applies a parent and disturbs it. After each step the hook is called, its reply is
//! applied to a small model of a cluster, and it is called again with the result, until nothing
//! changes. Not modelled: server-side apply, the old revisions of a rolling update, and ETags.

mod caller;
mod checks;
mod cluster;
mod fact;
mod hook;
mod input;
mod object;
mod plan;
mod play;
mod protocol;
mod step;
mod trial;

pub use checks::checks;
pub use hook::{Hook, HookError};
pub use input::{InputError, Manifests};
