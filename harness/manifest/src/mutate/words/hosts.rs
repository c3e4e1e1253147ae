//! Keeps a word from sending the program to another host.

use crate::path::{Path, Segment};

/// What an address is set to. The domain is reserved, and never resolves.
pub(super) const NO_HOST: &str = "example.invalid";

const ADDRESS_NOUNS: [&str; 14] = [
    "addr",
    "address",
    "broker",
    "dns",
    "domain",
    "endpoint",
    "fqdn",
    "host",
    "hostname",
    "nameserver",
    "proxy",
    "server",
    "uri",
    "url",
];

/// Whether `text` could be taken for a URL, a host's name or an IP address wherever it stands.
pub(super) fn is_address(text: &str) -> bool {
    let is_version = text.strip_prefix('v').is_some_and(|rest| {
        rest.split('.').all(|part| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()))
    });
    (text.contains(['.', ':', '@']) && !is_version)
        || text.contains("//")
        || text.to_ascii_lowercase().contains("localhost")
}

/// Whether the name of a place says that even a bare word there would be looked up as a host.
pub(super) fn takes_address(path: &Path) -> bool {
    let name = path.segments().iter().rev().find_map(|segment| match segment {
        Segment::Key(key) => Some(key.as_str()),
        Segment::Index(_) => None,
    });
    let name = name.unwrap_or_default();
    let lower = name.to_ascii_lowercase();
    let singulars = [Some(lower.as_str()), lower.strip_suffix('s'), lower.strip_suffix("es")];
    singulars.into_iter().flatten().any(|singular| {
        // Many words end in these two letters, so they have to be a word of their own.
        let is_ip = singular.strip_suffix("ip").is_some_and(|start| {
            !start.ends_with(char::is_alphabetic) || name[start.len()..].starts_with('I')
        });
        is_ip || ADDRESS_NOUNS.iter().any(|noun| singular.ends_with(noun))
    })
}

/// Whether a value of the sample shows that its place takes an address. An image does not.
pub(super) fn holds_address(text: &str) -> bool {
    let host =
        text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok_and(|it| it >= 80));
    text.contains("://")
        || text.parse::<std::net::IpAddr>().is_ok()
        || host.is_some_and(|(host, _)| !host.contains('/'))
        || text == "localhost"
        || [".svc", ".local"].iter().any(|end| text.ends_with(end))
}
