//! Judging a run beside one that lacks what is being tried: the lag, the unhealthy workload, the
//! edit or the neighbor. Each module gives the differences that a correct controller would not show.

mod crosstalk;
mod edits;
mod honesty;
mod scene;
mod surplus;
mod which;

pub(crate) use scene::Scene;
