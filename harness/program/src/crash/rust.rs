//! Rust: panics and stack overflows.

use super::detected::{CrashKind, DetectedCrash, Fit, with_value};
use super::frame::{Frame, Owner, own_frame};
use super::pattern::pattern;
use super::rules::OutputRules;

pub(super) fn begins(line: &str) -> bool {
    pattern!(r"thread '.*' (\(\d+\) )?(panicked at |has overflowed its stack)").is_match(line)
}

pub(super) fn fit(lines: &[String], line: &str) -> Fit {
    let is_message = lines.len() == 1 && lines[0].ends_with(':');
    let is_backtrace = pattern!(r"^(stack backtrace:|note: |\s+(\d+:|at|left:|right:) )");
    if is_message || is_backtrace.is_match(line) { Fit::Inside } else { Fit::After }
}

/// Whether a panic with this message only passes on an earlier one, of a task or a thread.
pub(super) fn is_consequence(message: &str) -> bool {
    pattern!(r"JoinError::Panic|Any \{ \.\. \}").is_match(message)
}

pub(super) fn read(lines: &[String], rules: &OutputRules) -> Option<DetectedCrash> {
    let first = lines.first()?;
    let Some(found) = pattern!(r"panicked at (?:'(.*)', )?(.+?):(\d+):\d+").captures(first) else {
        let overflowed = first.contains("has overflowed");
        return overflowed.then(|| DetectedCrash::new(CrashKind::Fatal, "stack overflow", lines));
    };
    let message = found.get(1).map(|old| old.as_str()).or(lines.get(1).map(String::as_str));
    let backtrace = lines.iter().filter_map(|line| {
        let (_, [path, number]) = pattern!(r"^\s+at (.+?\.rs):(\d+)").captures(line)?.extract();
        Some(frame(path, number))
    });
    let frame = own_frame([frame(&found[2], &found[3])].into_iter().chain(backtrace), rules);
    let message = with_value("panic", message.unwrap_or_default());
    Some(DetectedCrash::new(CrashKind::Panic, &message, lines).raised_in(frame, "panic"))
}

/// The function is left out: only a backtrace has it, and that depends on a variable.
fn frame(path: &str, line: &str) -> Frame {
    let owner = if pattern!(r"^/rustc/|^library/|/rustlib/").is_match(path) {
        Owner::Runtime
    } else if pattern!(r"/registry/src/|/git/checkouts/").is_match(path) {
        Owner::Installed
    } else {
        Owner::Project
    };
    Frame::new(path, line, "", owner)
}
