//! Reading the manifests.

mod catalog;
mod declaration;
mod definition;
mod endpoint;
mod manifests;
mod parents;

pub(crate) use catalog::Catalog;
pub(crate) use declaration::{ChildRule, Declaration, Method, ParentRule};
pub(crate) use endpoint::{Endpoint, Role};
pub use manifests::{InputError, Manifests};
pub(crate) use parents::stage;
