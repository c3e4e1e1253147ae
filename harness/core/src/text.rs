//! Reading untrusted text, and putting it before a reader.

use crate::{Moment, secrets};
use std::fmt::Write;
use std::path::Path;

const TIMELINE_HEAD: usize = 15;
const TIMELINE_TAIL: usize = 35;

/// One line that a terminal, or an XML parser, can only display: controls become escapes.
pub fn escape_controls(text: &str) -> String {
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

/// A message without what varies between failures with one cause: each secret, and each word with
/// a digit in it.
pub fn normalise(message: &str) -> String {
    without_numbers(&secrets::replaced(message, "0"))
}

pub(crate) fn without_numbers(message: &str) -> String {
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

/// As [`escape_controls`], for a path.
pub fn escape_path(path: &Path) -> String {
    escape_controls(&path.to_string_lossy())
}

/// One word of a shell command.
pub fn shell_word(word: &str) -> String {
    if escape_controls(word) == word
        && let Ok(quoted) = shlex::try_quote(word)
    {
        return quoted.into_owned();
    }
    let escapes: String = word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    format!("$'{escapes}'")
}

/// A path as one word of a shell command, which no program will take for a flag.
pub fn shell_path(path: &Path) -> String {
    let path = path.to_string_lossy();
    shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.into_owned() })
}

/// A file's text, from UTF-8 or UTF-16, without its byte order mark. A character cut in half at the
/// end is dropped, so that the file is then reported as truncated.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok()
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => Some(text.to_owned()),
            Err(cut) if cut.error_len().is_none() => {
                String::from_utf8(rest[..cut.valid_up_to()].to_vec()).ok()
            }
            Err(_) => None,
        },
    }
}

/// A numbered table of moments, one a line. Of a long one, the middle is left out.
pub fn timeline(moments: &[Moment]) -> String {
    let lanes: Vec<String> =
        moments.iter().map(|moment| abridge(&escape_controls(&moment.lane), 40)).collect();
    let width = lanes.iter().map(|lane| lane.chars().count()).max().unwrap_or(0);
    let last_ms = moments.iter().map(|moment| moment.at_ms).max().unwrap_or(0);
    let digits = format!("{:.1}", last_ms as f64 / 1000.0).len().max(5);
    let left_out = moments.len().saturating_sub(TIMELINE_HEAD + TIMELINE_TAIL);
    let mut table = String::new();
    for ((moment, lane), number) in moments.iter().zip(&lanes).zip(1..) {
        if number == TIMELINE_HEAD + 1 && left_out > 0 {
            let _ = writeln!(table, "    … {} left out", count(left_out as u64, "line"));
        }
        if (TIMELINE_HEAD + 1..=TIMELINE_HEAD + left_out).contains(&number) {
            continue;
        }
        let seconds = moment.at_ms as f64 / 1000.0;
        let _ = writeln!(
            table,
            "{number:>3} {seconds:>digits$.1}s  {lane:<width$}  {}",
            escape_controls(&moment.text)
        );
    }
    table
}
