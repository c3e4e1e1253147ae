//! The ways in which a message can fail to be one whole event.

/// The defect of a message that should hold an event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EventError {
    /// It is plain MQTT.
    #[error("it has no CloudEvents attributes")]
    NotAnEvent,
    /// A user property has no name.
    #[error("a user property has an empty key")]
    EmptyKey,
    /// A required attribute is absent.
    #[error("the required attribute \"{0}\" is missing")]
    Missing(&'static str),
    /// A required attribute is the empty string.
    #[error("the required attribute \"{0}\" is empty")]
    Empty(&'static str),
    /// An attribute is there more than once.
    #[error("the attribute {0:?} is repeated")]
    Repeated(String),
    /// In structured mode, an attribute has a JSON type that it cannot have.
    #[error("the attribute {0:?} has the wrong JSON type")]
    WrongType(String),
    /// `specversion` names no release of the specification.
    #[error("the specversion {0:?} does not exist")]
    Version(String),
    /// `time` is a local time.
    #[error("the time {0:?} has no offset from UTC, which RFC 3339 requires")]
    LocalTime(String),
    /// In structured mode, the payload is no JSON object.
    #[error("the payload is not an event in JSON: {0}")]
    Envelope(String),
    /// The data does not fit its content type.
    #[error("the data is not {content_type}: {cause}")]
    Data {
        /// What it is said to be.
        content_type: String,
        /// Why it is not.
        cause: String,
    },
}

impl EventError {
    /// The sort of defect, without its particulars.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NotAnEvent => "no attributes",
            Self::EmptyKey => "empty key",
            Self::Missing(_) => "missing attribute",
            Self::Empty(_) => "empty attribute",
            Self::Repeated(_) => "repeated attribute",
            Self::WrongType(_) => "attribute of the wrong type",
            Self::Version(_) => "unknown specversion",
            Self::LocalTime(_) => "time with no offset",
            Self::Envelope(_) => "broken envelope",
            Self::Data { .. } => "data unlike its content type",
        }
    }
}
