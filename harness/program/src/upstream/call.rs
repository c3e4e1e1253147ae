//! A request that a mock received.

use std::fmt;

/// A request that a mock responded to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UpstreamCall {
    /// Which mock.
    pub name: String,
    /// Its method.
    pub method: String,
    /// Its path. The query is left out, unless it is why no route matched.
    pub path: String,
    /// The route of the sample that answered it. With none, it got 404.
    pub route: Option<String>,
    /// Whether a [`MockFault`](super::MockFault) changed the response.
    pub is_faulted: bool,
}

impl fmt::Display for UpstreamCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} to upstream {}", self.method, self.path, self.name)
    }
}
