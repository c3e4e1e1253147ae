//! Takes keys and words from one line of a program's output, or from a denial.

use std::sync::LazyLock;

use crashloop_manifest::Term;
use regex::Regex;
use serde_json::Value;

use crate::domains::{Domains, is_common};
use crate::shape::{among, domain_of_key, is_file, is_word, may_be_key, names_a_secret};

const TEXT_BYTES_MAX: usize = 4096;
const TERMS_MAX: usize = 24;

/// The fields of a structured log that hold its sentences. The others hold names, times and ids.
const MESSAGES: &str = "err error message msg reason";
/// The fields of a structured log that hold what would have been accepted.
const CHOICES: &str = "allowed expected supported valid want";
const PROSE: &str = "a an and are at be been but empty for from got greater in is it less must no \
    non-empty not of one or provided set specified the to unique valid was when with";

/// A quoted string, a run of the characters of keys and words, or one other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""[^"\s]*"|'[^'\s]*'|`[^`\s]*`|[0-9A-Za-z](?:[-0-9A-Za-z_./:@%]*[0-9A-Za-z])?|\S"#)
        .expect("the pattern is valid")
});

pub(crate) fn terms(text: &str, domains: &[String]) -> Vec<Term> {
    let text = &text[..text.floor_char_boundary(TEXT_BYTES_MAX)];
    let mut found = Vec::new();
    let object =
        text.find("{\"").and_then(|at| Some((at, serde_json::from_str(&text[at..]).ok()?)));
    match object {
        Some((at, Value::Object(fields))) => {
            read(&text[..at], domains, &mut found);
            let (choices, others): (Vec<_>, Vec<_>) =
                fields.iter().partition(|(name, _)| among(CHOICES, name));
            for (name, value) in others {
                match value.as_str() {
                    Some(value) if among(MESSAGES, name) => read(value, domains, &mut found),
                    Some(value) if among("annotation key label", name) => {
                        read(&format!("{name} \"{value}\""), domains, &mut found);
                    }
                    Some(value) if is_key(value, domains) => found.push(Term::Key(value.into())),
                    _ => {}
                }
            }
            for (_, value) in choices {
                read(&format!("expected {value}"), domains, &mut found);
            }
        }
        _ => read(&text.replace("\\\"", "\""), domains, &mut found),
    }
    if names_a_secret(&text.to_lowercase()) {
        found.retain(|term| matches!(term, Term::Key(_)));
    }
    let mut terms = Vec::new();
    for term in found {
        if terms.len() < TERMS_MAX && !terms.contains(&term) {
            terms.push(term);
        }
    }
    terms
}

/// Whether `text` is a key even though nothing says so. Under another domain, it is more likely an
/// image, a URL or a resource with its name.
fn is_key(text: &str, domains: &[String]) -> bool {
    domain_of_key(text)
        .is_some_and(|domain| is_common(domain) || Domains::new(domains).hold(domain))
}

fn read(sentence: &str, domains: &[String], found: &mut Vec<Term>) {
    let tokens: Vec<&str> = TOKEN.find_iter(sentence).map(|token| token.as_str()).collect();
    let is_about_keys = ["nnotation", "abel"].iter().any(|noun| sentence.contains(noun))
        && !sentence.contains("://");
    let is = |at: Option<usize>, list: &str| {
        at.and_then(|at| tokens.get(at)).is_some_and(|word| among(list, &word.to_ascii_lowercase()))
    };
    for (at, token) in tokens.iter().enumerate() {
        let (text, is_quoted) = unquote(token);
        let (before, next) = (at.checked_sub(1), Some(at + 1));
        let nouns = "annotation annotations label labels";
        let is_named = is(before, nouns) || is(next, nouns);
        if is_key(text, domains)
            || is_about_keys && domain_of_key(text).is_some()
            || is_quoted && is_named && may_be_key(text)
        {
            found.push(Term::Key(text.into()));
        } else if is(Some(at), "of") && is(before, "one")
            || is(Some(at), "values are") && is(before, "allowed possible supported valid values")
            || is(Some(at), "either expected expecting want")
            || is(Some(at), "be") && is(before, "must should")
            || is(Some(at), "to") && is(before, "equal set")
        {
            let is_list = is(Some(at), "of values are either");
            found.extend(choices(&tokens[at + 1..], is_list));
        }
    }
}

/// The words of a list such as `fast, slow or "off"` at the start of `tokens`. Unless a list was
/// announced, a bare word that prose follows is prose too.
fn choices(tokens: &[&str], is_list: bool) -> Vec<Term> {
    let mut words = Vec::new();
    let (mut is_due, mut in_brackets) = (true, false);
    for (at, token) in tokens.iter().enumerate() {
        let (text, is_quoted) = unquote(token);
        match *token {
            "[" | "(" | "{" if words.is_empty() => in_brackets = true,
            ":" | "=" if words.is_empty() => {}
            "," | "|" | "or" | "and" => is_due = true,
            _ if !is_due && !in_brackets || !is_word(text) || is_file(text) => break,
            _ => {
                let goes_on = tokens.get(at + 1).is_some_and(|next| is_word(next) && *next != "or");
                let is_sure = is_list || in_brackets;
                let is_prose = among(PROSE, text) && (text != "no" || words.is_empty());
                if !is_quoted && (is_prose || goes_on && !is_sure && words.is_empty()) {
                    break;
                }
                // A time or an address differs from line to line.
                if !(text.starts_with(|first: char| first.is_ascii_digit()) && text.len() > 5) {
                    words.push(Term::Word(text.into()));
                }
                is_due = false;
            }
        }
    }
    words
}

fn unquote(token: &str) -> (&str, bool) {
    let is_quoted = token.len() > 1 && token.starts_with(['"', '\'', '`']);
    (if is_quoted { &token[1..token.len() - 1] } else { token }, is_quoted)
}
