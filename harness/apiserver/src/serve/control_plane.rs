//! A real kube-apiserver and etcd, on loopback.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use crashloop_manifest::{Kind, Stage};
use crashloop_program::{ApiAccess, Endpoints, Launch, LaunchError, Program};
use semver::Version;
use serde_json::Value;

use super::remote::{Address, Proxy};
use super::whole_cluster;
use crate::resource::Resource;
use crate::{Api, Call, Remote, Status};
use crashloop_manifest::json::Json;

const START_TIME_MAX: Duration = Duration::from_secs(180);
const DEFINITION_TIME_MAX: Duration = Duration::from_secs(10);
const POLL_PERIOD: Duration = Duration::from_millis(50);

/// The server creates these in the background, and may say that it is ready before that.
const FIRST_OBJECTS: [&str; 5] = [
    "/api/v1/namespaces/default",
    "/api/v1/namespaces/kube-node-lease",
    "/api/v1/namespaces/kube-public",
    "/api/v1/namespaces/kube-system",
    "/api/v1/namespaces/default/services/kubernetes",
];

const ETCD_FLAGS: &str = "--data-dir={cert_dir}/etcd --listen-client-urls=http://127.0.0.1:{port} \
    --advertise-client-urls=http://127.0.0.1:{port} --listen-peer-urls=http://127.0.0.1:{probe_port}";

/// Our token is of `system:masters`, so RBAC denies only those whom a request impersonates.
const API_SERVER_FLAGS: &str = "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
    --cert-dir={cert_dir} --tls-cert-file={cert_dir}/tls.crt --tls-private-key-file={cert_dir}/tls.key \
    --token-auth-file={cert_dir}/tokens.csv --service-account-issuer=https://localhost \
    --service-account-key-file={cert_dir}/tls.crt --service-account-signing-key-file={cert_dir}/tls.key \
    --service-cluster-ip-range=10.0.0.0/16 --endpoint-reconciler-type=none \
    --authorization-mode=RBAC --allow-privileged";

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
        /// `etcd`, `kube-apiserver` or `kube-controller-manager`.
        program: &'static str,
        /// What went wrong.
        what: String,
        /// Its last lines.
        output: String,
    },
}

/// A real API server with no controllers beside it: nothing collects garbage, deletes namespaces or
/// runs Pods. It has its default admission plugins, a Node, and the default objects of its first
/// namespaces. Its processes and files go when it is dropped, and when this process dies.
#[derive(Debug)]
pub struct ControlPlane {
    address: Address,
    api_server: Program,
    etcd: Program,
}

impl ControlPlane {
    /// Starts both programs from `$KUBEBUILDER_ASSETS` or the PATH, and waits until they are ready.
    pub fn start() -> Result<Self, ControlPlaneError> {
        let mut etcd = prepare("etcd", ETCD_FLAGS, &Endpoints::default())?;
        let version = Command::new(find("etcd")?).arg("--version").output()?.stdout;
        let has_watch_cache = allows_watch_cache(&String::from_utf8_lossy(&version));
        let flags = format!(
            "{API_SERVER_FLAGS} --secure-port={{port}} --etcd-servers=http://127.0.0.1:{} \
             --watch-cache={has_watch_cache}",
            etcd.port()
        );
        let mut api_server = prepare("kube-apiserver", &flags, &Endpoints::default())?;
        let port = api_server.port();
        let token = format!("{:016x}", RandomState::new().hash_one(port));
        let tokens = api_server.fill("{cert_dir}/tokens.csv", "the token file")?;
        fs::write(tokens, format!("{token},admin,,system:masters\n"))?;
        etcd.start()?;
        api_server.start()?;
        let address = Address {
            network: Default::default(),
            port,
            certificates: api_server.certificates().clone(),
            token,
        };
        let mut plane = Self { address, api_server, etcd };
        plane.wait_until_ready()?;
        let mut client = plane.client();
        for call in whole_cluster::first_calls(plane.address.certificates.ca_pem()) {
            let response = client.send(&call).map_err(io::Error::other)?;
            if !response.status().is_success() {
                let what =
                    format!("refused to {call}: {}", String::from_utf8_lossy(response.body()));
                let output = plane.api_server.tail(15);
                return Err(ControlPlaneError::Failed { program: "kube-apiserver", what, output });
            }
        }
        Ok(plane)
    }

