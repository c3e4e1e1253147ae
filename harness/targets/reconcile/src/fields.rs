//! An object as a list of fields, without what differs between any two runs.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::net::Ipv4Addr;

use crashloop_manifest::TOKEN_VOLUME_PREFIX;
use serde_json::Value;

/// The annotation by which "someone else" writes to an object.
pub(super) const TOUCH: &str = "crashloop.invalid/touched";
/// Keys whose values count writes, or are handed out by the cluster.
const BOOKKEEPING: [&str; 9] = [
    "managedFields",
    "generation",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "podIP",
    TOUCH,
];
/// `9` stands for a digit, and `f` for a hexadecimal one.
const UID: &[u8] = b"ffffffff-ffff-ffff-ffff-ffffffffffff";
const TIME: &[u8] = b"9999-99-99T99:99:99";
/// Unix times from late 2025 to 2036.
const UNIX_SECONDS: std::ops::Range<u64> = 1_760_000_000..2_100_000_000;

/// In the place of a path: objects of this kind come and go with time, so only those that a run with
/// no faults has from its steps on can be compared.
pub(crate) const NEWCOMERS: &str = "the later objects";

/// A kind, and a path without its indices.
pub(crate) type Field = (String, String);

/// The fields that are not compared.
pub(crate) type Masks = BTreeSet<Field>;

/// Stable replacements for the uids, generated names and addresses of one run.
pub(super) type Aliases = BTreeMap<String, String>;

/// Gives `visit` the path and the value of each field of `object` that counts.
pub(super) fn walk(
    object: &Value,
    ignored: &[String],
    aliases: &Aliases,
    visit: &mut dyn FnMut(&str, &str),
) {
    let generation = object["metadata"]["generation"].as_i64();
    Walker { generation, ignored, aliases, visit, path: String::new() }.walk("", object);
}

struct Walker<'a> {
    generation: Option<i64>,
    ignored: &'a [String],
    aliases: &'a Aliases,
    visit: &'a mut dyn FnMut(&str, &str),
    path: String,
}

impl Walker<'_> {
    fn walk(&mut self, key: &str, value: &Value) {
        let length = self.path.len();
        match value {
            Value::Object(fields) => {
                for (key, value) in fields.iter().filter(|(key, _)| !is_bookkeeping(key)) {
                    self.path.push_str(if length == 0 { "" } else { "." });
                    self.path.push_str(&stable(key, self.aliases));
                    if !self.ignored.iter().any(|ignored| *ignored == general(&self.path)) {
                        self.walk(key, value);
                    }
                    self.path.truncate(length);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    // Conditions and finalizers are sets: their order tells only what came first.
                    let _ = match (key, item["type"].as_str(), item.as_str()) {
                        ("conditions", Some(name), _) | ("finalizers", _, Some(name)) => {
                            write!(self.path, "[{name}]")
                        }
                        _ => write!(self.path, "[{index}]"),
                    };
                    self.walk("", item);
                    self.path.truncate(length);
                }
            }
            Value::Null => {}
            Value::String(text) => (self.visit)(&self.path, &stable(text, self.aliases)),
            _ if key == "observedGeneration" => {
                let is_current = value.as_i64() == self.generation;
                (self.visit)(&self.path, if is_current { "<current>" } else { "<out of date>" });
            }
            _ if value.as_u64().is_some_and(is_unix_time) => (self.visit)(&self.path, "<time>"),
            _ => (self.visit)(&self.path, &value.to_string()),
        }
    }
}

fn is_bookkeeping(key: &str) -> bool {
    ["resourceVersion", "ResourceVersion", "resource-version"].iter().any(|end| key.ends_with(end))
        || BOOKKEEPING.contains(&key)
}

fn is_unix_time(number: u64) -> bool {
    [1, 1000, 1_000_000_000].iter().any(|unit| UNIX_SECONDS.contains(&(number / unit)))
}

/// Pods get loopback addresses in the order of their creation.
fn is_pod_address(text: &str) -> bool {
    text.starts_with("127.") && text.parse().is_ok_and(|it: Ipv4Addr| it != Ipv4Addr::LOCALHOST)
}

/// A path without what is in its brackets: `spec.ports.name` for `spec.ports[0].name`.
pub(super) fn general(path: &str) -> String {
    let after_bracket = |part| str::rsplit(part, ']').next().unwrap_or(part);
    path.split('[').map(after_bracket).collect()
}

/// Conditions and finalizers are named in their brackets, and so have no order to begin with.
pub(super) fn is_indexed(path: &str) -> bool {
    path.split('[').skip(1).any(|it| it.starts_with(|c: char| c.is_ascii_digit()))
}

/// `text` with its times, uids, Pod addresses and aliased words replaced.
pub(super) fn stable<'a>(text: &'a str, aliases: &Aliases) -> Cow<'a, str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let mut text = Cow::Borrowed(text);
    if let Some(alias) = aliases.get(&*text) {
        return alias.clone().into();
    }
    if text.starts_with(TOKEN_VOLUME_PREFIX) {
        return format!("{TOKEN_VOLUME_PREFIX}*").into();
    }
    if is_pod_address(&text) {
        return "<pod address>".into();
    }
    if text.parse().is_ok_and(is_unix_time) {
        return "<time>".into();
    }
    if !aliases.is_empty() && text.split(|c| !is_word(c)).any(|word| aliases.contains_key(word)) {
        let pieces = text.split_inclusive(|c| !is_word(c)).flat_map(|piece| {
            let (word, end) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
            [aliases.get(word).map_or(word, String::as_str), end]
        });
        text = pieces.collect::<String>().into();
    }
    // Most text is too short for a time or a uid.
    if text.len() < TIME.len() {
        return text;
    }
    let text = replace(text, UID, |uid, _| (aliases.get(uid).map_or("<uid>", String::as_str), 0));
    replace(text, TIME, |_, rest| {
        ("<time>", rest.bytes().take_while(|byte| b".0123456789Z".contains(byte)).count())
    })
}

/// `by` gets each match and what follows, and gives the replacement and how much more it covers.
fn replace<'a, 'b>(
    text: Cow<'a, str>,
    shape: &[u8],
    by: impl Fn(&str, &str) -> (&'b str, usize),
) -> Cow<'a, str> {
    let fits = |(byte, wanted): (&u8, &u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'f' => byte.is_ascii_hexdigit(),
        _ => byte == wanted,
    };
    let (mut replaced, mut rest) = (String::new(), &*text);
    while let Some(start) =
        rest.as_bytes().windows(shape.len()).position(|window| window.iter().zip(shape).all(fits))
    {
        let (found, after) = rest[start..].split_at(shape.len());
        let (replacement, more) = by(found, after);
        replaced.extend([&rest[..start], replacement]);
        rest = &after[more..];
    }
    if replaced.is_empty() { text } else { (replaced + rest).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_loopback_address_other_than_localhost_is_a_pods() {
        let aliases = Aliases::new();
        assert_eq!(stable("127.1.0.7", &aliases), "<pod address>");
        for text in ["127.0.0.1", "10.1.0.7", "127.1.0.7:80", "127.1.0", "127.1.0.256"] {
            assert_eq!(stable(text, &aliases), text);
        }
    }
}
