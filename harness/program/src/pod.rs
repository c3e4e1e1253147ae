//! What a program gets from the Pod that it would run in.

use std::path::PathBuf;

/// The part of a Pod that its container can see. Its text is used as it is, with no placeholders.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    /// What the service account's `namespace` file says; by default, `default`.
    pub namespace: Option<String>,
    /// Whether the kubeconfig names that namespace too, and not `default`.
    pub is_from_deployment: bool,
    /// The name of its ServiceAccount, if a Deployment says how it runs.
    pub service_account: Option<String>,
    /// The container's variables. Those of crashloop and of `--env` come after them.
    pub env: Vec<(String, String)>,
    /// The container's arguments, for which a word `{args}` stands.
    pub args: Option<Vec<String>>,
    /// The files of its volumes, by absolute path. Only a sandbox can hold them.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// The absolute paths of its volumes that are folders, which may be empty.
    pub folders: Vec<PathBuf>,
    /// Those of `folders` whose Secret something like cert-manager would make or fill. They get
    /// crashloop's serving certificates.
    pub cert_dirs: Vec<PathBuf>,
}

impl Pod {
    /// The namespace that it runs in.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }
}
