//! The program to start, and the environment that it is given.

use crate::crash::OutputRules;
use crate::net::{CertificateError, Certificates};
use crate::pod::Pod;
use crashloop_manifest::ReadError;
use std::io;
use std::path::PathBuf;

/// Where Kubernetes mounts a pod's credentials.
const SERVICE_ACCOUNT_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// How the user wants the subject started. Placeholders work in the command, the variables' values
/// and the template.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The program and its arguments. No shell is involved.
    pub command: Vec<String>,
    /// Where it runs; by default, where we do.
    pub folder: Option<PathBuf>,
    /// More variables.
    pub env: Vec<(String, String)>,
    /// A file of which it gets a private copy, at `{template}`.
    pub template: Option<PathBuf>,
    /// Its port, if that is fixed.
    pub port: Option<u16>,
    /// Its certificate folder, if that is fixed. What was there is put back afterwards.
    pub cert_dir: Option<PathBuf>,
    /// Its readiness probe: a path on the probe port, or a URL on loopback.
    pub ready: Option<String>,
    /// It is not started while this file exists. `None` allows a mounted service account.
    pub service_account_token: Option<PathBuf>,
    /// How its output is read.
    pub rules: OutputRules,
    /// What it would get from its Pod.
    pub pod: Pod,
}

impl Launch {
    /// Runs `command` with nothing more.
    pub fn new(command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            command: command.into_iter().map(Into::into).collect(),
            folder: None,
            env: Vec::new(),
            template: None,
            port: None,
            cert_dir: None,
            ready: None,
            service_account_token: Some(SERVICE_ACCOUNT_TOKEN.into()),
            rules: OutputRules::default(),
            pod: Pod::default(),
        }
    }

    /// The program's file name, which names the subject in findings.
    pub fn name(&self) -> &str {
        self.command.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default()
    }
}

/// What crashloop has set up for the subject.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    /// Its certificates; by default, fresh ones.
    pub certificates: Option<Certificates>,
    /// The API server that its kubeconfig names. With none, the kubeconfig names no cluster.
    pub api: Option<ApiAccess>,
    /// The broker's port on 127.0.0.1.
    pub broker_port: Option<u16>,
    /// Each mock's name and URL.
    pub upstreams: Vec<(String, String)>,
}

/// How to reach an API server.
#[derive(Clone, Debug, Default)]
pub struct ApiAccess {
    /// Its URL, on loopback.
    pub url: String,
    /// Its CA's certificate, if it uses TLS.
    pub ca_pem: Option<String>,
    /// The bearer token.
    pub token: String,
}

/// Why the subject could not be started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    /// The command is empty.
    #[error("no command to run: give it after `--`, or in crashloop.toml")]
    NoCommand,
    /// The subject could reach a real cluster.
    #[error(
        "a service account is mounted at {0}, and some frameworks prefer it to KUBECONFIG, so the \
         subject could reach a real cluster; pass --allow-service-account to start it anyway"
    )]
    ServiceAccount(PathBuf),
    /// A placeholder names something that this run lacks.
    #[error("{place} uses {placeholder}, but this run has nothing for it to stand for")]
    Placeholder {
        /// Where it was written.
        place: String,
        /// With its braces.
        placeholder: String,
    },
    /// `--ready` is neither a path nor a URL on loopback.
    #[error("--ready {words:?}: {cause}")]
    Probe {
        /// What was given.
        words: String,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// Its fixed port is taken.
    #[error("port {0} is in use by another process")]
    PortInUse(u16),
    /// Another run has its certificates in the fixed folder.
    #[error(
        "--cert-dir {0} is in use by another crashloop run; wait until that has ended, or give \
         each run its own folder"
    )]
    CertDirInUse(PathBuf),
    /// A file could not be read or written.
    #[error("cannot {doing} {path}: {cause}")]
    File {
        /// The verb.
        doing: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The template is not text.
    #[error(transparent)]
    Template(#[from] ReadError),
    /// Certificates could not be made.
    #[error(transparent)]
    Certificates(#[from] CertificateError),
    /// The system would not run it.
    #[error("cannot start {program}: {cause}")]
    Spawn {
        /// The command's first word.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
}

impl LaunchError {
    pub(crate) fn file(
        doing: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        move |cause| Self::File { doing, path, cause }
    }
}

/// Whether a Kubernetes client may find a cluster through the variable `name`.
pub fn leads_to_a_cluster(name: &str) -> bool {
    let prefixes = ["KUBERNETES_SERVICE_", "KUBERNETES_PORT", "KUBERNETES_MASTER"];
    name == "KUBECONFIG" || prefixes.iter().any(|prefix| name.starts_with(prefix))
}
