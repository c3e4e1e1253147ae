//! What crashloop has set up for the subject.

use crate::environment::Environment;
use crate::net::Certificates;

/// Where the subject runs, and the servers that it finds there.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    /// Its network and its clock, which the servers below must share.
    pub environment: Environment,
    /// Its certificates; by default, fresh ones.
    pub certificates: Option<Certificates>,
    /// The API server that its kubeconfig names. With none, the kubeconfig names no cluster.
    pub api: Option<ApiAccess>,
    /// The broker's port on 127.0.0.1.
    pub broker_port: Option<u16>,
    /// Each mock's name and URL.
    pub upstreams: Vec<(String, String)>,
    /// The ports that are served on every Pod's address.
    pub pod_ports: Vec<u16>,
}

impl Endpoints {
    /// The ports of all its servers.
    pub(crate) fn ports(&self) -> impl Iterator<Item = u16> {
        let urls = self.api.iter().map(|api| &api.url).chain(self.upstreams.iter().map(|it| &it.1));
        let ports = urls.filter_map(|url| url::Url::parse(url).ok()?.port());
        ports.chain(self.broker_port).chain(self.pod_ports.iter().copied())
    }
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
