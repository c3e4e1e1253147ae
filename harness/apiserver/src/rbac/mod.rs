//! Role-based access control: what a user may do, as kube-apiserver decides it.
//!
//! The server itself asks for no credentials. Whoever stands between it and a client asks this
//! module about each call, so it works in front of the model and of a real server alike.
//!
//! The Node and webhook authorizers are not modelled, nor the permissions that admission plugins
//! ask for, such as `update` on an owner's `finalizers`.

mod defaults;
mod escalation;
mod grants;
mod permission;
mod policy;
mod review;
mod user;
mod verdict;

pub use grants::{Grant, Grants};
pub use permission::Permission;
pub use policy::{Policy, ROLE_KINDS};
pub use review::answer_review;
pub use user::User;
pub use verdict::{Denial, authorize};

/// The API group of roles and bindings.
pub const GROUP: &str = "rbac.authorization.k8s.io";
