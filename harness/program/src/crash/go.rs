//! Go: panics, recovered or not, fatal errors and race reports.

use super::scanner::Fit;
use super::{CrashKind, DetectedCrash, location, pattern, with_value};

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

fn place(line: &str) -> Option<(&str, &str)> {
    let found = pattern!(r"^\s+(\S.*\.(?:go|s)):(\d+)(?: |$)").captures(line)?;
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
    if !lines.iter().any(|line| is_goroutine(line)) {
        let expected = line.is_empty() || line.starts_with(['\t', '[']) || is_goroutine(line);
        let of_runtime = pattern!(r"^runtime[ .:]").is_match(line);
        return if expected || of_runtime { Fit::Inside } else { Fit::Stray };
    }
    if place(line).is_some() || pattern!(r"^\s*(created by |\S+\(.*\)$|\.\.\.)").is_match(line) {
        return Fit::Inside;
    }
    let ended = lines.iter().rev().take(2).any(|line| line.contains("created by "));
    if place(last).is_some() && (ended || line.trim().is_empty() || begins(line)) {
        Fit::After
    } else {
        Fit::Stray
    }
}

pub(super) fn read(lines: &[String]) -> Option<DetectedCrash> {
    let first = lines.first()?;
    let goroutine = lines.iter().position(|line| is_goroutine(line));
    let frame = goroutine.and_then(|start| top_frame(&lines[start..]));
    if let Some((_, rest)) = first.rsplit_once("fatal error: ") {
        let head = &lines[..goroutine.unwrap_or(lines.len())];
        let known = FATAL_ERRORS.iter().find(|known| head.iter().any(|line| line.contains(*known)));
        // Any program may log these two words.
        let message = known.copied().or(goroutine.map(|_| rest))?;
        let message = with_value("fatal error", message);
        return Some(DetectedCrash::new(CrashKind::Fatal, &message, frame, lines));
    }
    let forms = [
        pattern!(r"^panic: (.*?)(?: \[recovered.*\])?$"),
        pattern!(r"panic serving \S+ (.*)"),
        pattern!(r#"panic"?[=:] ?"(.*?)"(?:[, }]|$)"#),
        pattern!(r#""Observed a panic(?: in reconciler)?: ((?:[^"\\]|\\.)*)""#),
        pattern!(r"Observed a panic(?: in reconciler)?: ([^\t]*)"),
    ];
    let value = forms.iter().find_map(|form| Some(form.captures(first)?.get(1)?.as_str()));
    let message = with_value("panic", value.unwrap_or_default());
    let certain =
        goroutine.is_some() || !first.starts_with("panic: ") || recovered(first).is_some();
    certain.then(|| DetectedCrash::new(CrashKind::Panic, &message, frame, lines))
}

/// controller-runtime's error for a panic that it recovered.
pub(super) fn recovered(line: &str) -> Option<DetectedCrash> {
    let found = pattern!(r"panic: (.*?) \[recovered\]").captures(line)?;
    let message = with_value("panic", &found[1].replace("\\\"", "\""));
    Some(DetectedCrash::new(CrashKind::Panic, &message, None, &[]))
}

pub(super) fn fit_race(line: &str) -> Fit {
    if line.starts_with("==========") { Fit::After } else { Fit::Inside }
}

/// The two accesses are named in a fixed order, since either can come first.
pub(super) fn read_race(lines: &[String]) -> DetectedCrash {
    let mut places: Vec<String> =
        lines.split(String::is_empty).take(2).filter_map(top_frame).collect();
    places.sort();
    places.dedup();
    let message = match places.get(1) {
        Some(other) => format!("data race with {other}"),
        None => "data race".to_owned(),
    };
    DetectedCrash::new(CrashKind::Race, &message, places.into_iter().next(), lines)
}

/// The top frame of the subject's own module, or else of a dependency.
fn top_frame(lines: &[String]) -> Option<String> {
    let frames = lines.windows(2).filter_map(|pair| Some((pair[0].trim(), place(&pair[1])?)));
    let frames: Vec<_> = frames.take_while(|(call, _)| !call.starts_with("created by ")).collect();
    // Above the call of panic are only the handlers that recovered it.
    let start = frames.iter().rposition(|(call, _)| call.starts_with("panic(")).unwrap_or(0);
    let mut outside = frames[start..].iter().filter(|(call, (path, _))| !is_standard(call, path));
    let own =
        outside.clone().find(|(_, (path, _))| !path.contains("@v") && !path.contains("/vendor/"));
    own.or_else(|| outside.next()).map(|(_, (path, line))| location(path, line))
}

fn is_standard(call: &str, path: &str) -> bool {
    let root = call.split(['/', '.', '(']).next().unwrap_or_default();
    path.starts_with('<') || STANDARD.split_whitespace().any(|standard| standard == root)
}
