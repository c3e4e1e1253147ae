//! Who the controller is to the API server.

use std::fmt;

use crashloop_apiserver::rbac::User;
use serde::{Deserialize, Serialize};

/// The controller's ServiceAccount. A finding holds it, so that a replay decides nothing anew.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub namespace: String,
    pub name: String,
    /// Where else the bindings put an account of this name, in manifests that leave namespaces open.
    pub other_namespaces: Vec<String>,
    /// Whether the program and its roles are in the namespaces that they would be in once deployed.
    pub is_placed: bool,
    pub is_enforced: bool,
}

impl Identity {
    pub fn user(&self) -> User {
        let within = |namespace: &String| User::service_account(namespace, &self.name);
        self.other_namespaces.iter().map(within).fold(within(&self.namespace), User::also)
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ServiceAccount {}/{}", self.namespace, self.name)
    }
}
