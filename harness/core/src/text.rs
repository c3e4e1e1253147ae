//! Putting untrusted text before a reader.

use crate::Moment;
use std::fmt::Write;
use std::path::Path;

/// One line that a terminal, or an XML parser, can only display: controls become escapes.
pub fn inert(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        let steers = matches!(c,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
            | '\u{fffe}' | '\u{ffff}');
        if c.is_control() || steers {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}

/// At most `chars_max` characters of `text`, and an ellipsis if there were more.
pub fn abridge(text: &str, chars_max: usize) -> String {
    match text.char_indices().nth(chars_max) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A message without what varies between failures with one cause: each word with a digit in it.
pub fn normalise(message: &str) -> String {
    let pieces = message.split_inclusive(|c: char| !c.is_alphanumeric()).map(|piece| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        if word.contains(|c: char| c.is_ascii_digit()) {
            format!("#{}", &piece[word.len()..])
        } else {
            piece.to_owned()
        }
    });
    pieces.collect()
}

/// "1 case", "2 cases".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A path as one word of a shell command, which no program will take for a flag.
pub fn shell_word(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    if inert(&path) == path
        && let Ok(word) = shlex::try_quote(&path)
    {
        return word.into_owned();
    }
    let escapes: String = path.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    format!("$'{escapes}'")
}

/// A numbered table of moments, one a line.
pub(crate) fn timeline(moments: &[Moment]) -> String {
    let lanes: Vec<String> =
        moments.iter().map(|moment| abridge(&inert(&moment.lane), 40)).collect();
    let width = lanes.iter().map(|lane| lane.chars().count()).max().unwrap_or(0);
    let mut table = String::new();
    for ((moment, lane), number) in moments.iter().zip(&lanes).zip(1..) {
        let seconds = moment.at_ms as f64 / 1000.0;
        let _ =
            writeln!(table, "{number:>3} {seconds:>5.1}s  {lane:<width$}  {}", inert(&moment.text));
    }
    table
}
