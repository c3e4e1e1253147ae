//! The values of `format` that the API server enforces. It ignores all others.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::names;

/// A rule for a string.
#[derive(Debug)]
pub(crate) struct Format {
    pub name: &'static str,
    pub admits: fn(&str) -> bool,
    /// Strings that it admits, the plainest first.
    pub examples: &'static [&'static str],
}

/// A test of a string against a regular expression that is compiled once.
macro_rules! matcher {
    ($pattern:literal) => {
        |text: &str| {
            static REGEX: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
                regex::Regex::new($pattern).expect("the pattern is a tested constant")
            });
            REGEX.is_match(text)
        }
    };
}
pub(crate) use matcher;

pub(crate) const fn format(
    name: &'static str,
    admits: fn(&str) -> bool,
    examples: &'static [&'static str],
) -> Format {
    Format { name, admits, examples }
}

pub(crate) const TIMES: &[&str] =
    &["2024-01-02T03:04:05Z", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z"];

pub(crate) static IN_SCHEMAS: &[Format] = &[
    format("bsonobjectid", matcher!("^[0-9a-fA-F]{24}$"), &["507f1f77bcf86cd799439011"]),
    format("byte", is_base64, &["YQ==", "AA==", "/w=="]),
    format("cidr", is_cidr, &["192.0.2.0/24", "0.0.0.0/0", "2001:db8::/32"]),
    format("creditcard", is_card_number, &["4111111111111111"]),
    format("date", is_date, &["2024-01-02", "1970-01-01", "9999-12-31"]),
    format("datetime", is_date_time, TIMES),
    format("duration", is_duration, &["1s", "0s", "1h30m", "2562047h"]),
    format("email", matcher!(r"^(.*<)?[^@ <>]+@[^@ <>]+>?$"), &["a@example.invalid"]),
    format("hexcolor", matcher!("^#?([0-9a-fA-F]{3}){1,2}$"), &["#fff", "000000"]),
    format("hostname", is_hostname, &["example.invalid", "a"]),
    format("ipv4", |text| text.parse::<Ipv4Addr>().is_ok(), &["192.0.2.1", "192.0.2.255"]),
    format("ipv6", |text| text.parse::<Ipv6Addr>().is_ok(), &["2001:db8::1"]),
    format("isbn", |text| is_isbn(text, 10) || is_isbn(text, 13), &["0306406152"]),
    format("isbn10", |text| is_isbn(text, 10), &["0306406152"]),
    format("isbn13", |text| is_isbn(text, 13), &["9780306406157"]),
    format("k8slongname", names::is_subdomain, &["a", "a.b"]),
    format("k8sshortname", names::is_label, &["a", "0"]),
    format("mac", is_mac, &["02:00:00:00:00:01"]),
    format("rgbcolor", matcher!(r"^rgb\(( *[0-9]{1,3} *,){2} *[0-9]{1,3} *\)$"), &["rgb(0,0,0)"]),
    format("ssn", matcher!("^[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}$"), &["000-00-0000"]),
    format("uri", is_uri, &["https://example.invalid/a", "/", "a:b"]),
    format("uuid", |text| is_uuid(text, None), &["00000000-0000-4000-8000-000000000000"]),
    format("uuid3", |text| is_uuid(text, Some('3')), &["00000000-0000-3000-8000-000000000000"]),
    format("uuid4", |text| is_uuid(text, Some('4')), &["00000000-0000-4000-8000-000000000000"]),
    format("uuid5", |text| is_uuid(text, Some('5')), &["00000000-0000-5000-8000-000000000000"]),
];

pub(crate) fn in_schemas(name: &str) -> Option<&'static Format> {
    let name = name.replace('-', "");
    IN_SCHEMAS.iter().find(|format| format.name == name)
}

fn is_base64(text: &str) -> bool {
    !text.is_empty() && BASE64_STANDARD.decode(text).is_ok()
}

pub(crate) fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, bits)| {
        let bits_max = address.parse().map(|ip: IpAddr| if ip.is_ipv4() { 32 } else { 128 });
        matches!((bits_max, bits.parse::<u8>()), (Ok(max), Ok(bits)) if bits <= max)
    })
}

/// Whether `text` is `shape`, in which `9` stands for any digit.
fn has_shape(text: &[u8], shape: &[u8]) -> bool {
    let fits = |(byte, wanted): (&u8, &u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        _ => byte == wanted,
    };
    text.len() == shape.len() && text.iter().zip(shape).all(fits)
}

fn is_date(text: &str) -> bool {
    has_shape(text.as_bytes(), b"9999-99-99") && text.parse::<jiff::civil::Date>().is_ok()
}

