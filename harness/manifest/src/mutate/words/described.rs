//! The keys and values that the description of a field names.

use std::sync::LazyLock;

use regex::Regex;

use super::hosts::is_address;
use crate::mutate::Term;
use crate::names;

const TERMS_MAX: usize = 12;

/// A quoted word, the first word of a list's item, a key, or the words after "one of" and its kin.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let word = r#"["'`]?[\w-]+["'`]?"#;
    let separator = r"(?:\s*,\s*(?:or\s+|and\s+)?|\s*[|;/]\s*|\s+(?:or|and)\s+)";
    let lead = r"one of(?: the following)?|either|can be|may be|must be|(?:values|options|modes)(?: are| include)?";
    let pattern = [
        r#"["'`](?<quoted>[\w./-]+)["'`]"#.to_owned(),
        r"(?m:^\s*[-*]\s+(?<item>[\w-]+)\s*(?::|-\s|\(|$))".to_owned(),
        r"(?:^|[\s(])(?<key>[a-z0-9-]+(?:\.[a-z0-9-]+)+/[\w./-]*\w)".to_owned(),
        format!(r"\b(?i:{lead})[\s:(\[]+(?<list>{word}(?:{separator}{word})+)"),
        r"\b(?i:defaults to|default is|default:)\s+(?<default>[\w-]+)(?:[.,;]\s|\.?$)".to_owned(),
    ];
    // ASCII classes compile many times faster, and values are written in ASCII.
    Regex::new(&format!("(?-u){}", pattern.join("|"))).expect("the pattern is a constant")
});

/// In the order of the text, each once.
pub(super) fn terms(description: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    for mention in MENTION.captures_iter(description) {
        let text = mention.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
        let parts: Vec<_> = match mention.name("list") {
            Some(_) => text
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
                .filter(|part| !matches!(*part, "" | "or" | "and"))
                .collect(),
            None => vec![text],
        };
        for term in parts.into_iter().filter_map(term) {
            if terms.len() < TERMS_MAX && !terms.contains(&term) {
                terms.push(term);
            }
        }
    }
    terms
}

fn term(text: &str) -> Option<Term> {
    match text.split_once('/') {
        Some((domain, _)) if domain.contains('.') => {
            names::is_qualified(text).then(|| Term::Key(text.into()))
        }
        _ => (!is_address(text)).then(|| Term::Word(text.into())),
    }
}
