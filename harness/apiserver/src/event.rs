//! Watch events.

use bytes::Bytes;

use crate::{Key, Object, Status};

/// The `type` of a watch event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs)]
pub enum EventKind {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

/// One line of a watch.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// What happened.
    pub kind: EventKind,
    /// The object as the client sees it; for an error, a `Status`.
    pub object: Object,
}

impl Event {
    /// An error inside the stream, such as [`Status::expired`].
    pub fn error(status: &Status) -> Self {
        Self { kind: EventKind::Error, object: Object::new(Key::default(), status.to_value()) }
    }

    /// As it goes on the wire, with its newline.
    pub fn to_line(&self) -> Bytes {
        let kind: &[u8] = match self.kind {
            EventKind::Added => b"ADDED",
            EventKind::Modified => b"MODIFIED",
            EventKind::Deleted => b"DELETED",
            EventKind::Bookmark => b"BOOKMARK",
            EventKind::Error => b"ERROR",
        };
        [br#"{"type":""#, kind, br#"","object":"#, &self.object.to_bytes(), b"}\n"].concat().into()
    }
}
