//! Rust: panics and stack overflows.

use super::scanner::Fit;
use super::{CrashKind, DetectedCrash, location, pattern, with_value};

pub(super) fn begins(line: &str) -> bool {
    pattern!(r"thread '.*' (\(\d+\) )?(panicked at |has overflowed its stack)").is_match(line)
}

pub(super) fn fit(lines: &[String], line: &str) -> Fit {
    let is_message = lines.len() == 1 && lines[0].ends_with(':');
    let is_backtrace = pattern!(r"^(stack backtrace:|note: |\s+(\d+:|at|left:|right:) )");
    if is_message || is_backtrace.is_match(line) { Fit::Inside } else { Fit::After }
}

pub(super) fn read(lines: &[String]) -> Option<DetectedCrash> {
    let first = lines.first()?;
    let Some(found) = pattern!(r"panicked at (?:'(.*)', )?(.+?):(\d+):\d+").captures(first) else {
        let overflowed = first.contains("has overflowed");
        return overflowed
            .then(|| DetectedCrash::new(CrashKind::Fatal, "stack overflow", None, lines));
    };
    let message = found.get(1).map(|old| old.as_str()).or(lines.get(1).map(String::as_str));
    let backtrace = lines.iter().filter_map(|line| {
        let (_, [path, number]) = pattern!(r"^\s+at (.+?\.rs):(\d+)").captures(line)?.extract();
        Some((path, number))
    });
    let origin = (found.get(2)?.as_str(), found.get(3)?.as_str());
    let foreign = pattern!(r"^/rustc/|^library/|/rustlib/|/registry/src/|/git/checkouts/");
    let own = [origin].into_iter().chain(backtrace).find(|(path, _)| !foreign.is_match(path));
    let (path, number) = own.unwrap_or(origin);
    let message = with_value("panic", message.unwrap_or_default());
    Some(DetectedCrash::new(CrashKind::Panic, &message, Some(location(path, number)), lines))
}
