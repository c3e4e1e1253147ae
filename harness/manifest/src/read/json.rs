//! A stream of JSON documents.

use serde::Deserialize;
use serde_json::Deserializer;

use super::Problem;
use super::limits::NESTING_MAX;
use super::parsed::Parsed;

pub(super) fn parse<'a, T: Deserialize<'a>>(
    text: &'a str,
) -> Result<Vec<Parsed<T>>, (usize, Problem)> {
    let mut outlines = outline(text)?.into_iter();
    let mut deserializer = Deserializer::from_str(text);
    deserializer.disable_recursion_limit();
    let (mut stream, mut documents) = (deserializer.into_iter::<T>(), Vec::new());
    while let Some(value) = stream.next() {
        let value = value.map_err(|error| (error.line(), invalid(&error)))?;
        let has_outline = text[..stream.byte_offset()].ends_with(['}', ']']);
        let outline = has_outline.then(|| outlines.next()).flatten();
        let (line, item_lines) = outline.unwrap_or((1, Vec::new()));
        documents.push(Parsed { value, line, item_lines });
    }
    Ok(documents)
}

pub(super) fn invalid(error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    Problem::Syntax(format!("invalid JSON: {cause}"))
}

/// Whether `line` has a `//` or `/*` comment, which YAML would take for part of a key.
pub(super) fn has_comment(text: &str, line: usize) -> bool {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let mut unquoted = line.split('"').step_by(2);
    unquoted.any(|part| part.contains("/*") || part.replace("://", "").contains("//"))
}

/// Whether `text` is JSON under a comment. YAML might take the two together for one string.
pub(super) fn is_under_comment(text: &str) -> bool {
    let text = text.trim_start();
    (text.starts_with("//") || text.starts_with("/*"))
        && text.lines().any(|line| line.trim_start().starts_with(['{', '[']))
}

/// The line on which a document starts, and those of its items.
type Outline = (usize, Vec<usize>);

/// Checks the nesting before the parser recurses, and finds where documents and items start.
fn outline(text: &str) -> Result<Vec<Outline>, (usize, Problem)> {
    let mut outlines: Vec<Outline> = Vec::new();
    let mut line = 1;
    let mut open = Vec::new();
    let mut quoted = false;
    let mut escaped = false;
    for byte in text.bytes() {
        match byte {
            b'\n' => line += 1,
            _ if escaped => escaped = false,
            b'"' => quoted = !quoted,
            _ if quoted => escaped = byte == b'\\',
            b'{' | b'[' if open.len() == NESTING_MAX => return Err((line, Problem::TooDeep)),
            b'{' | b'[' => {
                match (open.as_slice(), outlines.last_mut()) {
                    ([], _) => outlines.push((line, Vec::new())),
                    (b"{[" | b"[", Some((_, item_lines))) => item_lines.push(line),
                    _ => {}
                }
                open.push(byte);
            }
            b'}' | b']' => drop(open.pop()),
            _ => {}
        }
    }
    Ok(outlines)
}
