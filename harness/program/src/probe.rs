//! The subject's readiness probe. It is asked only on a port that the subject itself has opened.

use crate::LaunchError;
use crate::net::{Certificates, Client, Network, Protocol};
use std::time::Duration;

/// Where kubebuilder's scaffold serves its probes.
const CONVENTIONAL_PORT: u16 = 8081;
const CONVENTIONAL_PATH: &str = "/readyz";
/// The kubelet's default.
const TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(crate) struct Probe {
    /// The first of them that is open is asked.
    ports: Vec<u16>,
    path: String,
    is_tls: bool,
}

impl Probe {
    pub fn conventional(probe_port: u16) -> Self {
        Self::at_path(CONVENTIONAL_PATH, probe_port)
    }

    fn at_path(path: &str, probe_port: u16) -> Self {
        Self { ports: vec![probe_port, CONVENTIONAL_PORT], path: path.to_owned(), is_tls: false }
    }

    pub fn parse(words: &str, probe_port: u16) -> Result<Self, LaunchError> {
        let refuse = |cause| LaunchError::Probe { words: words.to_owned(), cause };
        let malformed = || refuse("write a path such as /readyz, or an http or https URL");
        let uri: http::Uri = words.parse().map_err(|_| malformed())?;
        let path = uri.path_and_query().map_or("/", |path| path.as_str());
        let is_tls = match uri.scheme_str() {
            None if words.starts_with('/') => return Ok(Self::at_path(path, probe_port)),
            Some("http") => false,
            Some("https") => true,
            _ => return Err(malformed()),
        };
        if !matches!(uri.host(), Some("127.0.0.1" | "localhost")) {
            return Err(refuse("its host must be 127.0.0.1 or localhost"));
        }
        let port = uri.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
        Ok(Self { ports: vec![port], path: path.to_owned(), is_tls })
    }

    /// The status of the probe's response, or 0 if there was none. `None` if none of its ports is
    /// among `open`.
    pub fn ask(&self, network: &Network, open: &[u16], certificates: &Certificates) -> Option<u16> {
        let port = *self.ports.iter().find(|port| open.contains(port))?;
        let client =
            Client::new(port).network(network).timeout(TIMEOUT).protocol(Protocol::Negotiated);
        let mut client = if self.is_tls { client.tls(certificates) } else { client };
        Some(client.get(&self.path).map_or(0, |reply| reply.status().as_u16()))
    }
}

/// What the kubelet counts as success.
pub(crate) fn passes(status: u16) -> bool {
    (200..400).contains(&status)
}
