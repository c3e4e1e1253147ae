//! Java and Node: a message, then frames that begin with "at".

use super::scanner::Fit;
use super::{CrashKind, DetectedCrash, location, pattern};

struct Frame<'a> {
    path: &'a str,
    line: &'a str,
    is_own: bool,
}

fn frame(line: &str) -> Option<Frame<'_>> {
    if let Some(java) = pattern!(r"^\s+at (?:\S*/)?([\w$.<>]+)\((\w+\.\w+):(\d+)\)").captures(line)
    {
        let (_, [method, path, line]) = java.extract();
        let foreign = pattern!(
            r"^(javax?|jakarta|jdk|sun|kotlinx?|scala|reactor|okhttp3|com\.(sun|fasterxml|google|hivemq)|org\.(apache|eclipse|jboss|springframework)|io\.(fabric8|javaoperatorsdk|kubernetes|micronaut|netty|quarkus|smallrye|vertx))\."
        );
        return Some(Frame { path, line, is_own: !foreign.is_match(method) });
    }
    let node = pattern!(r"^\s+at (?:.* \()?(.+?):(\d+):\d+\)?").captures(line)?;
    let (_, [path, line]) = node.extract();
    let is_own = !pattern!(r"^(async )?(node:|internal/)|/node_modules/").is_match(path);
    Some(Frame { path, line, is_own })
}

pub(super) fn is_frame(line: &str) -> bool {
    frame(line).is_some()
}

pub(super) fn fit(line: &str) -> Fit {
    let continues = pattern!(r"^\s+at |^\s*((Caused by|Suppressed):( |$)|\.\.\. \d+ )");
    if continues.is_match(line) { Fit::Inside } else { Fit::After }
}

pub(super) fn read(lines: &[String]) -> Option<DetectedCrash> {
    let first_frame = lines.iter().position(|line| is_frame(line))?;
    let thrown = pattern!(r"[\w$.]*(?:Exception|Error|Throwable)(?: \[\w+\])?(?::.*)?$");
    let mut before = lines[..first_frame].iter().enumerate().rev();
    let (start, message) = before.find_map(|(index, line)| Some((index, thrown.find(line)?)))?;
    let lines = &lines[start..];
    // A framework wraps what the subject threw, so the last cause says the most.
    let cause = lines.iter().rposition(|line| cause_in(line).is_some());
    let mut causes = lines.iter().filter_map(|line| cause_in(line));
    let message = causes.rfind(|cause| !cause.is_empty()).unwrap_or(message.as_str());
    let in_order = lines[cause.unwrap_or(0)..].iter().chain(lines);
    let mut frames = in_order.filter_map(|line| frame(line));
    let top = frames.clone().find(|frame| frame.is_own).or_else(|| frames.next());
    let top = top.map(|frame| location(frame.path, frame.line));
    Some(DetectedCrash::new(CrashKind::Exception, message, top, lines))
}

/// It is empty where a logger has cut the line, or the exception prints as nothing.
fn cause_in(line: &str) -> Option<&str> {
    line.strip_prefix("Caused by:").map(str::trim)
}
