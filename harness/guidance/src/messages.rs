//! The kind of a log line or a denial: what is left once its values are masked.

use crate::echoes::Echoes;
use crashloop_core::text;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const KIND_WORDS_MAX: usize = 24;
/// Messages that begin with the same few words have at most so many kinds. Values that cannot be
/// told from words, such as random names, would otherwise make each message a new one.
const KINDS_PER_OPENING_MAX: usize = 64;
const OPENING_WORDS: usize = 2;
const OPENINGS_MAX: usize = 2000;

/// The message and the error of a structured line, in JSON or as `key="value"`.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let field = r#"(?-u:\b)(?:msg|message|event|err|error)(?:": ?|=)"((?:[^"\\]|\\.)*)"#;
    Regex::new(field).expect("a valid pattern")
});
/// The message of one of klog's structured lines.
static KLOG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^[IWEF][0-9]{4} [^\]]*\] "([^"]*)""#).expect("a valid pattern"));
/// What is quoted, in brackets or after an equals sign.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"\\"[^"]*"|"[^"]*"|(?-u:\B)'[^']*'|`[^`]*`|\{.*|\[[^\[\] ]*\]|=[^ "]+"#;
    Regex::new(value).expect("a valid pattern")
});

/// The part of a line of output that says what happened. `None` for a line of a stack trace.
pub(crate) fn message_in(line: &str) -> Option<String> {
    if line.trim().is_empty() || line.starts_with([' ', '\t']) {
        return None;
    }
    let fields = KLOG.captures(line).into_iter().chain(FIELD.captures_iter(line));
    let mut parts: Vec<&str> = fields.filter_map(|it| Some(it.get(1)?.as_str())).collect();
    // zap's console format has the message as text, and then its fields as JSON.
    if let Some((text, _)) = line.split_once("\t{") {
        parts.insert(0, text);
    }
    Some(if parts.is_empty() { line.to_owned() } else { parts.join(": ") })
}

/// `message` without its values.
pub(crate) fn kind_of(message: &str, echoes: &Echoes) -> String {
    let masked = text::normalise(&VALUE.replace_all(message, "#"));
    let is_value = |word: &str| echoes.has_value(word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words = masked.split_whitespace().map(|word| if is_value(word) { "#" } else { word });
    // Words with no letter are left out at the start, where they are a time.
    let words = words.skip_while(|word| !word.contains(char::is_alphabetic));
    Vec::from_iter(words.take(KIND_WORDS_MAX)).join(" ")
}

/// The kinds of message that a program has given.
#[derive(Debug, Default)]
pub(crate) struct Kinds(BTreeMap<String, BTreeSet<String>>);

impl Kinds {
    /// Whether `kind` is new. `None` if there are too many like it to tell them apart.
    pub fn insert(&mut self, kind: &str) -> Option<bool> {
        let opening = Vec::from_iter(kind.split(' ').take(OPENING_WORDS)).join(" ");
        if self.0.len() == OPENINGS_MAX && !self.0.contains_key(&opening) {
            return None;
        }
        let kinds = self.0.entry(opening).or_default();
        if kinds.contains(kind) {
            return Some(false);
        }
        (kinds.len() < KINDS_PER_OPENING_MAX).then(|| kinds.insert(kind.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(line: &str) -> String {
        kind_of(&message_in(line).unwrap(), &Echoes::default())
    }

    #[test]
    fn lines_that_differ_only_in_values_are_of_one_kind_in_each_usual_format() {
        let formats = [
            r#"{"level":"info","ts":"2027-01-02T03:04:NUM","msg":"WHAT","name":"NAME"}"#,
            "2027-01-02T03:04:NUM\tINFO\tWHAT\t{\"name\": \"NAME\"}",
            r#"I0102 03:04:NUM.1 7 main.go:9] "WHAT" name="NAME""#,
            r#"time="03:04:NUM" level=info msg="WHAT" name=NAME"#,
            "2027-01-02 03:04:NUM,1 INFO [default/NAME] WHAT for 'NAME' after NUMms",
            r#"{"msg":"failed","error":"WHAT \"NAME\" in NUM tries"}"#,
        ];
        for format in formats {
            let line = |what, name, number| {
                kind(&format.replace("WHAT", what).replace("NAME", name).replace("NUM", number))
            };
            assert_eq!(line("scaling up", "web", "10"), line("scaling up", "shop", "59"));
            assert_ne!(line("scaling up", "web", "10"), line("scaling down", "web", "10"));
        }
    }

    #[test]
    fn random_words_do_not_make_new_kinds_for_ever() {
        let mut kinds = Kinds::default();
        let name = |number: usize| "x".repeat(number + 1);
        let new = (0..500).filter_map(|it| kinds.insert(&format!("made pod {}", name(it))));
        assert_eq!(new.count(), KINDS_PER_OPENING_MAX);
        assert_eq!(kinds.insert("made pod x"), Some(false));
        assert_eq!(kinds.insert("lost the lease"), Some(true));
    }
}
