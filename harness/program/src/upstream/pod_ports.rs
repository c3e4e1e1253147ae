//! What listens in every Pod: `--upstream pods:PORT=FILE`.

use super::error::UpstreamError;
use super::exchange::Exchanges;
use super::file;
use super::route::Route;
use crashloop_core::Notes;
use crashloop_manifest::WrittenDocument;
use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The replies on each port, which [`Upstreams`](super::Upstreams) serves. Clones share what they
/// have been sent.
#[derive(Clone, Debug, Default)]
pub struct PodPorts(pub(super) BTreeMap<u16, Protocol>);

#[derive(Clone, Debug)]
pub(super) enum Protocol {
    Http(Arc<[Route]>),
    Other(Arc<Exchanges>),
}

impl PodPorts {
    /// How such a name of `--upstream` starts.
    pub const PREFIX: &str = "pods:";

    /// Reads each `pods:PORT` among the values of `--upstream`, and leaves the others there.
    pub fn take_from(upstreams: &mut Vec<(String, PathBuf)>) -> Result<Self, UpstreamError> {
        let mut ports = BTreeMap::new();
        for (name, file) in upstreams.extract_if(.., |it| it.0.starts_with(Self::PREFIX)) {
            let Ok(port) = name[Self::PREFIX.len()..].parse::<NonZeroU16>() else {
                return Err(UpstreamError::NoPort(name));
            };
            if ports.insert(port.get(), Protocol::read(&file)?).is_some() {
                return Err(UpstreamError::Twice(name));
            }
        }
        Ok(Self(ports))
    }

    /// Names the bytes so far that no `request` matched.
    pub fn note(&self, notes: &Notes) {
        for (port, protocol) in &self.0 {
            if let Protocol::Other(exchanges) = protocol {
                let heading =
                    format!("sent to pods:{port} and matched by no request, so not answered");
                notes.list(&heading, exchanges.unmatched());
            }
        }
    }
}

impl Protocol {
    fn read(file: &Path) -> Result<Self, UpstreamError> {
        let documents = WrittenDocument::read_path(file)?;
        let items: Vec<_> = documents.iter().flat_map(file::items).collect();
        if items.iter().any(|(_, item)| item.get("request").or(item.get("reply")).is_some()) {
            return Ok(Self::Other(Exchanges::parse(&items)?.into()));
        }
        Ok(Self::Http(file::routes_in(&documents, file)?.into()))
    }
}
