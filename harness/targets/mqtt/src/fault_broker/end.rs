//! How the reading of a connection comes to an end.

use crate::wire::Defect;

/// Why nothing more will be read.
pub(super) enum End {
    /// The client closed or reset the connection.
    Closed,
    /// It never got as far as MQTT, for this reason.
    Handshake(String),
    /// It broke a rule of WebSocket.
    Frame(Defect),
}
