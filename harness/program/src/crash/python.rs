//! Python: tracebacks, chained or not.

use super::scanner::Fit;
use super::{CrashKind, DetectedCrash, location, pattern};

pub(super) fn begins(line: &str) -> bool {
    line.ends_with("Traceback (most recent call last):")
}

fn exception(line: &str) -> Option<&str> {
    // Inside a JSON log line, the other fields follow it.
    let found = pattern!(r#"^(?: *\| )?([A-Za-z_][\w.<>]*(?:: .*?)?)(?:", ?"\w+":.*|"\})?$"#);
    Some(found.captures(line)?.get(1)?.as_str())
}

fn is_link(line: &str) -> bool {
    line.starts_with("During handling of the above") || line.starts_with("The above exception was")
}

fn last_words(lines: &[String]) -> &str {
    lines.iter().rev().find(|line| !line.is_empty()).map_or("", String::as_str)
}

pub(super) fn is_whole(lines: &[String]) -> bool {
    exception(last_words(lines)).is_some()
}

pub(super) fn fit(lines: &[String], line: &str) -> Fit {
    if is_whole(lines) {
        return if line.is_empty() || is_link(line) { Fit::Inside } else { Fit::After };
    }
    let expected = line.is_empty() || line.starts_with(' ') || begins(line);
    if expected || exception(line).is_some() { Fit::Inside } else { Fit::Stray }
}

pub(super) fn read(lines: &[String]) -> Option<DetectedCrash> {
    let message = lines.iter().rev().find_map(|line| exception(line))?;
    if pattern!(r"^(KeyboardInterrupt|SystemExit|[\w.]*CancelledError)\b").is_match(message) {
        return None;
    }
    let mut frames = lines.iter().rev().filter_map(|line| {
        let (_, [path, number]) = pattern!(r#"File "(.+)", line (\d+)"#).captures(line)?.extract();
        Some((path, number))
    });
    let foreign = pattern!(r"-packages/|/lib(64)?/python\d|^<frozen");
    let own = frames.clone().find(|(path, _)| !foreign.is_match(path));
    let frame = own.or_else(|| frames.next()).map(|(path, number)| location(path, number));
    Some(DetectedCrash::new(CrashKind::Exception, message, frame, lines))
}
