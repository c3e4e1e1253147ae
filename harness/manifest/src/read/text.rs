//! From bytes to text.

use std::borrow::Cow;

use super::Problem;

pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, (usize, Problem)> {
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => Cow::Owned(utf16(rest, u16::from_le_bytes)?),
        [0xFE, 0xFF, rest @ ..] => Cow::Owned(utf16(rest, u16::from_be_bytes)?),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Cow::Borrowed(
            str::from_utf8(rest).map_err(|error| not_text(&rest[..error.valid_up_to()]))?,
        ),
    };
    // The YAML parser would take a NUL for the end, and lose the rest.
    if let Some(at) = text.find('\0') {
        return Err(not_text(&text.as_bytes()[..at]));
    }
    // Files that were joined keep their byte order marks.
    Ok(if text.contains("\n\u{feff}") { text.replace("\n\u{feff}", "\n").into() } else { text })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, (usize, Problem)> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| not_text(text.as_bytes()))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(not_text(text.as_bytes())) }
}

fn not_text(before: &[u8]) -> (usize, Problem) {
    (before.iter().filter(|&&byte| byte == b'\n').count() + 1, Problem::Encoding)
}

/// The line of a template action that explains a syntax error on `error_line`, if one does.
///
/// Braces inside quotes or comments prove nothing: alerting rules are full of them.
pub(super) fn template_line(text: &str, error_line: usize) -> Option<usize> {
    let is_action = |line: &str| {
        line.split_once("{{").is_some_and(|(before, _)| !before.contains(['"', '\'', '#']))
    };
    let near = text.lines().zip(1..).skip(error_line.saturating_sub(2)).take(3);
    near.filter(|(line, _)| is_action(line)).map(|(_, number)| number).next()
}
