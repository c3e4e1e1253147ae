//! What metacontroller sends, and what it makes of a response. Nothing here has a clock or does I/O.

mod annotations;
mod decode;
mod desired;
mod flaw;
mod merge;
mod related;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub(crate) use annotations::{annotate, are_readable};
pub(crate) use desired::{DECORATOR, GENERATED_LABEL, child_selector, desired_children};
pub(crate) use flaw::{BadValue, Excuse, Flaw, Harm, InvalidField};
pub(crate) use merge::{applied, merge};
pub(crate) use related::RelatedRule;
pub(crate) use request::{Group, customize_request, sync_request};
pub(crate) use response::Response;
