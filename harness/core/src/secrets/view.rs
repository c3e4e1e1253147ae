//! A text with its encodings undone, so that a secret in it reads as it was given.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use std::ops::Range;

/// A webhook's patch is in base64, and so is a Secret's value inside it.
const NESTING_MAX: usize = 2;
/// A shorter run of base64, or of numbers, holds no secret.
const RUN_MIN: usize = 6;
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
const ENTITIES: [(&str, u8); 5] =
    [("amp", b'&'), ("lt", b'<'), ("gt", b'>'), ("quot", b'"'), ("apos", b'\'')];

#[derive(Default)]
pub(super) struct View {
    pub bytes: Vec<u8>,
    /// Where in the text each of the bytes comes from.
    sources: Vec<Range<usize>>,
}

/// `text` as it is, and in each way that it may be decoded.
pub(super) fn all_of(text: &str) -> Vec<View> {
    let mut views = Vec::new();
    collect(View::of(text.as_bytes()), NESTING_MAX, &mut views);
    views
}

fn collect(view: View, depth: usize, views: &mut Vec<View>) {
    let unescaped = view.unescaped();
    if depth > 0 {
        for decoded in unescaped.base64_runs().into_iter().chain(view.byte_lists()) {
            collect(decoded, depth - 1, views);
        }
    }
    if unescaped.bytes != view.bytes {
        views.push(unescaped);
    }
    views.push(view);
}

impl View {
    pub fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), sources: (0..bytes.len()).map(|at| at..at + 1).collect() }
    }

    /// Where in the text these of its bytes come from.
    pub fn place(&self, bytes: Range<usize>) -> Range<usize> {
        self.sources[bytes.start].start..self.sources[bytes.end - 1].end
    }

    /// Whether these bytes are not part of a longer word.
    pub fn stands_alone(&self, bytes: &Range<usize>) -> bool {
        let joins = |at: usize| {
            (1..self.bytes.len()).contains(&at)
                && self.bytes[at - 1..=at].iter().all(u8::is_ascii_alphanumeric)
                && self.sources[at - 1].end == self.sources[at].start
        };
        !joins(bytes.start) && !joins(bytes.end)
    }

    fn push(&mut self, byte: u8, source: Range<usize>) {
        self.bytes.push(byte);
        self.sources.push(source);
    }

    /// Without the escapes of JSON, Go, Python, Rust, URLs and HTML, and without what quoting,
    /// indenting and wrapping add: quotes, backslashes and white space.
    pub fn unescaped(&self) -> Self {
        let (mut view, mut at) = (Self::default(), 0);
        while at < self.bytes.len() {
            let escaped = escape(&self.bytes[at..]);
            let (bytes, length) = match &escaped {
                Some((bytes, length)) => (&bytes[..], *length),
                None => (&self.bytes[at..=at], 1),
            };
            for byte in bytes.iter().filter(|byte| !b" \t\r\n\"'\\".contains(byte)) {
                view.push(*byte, self.place(at..at + length));
            }
            at += length;
        }
        view
    }

    /// Each run of base64, decoded from each of its first four characters: the words before it may
    /// have become part of the run.
    fn base64_runs(&self) -> Vec<Self> {
        let standard = self.bytes.iter().map(|byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            byte => *byte,
        });
        let standard = Vec::from_iter(standard);
        let (mut views, mut start) = (Vec::new(), 0);
        for run in standard.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte)) {
            for skipped in (0..4).filter(|skipped| run.len() >= skipped + RUN_MIN) {
                // One last character is less than a byte.
                let end = run.len() - usize::from((run.len() - skipped) % 4 == 1);
                let bytes = BASE64.decode(&run[skipped..end]).unwrap_or_default();
                let firsts = (0..bytes.len()).map(|byte| start + skipped + byte * 4 / 3);
                let sources = firsts.map(|first| self.place(first..first + 2)).collect();
                views.push(Self { bytes, sources });
            }
            start += run.len() + 1;
        }
        views
    }

    /// Each list of numbers, such as `[104 105]`, which is how Go and Rust print a Secret's data.
    fn byte_lists(&self) -> Vec<Self> {
        let (mut views, mut list, mut at) = (Vec::new(), Self::default(), 0);
        for run in self.bytes.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            match number(run, 10).and_then(|it| u8::try_from(it).ok()) {
                Some(byte) => list.push(byte, self.place(at..at + run.len())),
                None if run.iter().all(|byte| b", \n".contains(byte)) => {}
                None => views.push(std::mem::take(&mut list)),
            }
            at += run.len();
        }
        views.push(list);
        views.retain(|list| list.bytes.len() >= RUN_MIN);
        views
    }
}

/// What the escape at the start of `text` stands for, and how long it is.
fn escape(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let (bytes, rest) = match text {
        [b'%', rest @ ..] => hex_byte(rest)?,
        [b'&', rest @ ..] => entity(rest)?,
        [b'\\', ..] => match after_backslashes(text) {
            [b'n' | b'r' | b't', rest @ ..] => (Vec::new(), rest),
            all @ [b'x', rest @ ..] => hex_byte(rest).unwrap_or((Vec::new(), all)),
            all @ [b'u', rest @ ..] => unicode(rest).unwrap_or((Vec::new(), all)),
            rest => (Vec::new(), rest),
        },
        _ => return None,
    };
    Some((bytes, text.len() - rest.len()))
}

/// Each further round of quoting doubles them.
fn after_backslashes(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| **byte == b'\\').count()..]
}

/// Bytes, and the text after their escape.
type Decoded<'a> = Option<(Vec<u8>, &'a [u8])>;

fn hex_byte(text: &[u8]) -> Decoded<'_> {
    let (digits, rest) = text.split_at_checked(2)?;
    Some((vec![number(digits, 16)? as u8], rest))
}

fn entity(text: &[u8]) -> Decoded<'_> {
    let (name, rest) = up_to(b';', text)?;
    let bytes = match name {
        [b'#', b'x' | b'X', digits @ ..] => utf8(number(digits, 16)?)?,
        [b'#', digits @ ..] => utf8(number(digits, 10)?)?,
        _ => vec![ENTITIES.iter().find(|(known, _)| known.as_bytes() == name)?.1],
    };
    Some((bytes, rest))
}

/// What follows `\u`: `{1b}`, `00e4`, or a surrogate and the escape of its pair.
fn unicode(text: &[u8]) -> Decoded<'_> {
    if let Some(braced) = text.strip_prefix(b"{") {
        let (digits, rest) = up_to(b'}', braced)?;
        return Some((utf8(number(digits, 16)?)?, rest));
    }
    let (digits, rest) = text.split_at_checked(4)?;
    let first = number(digits, 16)?;
    if let Some(bytes) = utf8(first) {
        return Some((bytes, rest));
    }
    let (digits, rest) = after_backslashes(rest).strip_prefix(b"u")?.split_at_checked(4)?;
    let pair = String::from_utf16(&[first as u16, number(digits, 16)? as u16]).ok()?;
    Some((pair.into_bytes(), rest))
}

/// What comes before `end` and after it, if it comes as soon as in an escape.
fn up_to(end: u8, text: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = text.iter().take(10).position(|byte| *byte == end)?;
    Some((&text[..at], &text[at + 1..]))
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn utf8(code: u32) -> Option<Vec<u8>> {
    Some(char::from_u32(code)?.to_string().into_bytes())
}
