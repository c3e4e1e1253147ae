//! Go: panics, recovered or not, fatal errors and race reports.

use super::detected::{CrashKind, DetectedCrash, Fit, with_value};
use super::frame::{Frame, Owner, own_frame};
use super::pattern::pattern;
use super::rules::OutputRules;

/// The runtime prints "fatal error: " and these apart, so other output can land between them.
const FATAL_ERRORS: [&str; 8] = [
    "concurrent map writes",
    "concurrent map read and map write",
    "concurrent map iteration and map write",
    "all goroutines are asleep - deadlock!",
    "stack overflow",
    "out of memory",
    "sync: unlock of unlocked mutex",
    "unexpected signal during runtime execution",
];

/// What the runtime panics with. Loggers word the rest of a message in different ways.
const RUNTIME_PANICS: [&str; 8] = [
    "nil pointer dereference",
    "index out of range",
    "slice bounds out of range",
    "nil map",
    "divide by zero",
    "interface conversion",
    "closed channel",
    "makeslice",
];

/// The first parts of the standard library's import paths.
const STANDARD: &str = "archive bufio bytes cmp compress container context crypto database \
    encoding errors fmt hash html internal io iter log maps math mime net os panic path reflect \
    regexp runtime slices sort strconv strings sync syscall testing text time unicode vendor";

pub(super) fn begins(line: &str) -> bool {
    pattern!(r"^panic: |fatal error: |http2?: panic serving |Observed a panic").is_match(line)
}

fn is_goroutine(line: &str) -> bool {
    pattern!(r"goroutine \d+ .*\[.*\]:$").is_match(line)
}

