//! The ways in which a request can end with no response.

use std::error::Error;
use std::io;
use std::time::Duration;

/// Why a request got no complete response.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// Nothing listens on the port.
    #[error("connection refused")]
    Refused,
    /// The peer reset the HTTP/2 stream.
    #[error("stream reset: {reason}")]
    Reset {
        /// The error code's name in RFC 9113, such as `INTERNAL_ERROR`.
        reason: String,
    },
    /// The peer closed the connection before the end of its response.
    #[error("connection closed before the reply was complete")]
    Closed,
    /// The time ran out.
    #[error("no reply within {0:?}")]
    TimedOut(Duration),
    /// The response, or one line of a stream, passed the limit.
    #[error("the reply is larger than the limit of {0} bytes")]
    TooLarge(usize),
    /// The handshake failed, or did not agree on the protocol that was asked for.
    #[error("TLS: {0}")]
    Tls(String),
    /// The peer sent something that is not HTTP.
    #[error("the reply is not valid HTTP: {0}")]
    Malformed(String),
    /// An error on our side, for which the peer is not to blame.
    #[error("cannot send the request: {0}")]
    Local(String),
}

fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

impl SendError {
    pub(crate) fn connecting(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ConnectionRefused => Self::Refused,
            _ if is_hang_up(&error) => Self::Closed,
            _ => Self::Local(error.to_string()),
        }
    }

    pub(crate) fn handshaking(error: io::Error) -> Self {
        if is_hang_up(&error) { Self::Closed } else { Self::Tls(error.to_string()) }
    }

    pub(crate) fn exchanging(error: hyper::Error) -> Self {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        if let Some(cause) = causes.clone().find_map(|cause| cause.downcast_ref::<h2::Error>()) {
            return match cause.reason() {
                Some(_) if cause.is_library() => Self::Malformed(cause.to_string()),
                Some(reason) if cause.is_reset() => Self::Reset { reason: format!("{reason:?}") },
                _ => Self::Closed,
            };
        }
        let bad_framing = causes.find_map(|cause| cause.downcast_ref::<io::Error>()).filter(|e| {
            matches!(e.kind(), io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput)
        });
        match bad_framing {
            Some(cause) => Self::Malformed(cause.to_string()),
            None if error.is_parse() => Self::Malformed(error.to_string()),
            None if error.is_user() => Self::Local(error.to_string()),
            None => Self::Closed,
        }
    }
}
