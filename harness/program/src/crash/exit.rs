//! An exit with no stack trace. Only its last output distinguishes it from other exits.

use super::detected::{CrashKind, DetectedCrash, normalise};
use super::pattern::pattern;
use crashloop_core::baseline::AMBIGUOUS;
use crashloop_core::text;

const LAST_WORDS_CHARS_MAX: usize = 160;

/// `how` completes "the process …". `recent` is the part of `output` that may explain it.
pub(crate) fn exit_as_crash(how: &str, output: &str, recent: &str) -> DetectedCrash {
    let mut message = format!("the process {how}");
    // The status stays in the signature, though it is a number.
    let mut signature = message.clone();
    if let Some(words) = last_words(recent) {
        let words = text::abridge(&words, LAST_WORDS_CHARS_MAX);
        message += &format!(" after logging: {words}");
        signature += &format!(" after: {}", normalise(&words));
    }
    let mut detected = DetectedCrash::new(CrashKind::Exit, &message, &[]);
    detected.stable_signature = signature.clone();
    if signature == format!("the process {how}") {
        detected.stable_signature += AMBIGUOUS;
    }
    detected.signature = signature;
    if !output.is_empty() {
        detected.crash.trace = Some(output.to_owned());
    }
    detected
}

/// The last line that says something, without what differs from run to run.
fn last_words(output: &str) -> Option<String> {
    let line = without_stacks(output).into_iter().rfind(|line| !line.trim().is_empty())?;
    let line = pattern!(r"\x1b\[[0-9;]*m").replace_all(line, "");
    let fields = pattern!(r#""(?:msg|message|event|error|err)": ?"((?:[^"\\]|\\.)*)"#);
    // Of a structured part only the message counts. The rest holds ids and the object's own data.
    let line = match line.split_once('{') {
        Some((words, structured)) => {
            let values = fields.captures_iter(structured).map(|it| it[1].to_owned());
            format!("{words}{}", values.collect::<Vec<_>>().join(": "))
        }
        None => line.into_owned(),
    };
    let timestamp =
        pattern!(r#"^(?:time="?|\[)?(?:[A-Z][a-z]{2} +){0,2}[IWEF]?\d[\d/:.,TZ+ -]{6,}["\]]?\s*"#);
    let line = timestamp.replace(&line, "");
    let uuid = pattern!(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
    Some(uuid.replace_all(line.trim(), "#").into_owned())
}

/// The lines of `output` that are the program's own words, and no frame of a stack.
pub(crate) fn without_stacks(output: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    for line in output.lines() {
        // Go prints a function, and under it its file.
        if pattern!(r"^\s+\S+\.(go|s):\d+").is_match(line) {
            lines.pop();
        } else if !pattern!(r"^\s+at \S|^exit status \d+$|^\s*goroutine \d+ ").is_match(line) {
            lines.push(line);
        }
    }
    lines
}
