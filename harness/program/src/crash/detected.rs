//! A crash as it was read, and its signatures.

use super::frame::Frame;
use crashloop_core::baseline::AMBIGUOUS;
use crashloop_core::{Crash, Diagnosis, Impact, secrets, text};
use std::time::Instant;

const MESSAGE_CHARS_MAX: usize = 300;
const TRACE_END_BYTES_MAX: usize = 8_000;

/// A crash that was seen in the subject's output, or in a response.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DetectedCrash {
    /// Its message, the top frame of the subject's own code (or else of a library), and its trace.
    pub crash: Crash,
    /// Its kind.
    pub kind: CrashKind,
    /// When its first line was read.
    pub at: Instant,
    /// For an exception: it and its causes, each as `Type: message`.
    pub(crate) chain: Vec<String>,
    pub(crate) signature: String,
    pub(super) stable_signature: String,
}

/// The kinds of crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CrashKind {
    /// A Go or Rust panic, recovered or not.
    Panic,
    /// A fatal error of the runtime, which nothing can recover.
    Fatal,
    /// A report of Go's race detector, which makes each report once in a process's life.
    Race,
    /// A Python, Java or Node trace. Programs also log these for errors that they handle.
    Exception,
    /// A runtime's error text, with no stack.
    ErrorText,
    /// A line that matches `--crash-pattern`.
    Pattern,
    /// The process ended, and left no trace.
    Exit,
}

impl DetectedCrash {
    /// A crash with no stack frame, identified only by its message.
    pub(super) fn new(kind: CrashKind, message: &str, trace: &[String]) -> Self {
        let trace =
            if trace.len() > 1 { Some(both_ends(trace.join("\n").trim_end())) } else { None };
        let message = text::abridge(message.trim(), MESSAGE_CHARS_MAX);
        let signature = normalise(&message);
        Self {
            crash: Crash::new(message, None, trace),
            kind,
            at: Instant::now(),
            chain: Vec::new(),
            stable_signature: signature.clone(),
            signature,
        }
    }

    /// Places it in `frame`. `class` is its type, such as `KeyError`: one line can fail in several
    /// ways, and one way with many messages.
    pub(super) fn raised_in(mut self, frame: Option<Frame>, class: &str) -> Self {
        let Some(frame) = frame else { return self };
        let function = frame.function.rsplit('/').next().unwrap_or_default();
        let function = if function.is_empty() { String::new() } else { format!(" in {function}") };
        // Without its number, a line is known by its text, or else by what went wrong in it.
        let line = match (&frame.source, self.kind) {
            (Some(source), _) => source.clone(),
            (None, CrashKind::Race) => String::new(),
            (None, _) => normalise(&self.crash.message),
        };
        let offset = frame.offset.as_deref().unwrap_or_default();
        self.signature = format!("{class} at {}{function}", frame.location());
        self.stable_signature = format!("{class} at {}{function}{offset}: {line}", frame.file());
        if frame.source.is_none() && frame.offset.is_none() {
            self.stable_signature += AMBIGUOUS;
        }
        self.crash.location = Some(frame.location());
        self
    }

    /// Tells it apart by `other` too, such as the bug that a catch-all handler wraps.
    pub(super) fn distinguished_by(mut self, other: &Self) -> Self {
        self.signature += &format!(", from {}", other.signature);
        self.stable_signature += &format!(", from {}", other.stable_signature);
        self
    }

    pub(crate) fn diagnosis(&self, impact: Impact) -> Diagnosis {
        let (signature, stable_signature) = (self.signature.clone(), self.stable_signature.clone());
        Diagnosis { signature, stable_signature, impact }
    }

    /// The crash for a history.
    pub fn with_impact(self, impact: Impact) -> Crash {
        self.diagnosis(impact).attach_to(self.crash)
    }

    /// Whether the runtime itself printed it, which it does only on the way out.
    pub(crate) fn ends_the_process(&self) -> bool {
        let mut lines = self.crash.trace.iter().flat_map(|trace| trace.lines());
        self.kind == CrashKind::Fatal || lines.any(|line| line.starts_with("panic: "))
    }
}

/// A saved trace has masks where a live one has secrets.
pub(super) fn normalise(message: &str) -> String {
    text::normalise(&message.replace(secrets::MASK, "0"))
}

/// The type in `Type: message`.
pub(super) fn class_of(exception: &str) -> &str {
    exception.split([':', '\n']).next().unwrap_or(exception).trim()
}

/// A panic's value may be blank, and a crash must still say something.
pub(super) fn with_value(label: &str, value: &str) -> String {
    format!("{label}: {}", if value.trim().is_empty() { "(no message)" } else { value })
}

/// Go's cause comes first, and Python's last.
fn both_ends(trace: &str) -> String {
    let head = trace.floor_char_boundary(TRACE_END_BYTES_MAX);
    let tail = trace.ceil_char_boundary(trace.len().saturating_sub(TRACE_END_BYTES_MAX));
    if head < tail {
        format!("{}\n…\n{}", &trace[..head], &trace[tail..])
    } else {
        trace.to_owned()
    }
}

/// What a line is to the trace that is being read.
pub(super) enum Fit {
    /// It is part of it.
    Inside,
    /// The line is not part of the trace, but the trace is still incomplete.
    Stray,
    /// The trace is whole, but this may be more of its message, after which a cause may follow.
    Trailing,
    /// The line is not part of the trace, and the trace is complete.
    After,
}
