//! Holding the controller to the roles that its manifests ship.
//!
//! A forbidden call gets its 403. Once the controller has shown that it cannot do without the call,
//! the case starts again with that rule waived. So a missing rule gives one finding and none of its
//! consequences, and does not hide the next one.

mod account;
mod check;
mod excuse;
mod gate;
mod hearing;
mod identity;
mod remedy;
mod roles;
mod trial;

pub(crate) use account::{for_replay, for_search};
pub(crate) use check::{INFO, RbacAllows};
pub(crate) use gate::{Gate, Scene};
pub(crate) use hearing::Hearing;
pub(crate) use identity::Identity;
pub(crate) use roles::Roles;
pub(crate) use trial::try_case;