    fn wait_until_ready(&mut self) -> Result<(), ControlPlaneError> {
        let started = Instant::now();
        let mut client = self.client();
        let mut answers = |path| {
            client.send(&Call::new("GET", path, &Value::Null)).is_ok_and(|it| it.status() == 200)
        };
        while !(answers("/readyz") && FIRST_OBJECTS.into_iter().all(&mut answers)) {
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

    pub(super) fn address(&self) -> &Address {
        &self.address
    }

    /// A blocking client.
    pub fn client(&self) -> Remote {
        Remote::new(self.address.clone())
    }

    /// Whether the server finds `object` valid, by a dry run in the namespace `default`. Where it
    /// stops short of validation, as for a Pod with no ServiceAccount, the model decides.
    pub fn validate(&self, kind: &Kind, object: &Value) -> Result<(), String> {
        let mut sent = object.clone();
        sent.slot("metadata").remove("namespace");
        let path = Resource::new(kind.clone(), kind.api_version(), None).collection_path("default");
        let call = Call::new("POST", &format!("{path}?dryRun=All"), &sent);
        let started = Instant::now();
        let mut client = self.client();
        while let Ok(response) = client.send(&call) {
            match response.status().as_u16() {
                201 | 409 => return Ok(()),
                400 | 422 => {
                    let status = serde_json::from_slice(response.body()).unwrap_or_default();
                    return Err(Status::from_value(&status).message);
                }
                // A new CRD takes a moment to be served.
                404 if started.elapsed() < DEFINITION_TIME_MAX => thread::sleep(POLL_PERIOD),
                _ => break,
            }
        }
        kind.admit(object.clone(), Stage::Created).map(drop).map_err(|it| it.to_string())
    }

    /// A proxy that asks for JSON, parses watch events, and gives each new namespace its default
    /// objects. It and its clones belong to the tokio runtime that first uses one of them.
    pub fn api(&self) -> impl Api + Clone + use<> {
        let ca_pem = self.address.certificates.ca_pem().to_owned();
        whole_cluster::populating(Proxy::new(self.address.clone()), ca_pem)
    }
}

/// The watch cache relies on etcd's progress reports. With an etcd that sends them wrongly,
/// streaming lists fail with 500 and quiet watches with 504. `output` is that of `etcd --version`.
fn allows_watch_cache(output: &str) -> bool {
    let Some(version) = output.split_whitespace().find_map(|word| Version::parse(word).ok()) else {
        return false;
    };
    let first_sound =
        if version.minor == 4 { Version::new(3, 4, 31) } else { Version::new(3, 5, 13) };
    version >= first_sound
}

pub(super) fn find(name: &'static str) -> Result<PathBuf, ControlPlaneError> {
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates =
        assets.into_iter().chain(env::split_paths(&path)).map(|folder| folder.join(name));
    candidates.find(|file| Path::is_file(file)).ok_or(ControlPlaneError::Missing(name))
}

pub(super) fn prepare(
    name: &'static str,
    flags: &str,
    around: &Endpoints,
) -> Result<Program, ControlPlaneError> {
    let program = find(name)?;
    let mut launch =
        Launch::new([&*program.to_string_lossy()].into_iter().chain(flags.split_whitespace()));
    // None of them reads a mounted service account.
    launch.service_account_token = None;
    if name == "etcd" {
        // Its data is thrown away. A variable, because an etcd that lacks the flag ignores it.
        launch.env.push(("ETCD_UNSAFE_NO_FSYNC".into(), "true".into()));
    }
    if name == "kube-apiserver" {
        // A program may register a webhook at any host. Go sends all but loopback to the proxy, and
        // nothing can listen on port 0.
        launch.env.push(("HTTPS_PROXY".into(), "http://127.0.0.1:0".into()));
        launch.env.push(("NO_PROXY".into(), "localhost".into()));
    }
    Ok(Program::prepare(&launch, around)?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_watch_cache_is_on_from_etcd_3_4_31_and_3_5_13() {
        let allows = |version| {
            super::allows_watch_cache(&format!("etcd Version: {version}\nGo Version: go1.24.1\n"))
        };
        assert_eq!(["3.3.40", "3.4.16", "3.5.12", "unknown"].map(allows), [false; 4]);
        assert_eq!(["3.4.31", "3.5.13", "3.6.0"].map(allows), [true; 3]);
    }
}
