//! A real kube-apiserver and etcd, on loopback.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use crashloop_net::free_port;
use crashloop_process::{ApiAccess, Launch, LaunchError, Program, Surroundings};
use serde_json::Value;

use super::remote::{Address, Proxy};
use crate::{Api, Call, Remote};

const START_TIME_MAX: Duration = Duration::from_secs(180);
const POLL_PERIOD: Duration = Duration::from_millis(50);

const ETCD_FLAGS: &str = "--data-dir={cert_dir}/etcd --listen-client-urls=http://127.0.0.1:{port} \
    --advertise-client-urls=http://127.0.0.1:{port} --listen-peer-urls=http://127.0.0.1:{probe_port}";

/// The watch cache needs a newer etcd than some systems have. Nothing makes service accounts, so
/// the plugin that demands them is off, as in envtest.
const API_SERVER_FLAGS: &str = "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
    --cert-dir={cert_dir} --tls-cert-file={cert_dir}/tls.crt --tls-private-key-file={cert_dir}/tls.key \
    --token-auth-file={cert_dir}/tokens.csv --service-account-issuer=https://localhost \
    --service-account-key-file={cert_dir}/tls.crt --service-account-signing-key-file={cert_dir}/tls.key \
    --service-cluster-ip-range=10.0.0.0/16 --endpoint-reconciler-type=none --watch-cache=false \
    --disable-admission-plugins=ServiceAccount --allow-privileged";

/// Why the real control plane is not running.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControlPlaneError {
    /// One of the two programs is not installed.
    #[error(
        "{0} is neither in $KUBEBUILDER_ASSETS nor on the PATH; get it with \
         `export KUBEBUILDER_ASSETS=$(setup-envtest use -p path)`, or install the conda-forge \
         packages kubernetes-server and etcd"
    )]
    Missing(&'static str),
    /// It could not be started.
    #[error(transparent)]
    Launch(#[from] LaunchError),
    /// Its port or its token file could not be set up.
    #[error("cannot prepare the control plane: {0}")]
    Prepare(#[from] io::Error),
    /// It ended, or did not become ready in time.
    #[error("{program} {what}; its last output:\n{output}")]
    Failed {
        /// `etcd` or `kube-apiserver`.
        program: &'static str,
        /// What went wrong.
        what: String,
        /// Its last lines.
        output: String,
    },
}

/// A real API server with no controllers beside it: nothing collects garbage, deletes namespaces or
/// runs Pods. Its processes and files go when it is dropped, and when this process dies.
#[derive(Debug)]
pub struct ControlPlane {
    address: Address,
    api_server: Program,
    etcd: Program,
}

impl ControlPlane {
    /// Starts both programs from `$KUBEBUILDER_ASSETS` or the PATH, and waits until they are ready.
    pub fn start() -> Result<Self, ControlPlaneError> {
        let mut etcd = prepare("etcd", ETCD_FLAGS)?;
        let port = free_port()?;
        let flags = format!(
            "{API_SERVER_FLAGS} --secure-port={port} --etcd-servers=http://127.0.0.1:{}",
            etcd.port()
        );
        let mut api_server = prepare("kube-apiserver", &flags)?;
        let token = format!("{:016x}", RandomState::new().hash_one(port));
        let tokens = api_server.fill("{cert_dir}/tokens.csv", "the token file")?;
        fs::write(tokens, format!("{token},crashloop,crashloop,system:masters\n"))?;
        etcd.start()?;
        api_server.start()?;
        let address = Address { port, certificates: api_server.certificates().clone(), token };
        let mut plane = Self { address, api_server, etcd };
        plane.wait_until_ready()?;
        Ok(plane)
    }

    fn wait_until_ready(&mut self) -> Result<(), ControlPlaneError> {
        let (started, mut client) = (Instant::now(), self.client());
        let mut answers = |path| {
            client.send(&Call::new("GET", path, &Value::Null)).is_ok_and(|it| it.status() == 200)
        };
        while !(answers("/readyz") && answers("/api/v1/namespaces/default")) {
            for (name, program) in
                [("etcd", &mut self.etcd), ("kube-apiserver", &mut self.api_server)]
            {
                let what = match program.exit() {
                    Some(exit) => exit.to_string(),
                    None if name != "etcd" && started.elapsed() > START_TIME_MAX => {
                        format!("was not ready within {START_TIME_MAX:?}")
                    }
                    None => continue,
                };
                return Err(ControlPlaneError::Failed {
                    program: name,
                    what,
                    output: program.tail(15),
                });
            }
            thread::sleep(POLL_PERIOD);
        }
        Ok(())
    }

    /// What a kubeconfig should say to reach it directly.
    pub fn access(&self) -> ApiAccess {
        self.address.access()
    }

    /// A blocking client.
    pub fn client(&self) -> Remote {
        Remote::new(self.address.clone())
    }

    /// A proxy that asks for JSON and parses watch events. It and its clones belong to the tokio
    /// runtime that first uses one of them.
    pub fn api(&self) -> impl Api + Clone + use<> {
        Proxy::new(self.address.clone())
    }
}

fn prepare(name: &'static str, flags: &str) -> Result<Program, ControlPlaneError> {
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates =
        assets.into_iter().chain(env::split_paths(&path)).map(|folder| folder.join(name));
    let program =
        candidates.find(|file| Path::is_file(file)).ok_or(ControlPlaneError::Missing(name))?;
    let mut launch =
        Launch::new([&*program.to_string_lossy()].into_iter().chain(flags.split_whitespace()));
    // Neither program reads a mounted service account.
    launch.service_account_token = None;
    if name == "etcd" {
        // Its data is thrown away. A variable, because an etcd that lacks the flag ignores it.
        launch.env.push(("ETCD_UNSAFE_NO_FSYNC".into(), "true".into()));
    }
    Ok(Program::prepare(&launch, &Surroundings::default())?)
}