/// Every write has timestamps, so this uses no regular expression: each simulated run is a new
/// process, which would have to build the automaton again.
pub(crate) fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

fn is_time(text: &str) -> bool {
    let Some((clock, rest)) = text.as_bytes().split_at_checked(8) else { return false };
    let zone = match rest {
        [b'.', b'0'..=b'9', more @ ..] => {
            &more[more.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
        }
        _ => rest,
    };
    let is_zone = match zone {
        [b'+' | b'-', offset @ ..] => has_shape(offset, b"99:99"),
        _ => zone.eq_ignore_ascii_case(b"z"),
    };
    is_zone
        && has_shape(clock, b"99:99:99")
        && &clock[..2] < b"24".as_slice()
        && clock[3].max(clock[6]) < b'6'
}

/// Go's form, or any number followed by a word for a unit, such as `3 days`.
fn is_duration(text: &str) -> bool {
    let is_go = matcher!(r"^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$");
    let has_unit = matcher!(
        r"[0-9] *(?i-u:(ns|us|ms|s|m|h|hr|d|w|wk)\b|nano|micro|milli|sec|min|hour|day|week)"
    );
    is_go(text) || has_unit(text)
}

fn is_hostname(text: &str) -> bool {
    let has_form = matcher!(
        r"^([a-zA-Z0-9](-?[a-zA-Z0-9]*)|([a-zA-Z0-9]([-a-zA-Z0-9]*[a-zA-Z0-9])?\.)+[a-zA-Z]{2,})$"
    );
    text.len() <= 255 && text.split('.').all(|part| part.len() <= 63) && has_form(text)
}

fn is_mac(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_hexdigit).count();
    let grouped = matcher!(r"^(?i-u:([0-9a-f]{2}[:-])+[0-9a-f]{2}|([0-9a-f]{4}\.)+[0-9a-f]{4})$");
    matches!(digits, 12 | 16 | 40) && grouped(text)
}

fn is_uri(text: &str) -> bool {
    let has_form = matcher!(
        r"^(/|\*$|[a-zA-Z][-+.a-zA-Z0-9]*:($|[^/]|/($|[^/])|//([^/@ ]*@)?(\[[0-9a-fA-F:.]+\]|[^/?: \[]*)(:[0-9]*)?($|[/?])))"
    );
    has_form(text) && !text.contains(|c: char| c.is_ascii_control())
}

fn is_uuid(text: &str, version: Option<char>) -> bool {
    matcher!("^(?i-u:[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12})$")(text)
        && version.is_none_or(|version| text.replace('-', "")[12..].starts_with(version))
}

fn is_isbn(text: &str, length: usize) -> bool {
    let digit = |c: char| if c == 'X' && length == 10 { Some(10) } else { c.to_digit(10) };
    let digits: Option<Vec<_>> = text.replace([' ', '-'], "").chars().map(digit).collect();
    let weight = |position: u32| if length == 10 { position + 1 } else { 1 + position % 2 * 2 };
    digits.filter(|digits| digits.len() == length).is_some_and(|digits| {
        let sum: u32 = digits.iter().zip(0..).map(|(digit, at)| digit * weight(at)).sum();
        sum.is_multiple_of(if length == 10 { 11 } else { 10 })
    })
}

fn is_card_number(text: &str) -> bool {
    let digits: Vec<_> = text.chars().rev().filter_map(|c| c.to_digit(10)).collect();
    let weighted = digits.iter().zip([1, 2].into_iter().cycle()).map(|(digit, by)| digit * by);
    (13..=16).contains(&digits.len())
        && weighted.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}

#[cfg(test)]
mod tests {
    use super::is_time;

    #[test]
    fn a_time_is_what_its_regular_expression_matches() {
        let expected = matcher!(
            r"^([01][0-9]|2[0-3])(:[0-5][0-9]){2}(\.[0-9]+)?([zZ]|[+-][0-9]{2}:[0-9]{2})$"
        );
        for time in ["23:59:59Z", "04:00:00.5z", "19:30:00.123+02:00", "00:00:00-99:99"] {
            assert!(is_time(time));
            for (at, by) in
                (0..time.len()).flat_map(|at| "0234569:.+-Zzé ".chars().map(move |by| (at, by)))
            {
                let (start, rest) = time.split_at(at);
                let after = &rest[1..];
                let replaced = format!("{start}{by}{after}");
                for text in
                    [replaced, format!("{start}{after}"), format!("{time}{by}"), start.into()]
                {
                    assert_eq!(is_time(&text), expected(&text), "{text}");
                }
            }
        }
    }
}
