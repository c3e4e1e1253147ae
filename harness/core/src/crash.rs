//! A failure of the subject's own code, and what tells it from other failures.

use crate::text;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};

/// How a summary ends.
pub(crate) const DIED: &str = "; the process died";
pub(crate) const SURVIVED: &str = "; the process logged it and kept running";

/// A panic, an abort or a logged exception.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crash {
    /// Its first line, such as `panic: assignment to entry in nil map`.
    pub message: String,
    /// The top frame of the subject's own code, as `file:line`.
    pub location: Option<String>,
    /// The whole trace.
    pub trace: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) diagnosis: Option<Box<Diagnosis>>,
}

/// What is known of a crash that was read from an outside program's output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// Equal for crashes with one cause, in one build of the program.
    pub signature: String,
    /// The same without line numbers, so that it outlasts an edit elsewhere in the file.
    pub stable_signature: String,
    /// What became of the process.
    pub impact: Impact,
}

/// What a crash did to the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Impact {
    /// It printed the crash, and ended.
    Died,
    /// It printed the crash, and kept running.
    Survived,
    /// It ended with no trace. The message says how.
    Exited,
    /// It printed a runtime's error with no stack, which suggests a bug and does not prove one.
    LoggedError,
}

impl Crash {
    /// A crash of code that runs in our own process.
    #[doc(hidden)]
    pub fn new(message: String, location: Option<String>, trace: Option<String>) -> Self {
        Self { message, location, trace, diagnosis: None }
    }

    /// Equal for crashes with one cause.
    pub fn signature(&self) -> String {
        match (&self.diagnosis, &self.location) {
            (Some(diagnosis), _) => diagnosis.signature.clone(),
            (None, Some(location)) => location.clone(),
            (None, None) => text::normalise(&self.message),
        }
    }
}

impl Diagnosis {
    /// `crash`, with this diagnosis.
    pub fn attach_to(self, crash: Crash) -> Crash {
        Crash { diagnosis: Some(Box::new(self)), ..crash }
    }
}

impl Impact {
    /// That of `crash`, if it is an outside program's.
    pub fn of(crash: &Crash) -> Option<Self> {
        Some(crash.diagnosis.as_ref()?.impact)
    }
}

impl Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(location) = &self.location {
            write!(f, " ({location})")?;
        }
        f.write_str(match Impact::of(self) {
            Some(Impact::Died) => DIED,
            Some(Impact::Survived) => SURVIVED,
            Some(Impact::LoggedError) => "; the process logged it with no stack, and kept running",
            Some(Impact::Exited) | None => "",
        })
    }
}
