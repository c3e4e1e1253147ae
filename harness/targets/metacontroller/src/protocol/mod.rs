//! What metacontroller sends, and what it makes of a reply. Nothing here has a clock or does I/O.

mod annotations;
mod decode;
mod desired;
mod flaw;
mod merge;
mod related;
mod reply;
mod request;
#[cfg(test)]
mod tests;

pub(crate) use annotations::annotate;
pub(crate) use desired::{DECORATOR, child_selector, desired_children};
pub(crate) use flaw::{Excuse, Flaw, Harm};
pub(crate) use merge::{applied, merge};
pub(crate) use related::Rule;
pub(crate) use reply::Reply;
pub(crate) use request::{customize_request, sync_request};
