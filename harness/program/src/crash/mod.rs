//! Recognising crashes in text: Go, Rust, Python, Java and Node.
//!
//! The scanner cuts traces out of the output. One module a language reads them.

mod go;
mod python;
mod rust;
mod scanner;
mod stack;

pub(crate) use scanner::Scanner;

use crashloop_core::{Crash, text};
use std::time::Instant;

const MESSAGE_CHARS_MAX: usize = 300;
const TRACE_END_BYTES_MAX: usize = 8_000;

/// A pattern that is compiled once, on first use.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}
use pattern;

/// A crash that was seen in the subject's output, or in a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DetectedCrash {
    /// Its message, the top frame of the subject's own code (or else of a library), and its trace.
    pub crash: Crash,
    /// Its sort.
    pub kind: CrashKind,
    /// When its first line was read.
    pub at: Instant,
}

/// The sorts of crash.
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
    /// The process ended, and left no trace.
    Exit,
}

impl DetectedCrash {
    fn new(kind: CrashKind, message: &str, location: Option<String>, trace: &[String]) -> Self {
        let trace = (trace.len() > 1).then(|| both_ends(trace.join("\n").trim_end()));
        let message = text::abridge(message.trim(), MESSAGE_CHARS_MAX);
        Self { crash: Crash { message, location, trace }, kind, at: Instant::now() }
    }

    /// Whether the runtime itself printed it, which it does only on the way out.
    pub(crate) fn ends_the_process(&self) -> bool {
        let mut lines = self.crash.trace.iter().flat_map(|trace| trace.lines());
        self.kind == CrashKind::Fatal || lines.any(|line| line.starts_with("panic: "))
    }

    /// Whether it is an exception that only reports a lost or refused connection.
    pub fn is_about_a_connection(&self) -> bool {
        let words = pattern!(
            "(?i)broken ?pipe|connection ?(reset|refused|aborted|closed|lost)|E(PIPE|CONN[A-Z]+)|\
             SSLEOF|unexpected.eof|ClosedChannel|socket hang up|ServerDisconnected"
        );
        self.kind == CrashKind::Exception && words.is_match(&self.crash.message)
    }
}

/// The crashes in a whole text, such as a reply's message.
pub fn crashes_in(text: &str) -> Vec<DetectedCrash> {
    let (mut scanner, mut sightings) = (Scanner::default(), Vec::new());
    for line in text.lines() {
        scanner.feed(line, &mut sightings);
    }
    sightings.extend(scanner.finish());
    sightings
}

/// Whether `text` is a runtime's own words for a bug, as a catch-all handler passes them on.
pub fn is_runtime_error(text: &str) -> bool {
    let words = pattern!(
        r#"Cannot (read|set) propert|Cannot destructure|is not (a function|iterable)\b|'NoneType' object|list index out of range|\b(Key|Index|Attribute|Reference|UnboundLocal)Error[:(]|NullPointerException|Cannot invoke "|\bruntime error: "#
    );
    words.is_match(text)
}

/// A panic's value may be blank, and a crash must still say something.
fn with_value(label: &str, value: &str) -> String {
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

/// `file:line`, without the folders, which differ between machines.
fn location(path: &str, line: &str) -> String {
    format!("{}:{line}", path.rsplit(['/', '\\']).next().unwrap_or(path))
}
