//! An exit with no stack trace. Only its last output distinguishes it from other exits.

use super::detected::{CrashKind, DetectedCrash, normalise};
use super::pattern::pattern;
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
    detected.signature = signature;
    if !output.is_empty() {
        detected.crash.trace = Some(output.to_owned());
    }
    detected
}

/// The last line that says something, without what differs from run to run.
fn last_words(output: &str) -> Option<String> {
    let mut lines = output.lines().rev();
    let line = loop {
        let line = lines.next()?;
        // Loggers print a stack after an error: a function, and under it its file.
        if pattern!(r"^\s+\S+\.(go|s):\d+").is_match(line) {
            lines.next();
        } else if !pattern!(r"^\s*$|^\s+at \S|^exit status \d+$|^goroutine \d+ ").is_match(line) {
            break pattern!(r"\x1b\[[0-9;]*m").replace_all(line, "");
        }
    };
    let fields = pattern!(r#""(?:msg|message|event|error|err)": ?"((?:[^"\\]|\\.)*)"#);
    if line.starts_with('{') && fields.is_match(&line) {
        let values: Vec<_> = fields.captures_iter(&line).map(|it| it[1].to_owned()).collect();
        return Some(values.join(": "));
    }
    let timestamp =
        pattern!(r#"^(?:time="?|\[)?(?:[A-Z][a-z]{2} +){0,2}[IWEF]?\d[\d/:.,TZ+ -]{6,}["\]]?\s*"#);
    let line = timestamp.replace(&line, "");
    let uuid = pattern!(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}");
    Some(uuid.replace_all(line.trim(), "#").into_owned())
}
