//! The requests and conversions that cases are made of, and their order.

mod admission;
mod conversion;
mod plan;

pub(crate) use admission::{other_request, request_like};
pub(crate) use plan::{Plan, smoke_steps};