/// zap prints a stack with no goroutine, and names the function `runtime.gopanic`.
fn is_panic_call(line: &str) -> bool {
    pattern!(r#"(^\s*|")(panic\(.*\)|runtime\.gopanic(\(.*\))?)$"#).is_match(line)
}

/// Whether a stack begins here, or at least the part of one that matters.
pub(super) fn begins_stack(line: &str) -> bool {
    is_goroutine(line) || is_panic_call(line)
}

fn place(line: &str) -> Option<(&str, &str)> {
    let found = pattern!(r#"^\s+(\S.*\.(?:go|s)):(\d+)(?:[ "]|$)"#).captures(line)?;
    Some((found.get(1)?.as_str(), found.get(2)?.as_str()))
}

/// The runtime prints a trace word by word, so a busy machine can pause it anywhere.
pub(super) fn has_last_frame(lines: &[String]) -> bool {
    let is_last = |call: &str| call.contains("created by ") || call.starts_with("main.main(");
    lines.windows(2).any(|pair| is_last(&pair[0]) && place(&pair[1]).is_some())
}

/// A trace ends with the first goroutine, which is the one that failed.
pub(super) fn fit(lines: &[String], line: &str) -> Fit {
    let last = lines.last().map_or("", String::as_str);
    if !lines.iter().any(|line| begins_stack(line)) {
        let expected = line.is_empty() || line.starts_with(['\t', '[']) || begins_stack(line);
        let of_runtime = pattern!(r"^runtime[ .:]").is_match(line);
        return if expected || of_runtime { Fit::Inside } else { Fit::Stray };
    }
    if place(line).is_some()
        || pattern!(r"^\s*(created by |\S+\(.*\)$|\S+\.\S+$|\.\.\.)").is_match(line)
    {
        return Fit::Inside;
    }
    let ended = lines.iter().rev().take(2).any(|line| line.contains("created by "));
    if place(last).is_some()
        && (ended || line.trim().is_empty() || begins(line) || is_goroutine(line))
    {
        Fit::After
    } else {
        Fit::Stray
    }
}

pub(super) fn read(lines: &[String], rules: &OutputRules) -> Option<DetectedCrash> {
    let first = lines.first()?;
    let stack = lines.iter().position(|line| begins_stack(line));
    let frame = stack.and_then(|start| top_frame(&lines[start..], rules));
    if let Some((_, rest)) = first.rsplit_once("fatal error: ") {
        let head = &lines[..stack.unwrap_or(lines.len())];
        let known = FATAL_ERRORS.iter().find(|known| head.iter().any(|line| line.contains(*known)));
        // Any program may log these two words.
        let message = with_value("fatal error", known.copied().or(stack.map(|_| rest))?);
        let class = known.copied().unwrap_or("fatal error");
        return Some(DetectedCrash::new(CrashKind::Fatal, &message, lines).raised_in(frame, class));
    }
    let is_certain = stack.is_some() || !first.starts_with("panic: ") || recovered(first).is_some();
    if !is_certain {
        return None;
    }
    Some(panic(value_in(first).unwrap_or_default(), frame, lines))
}

/// Reads a stack that the program logged under its own message, which is in `before`. Programs also
/// log stacks for other reasons, so it is a crash only if it passes through `panic`.
pub(super) fn read_logged_stack(
    before: &[String],
    stack: &[String],
    rules: &OutputRules,
) -> Option<DetectedCrash> {
    if !stack.iter().any(|line| is_panic_call(line)) {
        return None;
    }
    let said = [before, &stack[..1]].concat();
    let runtime_error = pattern!(
        r#"runtime error: [^"\\\t]*|assignment to entry in nil map|interface conversion: [^"\\\t]*|(send on|close of) \w+ channel"#
    );
    let own_words = pattern!(r#"(?i)(?:panic|recover)[^:="]*"?[:=] ?"?([^"\t]+)"#);
    let mut from_the_end = said.iter().enumerate().rev();
    let found = from_the_end.clone().find_map(|(at, line)| Some((at, runtime_error.find(line)?)));
    let found = found.or_else(|| {
        from_the_end.find_map(|(at, line)| Some((at, own_words.captures(line)?.get(1)?)))
    });
    let (start, value) = found.map_or((before.len(), ""), |(at, value)| (at, value.as_str()));
    let value = value.split("goroutine ").next().unwrap_or(value).trim();
    Some(panic(value, top_frame(stack, rules), &[&before[start..], stack].concat()))
}

fn value_in(line: &str) -> Option<&str> {
    let forms = [
        pattern!(r"^panic: (.*?)(?: \[recovered.*\])?$"),
        pattern!(r"panic serving \S+ (.*)"),
        pattern!(r#"panic"?[=:] ?"(.*?)"(?:[, }]|$)"#),
        pattern!(r#""Observed a panic(?: in reconciler)?: ((?:[^"\\]|\\.)*)""#),
        pattern!(r"Observed a panic(?: in reconciler)?: ([^\t]*)"),
    ];
    forms.iter().find_map(|form| Some(form.captures(line)?.get(1)?.as_str()))
}

fn panic(value: &str, frame: Option<Frame>, lines: &[String]) -> DetectedCrash {
    let class = RUNTIME_PANICS.into_iter().find(|class| value.contains(class)).unwrap_or("panic");
    DetectedCrash::new(CrashKind::Panic, &with_value("panic", value), lines).raised_in(frame, class)
}

/// controller-runtime's error for a panic that it recovered.
pub(super) fn recovered(line: &str) -> Option<DetectedCrash> {
    let found = pattern!(r"panic: (.*?) \[recovered\]").captures(line)?;
    Some(panic(&found[1].replace("\\\"", "\""), None, &[]))
}

pub(super) fn fit_race(line: &str) -> Fit {
    if line.starts_with("==========") { Fit::After } else { Fit::Inside }
}

/// The two accesses are named in a fixed order, since either can come first.
pub(super) fn read_race(lines: &[String], rules: &OutputRules) -> DetectedCrash {
    let accesses = lines.split(String::is_empty).take(2);
    let mut frames: Vec<Frame> = accesses.filter_map(|access| top_frame(access, rules)).collect();
    frames.sort_by_key(Frame::location);
    frames.dedup_by_key(|frame| frame.location());
    let message = match frames.get(1) {
        Some(other) => format!("data race with {}", other.location()),
        None => "data race".to_owned(),
    };
    DetectedCrash::new(CrashKind::Race, &message, lines)
        .raised_in(frames.into_iter().next(), "data race")
}

fn top_frame(lines: &[String], rules: &OutputRules) -> Option<Frame> {
    let pairs = lines.windows(2).filter(|pair| place(&pair[1]).is_some());
    let pairs: Vec<_> =
        pairs.take_while(|pair| !pair[0].trim().starts_with("created by ")).collect();
    // Above the call of panic are only the handlers that recovered it.
    let start = pairs.iter().rposition(|pair| is_panic_call(&pair[0])).map_or(0, |at| at + 1);
    let frames = pairs[start..].iter().filter_map(|pair| frame(pair[0].trim(), &pair[1]));
    own_frame(frames.filter(|frame| frame.owner != Owner::Runtime), rules)
}

pub(super) fn frame(call: &str, file_line: &str) -> Option<Frame> {
    let (path, line) = place(file_line)?;
    let arguments = pattern!(r"\([^()]*\)$").find(call);
    let function = &call[..arguments.map_or(call.len(), |it| it.start())];
    let root = function.split(['/', '.', '(']).next().unwrap_or_default();
    let libraries = pattern!(
        r"^(k8s\.io/(api\w*|client-go|klog|utils)|sigs\.k8s\.io/controller-runtime|golang\.org|google\.golang\.org|go\.uber\.org|go\.opentelemetry\.io|github\.com/(go-logr|prometheus/client_golang|eclipse/paho|cloudevents|spf13|gin-gonic|gorilla))\b"
    );
    let is_dependency = path.contains("@v") || path.contains("/vendor/");
    let owner = if path.starts_with('<') || STANDARD.split_whitespace().any(|it| it == root) {
        Owner::Runtime
    } else if function == "main.main" {
        Owner::EntryPoint
    } else if is_dependency && libraries.is_match(function) {
        Owner::Library
    } else if is_dependency {
        Owner::Installed
    } else {
        Owner::Project
    };
    let mut frame = Frame::new(path, line, function, owner);
    frame.offset = pattern!(r"\+0x[0-9a-f]+").find(file_line).map(|it| it.as_str().to_owned());
    Some(frame)
}
