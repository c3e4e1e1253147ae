//! Java and Node: a message, then frames that begin with "at".

use super::detected::{CrashKind, DetectedCrash, Fit, class_of};
use super::frame::{Frame, Owner, own_frame};
use super::pattern::pattern;
use super::rules::OutputRules;

fn frame(line: &str) -> Option<Frame> {
    java_frame(line).or_else(|| node_frame(line))
}

fn java_frame(line: &str) -> Option<Frame> {
    let found = pattern!(r"^\s+at (?:\S*/)?([\w$.<>]+)\((\w+\.\w+):(\d+)\)").captures(line)?;
    let (_, [method, file, line]) = found.extract();
    let libraries = pattern!(
        r"^(jakarta|kotlinx?|scala|reactor|okhttp3|com\.(fasterxml|google|hivemq)|org\.(apache|eclipse|jboss|springframework)|io\.(fabric8|javaoperatorsdk\.operator\.(api|processing|Operator)|kubernetes|micronaut|netty|quarkus|smallrye|vertx))\b"
    );
    let owner = if pattern!(r"^(javax?|jdk|sun|com\.sun)\.").is_match(method) {
        Owner::Runtime
    } else if libraries.is_match(method) {
        Owner::Library
    } else {
        Owner::Project
    };
    Some(Frame::new(file, line, method, owner))
}

fn node_frame(line: &str) -> Option<Frame> {
    let found = pattern!(r"^\s+at (?:async )?(?:(.*) \()?(.+?):(\d+):\d+\)?").captures(line)?;
    let (function, path) = (found.get(1).map_or("", |it| it.as_str()), &found[2]);
    let libraries = pattern!(
        r"/node_modules/(@kubernetes|axios|body-parser|cloudevents|express|fastify|koa|kubernetes-fluent-client|lodash|mqtt|node-fetch|pepr|ramda|readable-stream|router|undici|ws)/"
    );
    let owner = if pattern!(r"^(node:|internal/)").is_match(path) {
        Owner::Runtime
    } else if libraries.is_match(path) {
        Owner::Library
    } else if path.contains("/node_modules/") {
        Owner::Installed
    } else {
        Owner::Project
    };
    Some(Frame::new(path, &found[3], function, owner))
}

pub(super) fn is_frame(line: &str) -> bool {
    frame(line).is_some()
}

pub(super) fn fit(lines: &[String], line: &str) -> Fit {
    let continues = pattern!(r"^\s+at |^\s*((Caused by|Suppressed):( |$)|\.\.\. \d+ )");
    // Node prints an error's fields, its cause among them, in braces after the last frame.
    let opened =
        lines.iter().position(|it| it.trim_start().starts_with("at ") && it.ends_with(" {"));
    let is_in_braces = opened.is_some_and(|start| !lines[start..].iter().any(|it| it == "}"));
    if continues.is_match(line) || is_in_braces && (line.starts_with(' ') || line == "}") {
        return Fit::Inside;
    }
    // The message of a cause may have several lines.
    let awaits_frames = lines
        .iter()
        .rev()
        .take_while(|it| !is_frame(it))
        .any(|it| it.starts_with("Caused by: ") && !it.ends_with("Caused by: "));
    let has_elided_them = lines.last().is_some_and(|it| it.trim_start().starts_with("... "));
    if awaits_frames && !has_elided_them { Fit::Stray } else { Fit::After }
}

pub(super) fn read(lines: &[String], rules: &OutputRules) -> Option<DetectedCrash> {
    let first_frame = lines.iter().position(|line| is_frame(line))?;
    let mut before = lines[..first_frame].iter().enumerate().rev();
    let (start, thrown) = before.find_map(|(index, line)| Some((index, thrown_in(line)?)))?;
    if is_stack_dump(thrown) {
        return None;
    }
    let lines = &lines[start..];
    let mut chain = vec![thrown.to_owned()];
    // A framework wraps what the subject threw, so the last cause says the most.
    let mut last_cause = 0;
    for (index, line) in lines.iter().enumerate().skip(1) {
        if let Some(cause) = cause_in(line) {
            last_cause = index;
            if !cause.is_empty() {
                chain.push(cause.to_owned());
            }
        } else if let (false, Some(text)) = (line.trim_start().starts_with("at "), chain.last_mut())
        {
            *text += &format!("\n{line}");
        }
    }
    let message = chain.last()?.lines().next().unwrap_or_default();
    let frames = lines[last_cause..].iter().chain(lines).filter_map(|line| frame(line));
    let crash = DetectedCrash::new(CrashKind::Exception, message, lines)
        .raised_in(own_frame(frames, rules), class_of(message));
    Some(DetectedCrash { chain, ..crash })
}

fn thrown_in(line: &str) -> Option<&str> {
    let thrown =
        pattern!(r"[\w$.]*(?:Exception|Error|Throwable)(?: \[\w+\])?(?::.*)?$").find(line)?;
    // "Internal Server Error" may end a later line of the message.
    let is_prose = thrown.as_str() == "Error" && line[..thrown.start()].ends_with("Server ");
    if is_prose { None } else { Some(thrown.as_str()) }
}

/// Java logs a thread's stack by way of an exception that is never thrown. Vert.x and HikariCP do
/// so when a thread is slow, as any is on a busy machine.
fn is_stack_dump(thrown: &str) -> bool {
    let dumps = [
        "io.vertx.core.VertxException: Thread blocked",
        "java.lang.Exception: Apparent connection leak detected",
        "java.lang.Exception: Stack trace",
    ];
    dumps.contains(&thrown.trim_end())
}

/// It is empty where a logger has cut the line, or the exception prints as nothing.
fn cause_in(line: &str) -> Option<&str> {
    let cause =
        line.strip_prefix("Caused by:").or_else(|| line.trim_start().strip_prefix("[cause]:"));
    cause.map(str::trim)
}
