//! A schema's `pattern`, which is a Go regular expression.

use std::sync::OnceLock;

use regex::Regex;
use regex_syntax::hir::Hir;

/// Compiled on first use: most of a large CRD's patterns are never needed.
#[derive(Debug)]
pub(crate) struct Pattern {
    pub text: String,
    regex: OnceLock<Option<Regex>>,
    syntax: OnceLock<Option<Hir>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), regex: OnceLock::new(), syntax: OnceLock::new() }
    }

    /// `None` if the pattern does not compile.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let regex = self.regex.get_or_init(|| Regex::new(&translate(&self.text)).ok());
        Some(regex.as_ref()?.is_match(text))
    }

    pub fn syntax(&self) -> Option<&Hir> {
        self.syntax.get_or_init(|| regex_syntax::parse(&translate(&self.text)).ok()).as_ref()
    }
}

/// In Go, `\d` and its kin are ASCII, classes neither nest nor intersect, and a stray `{` is text.
fn translate(pattern: &str) -> String {
    let mut rust = String::new();
    let mut rest = pattern;
    let mut in_class = false;
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let second = rest[first.len_utf8()..].chars().next();
        let mut taken = first.len_utf8();
        let replacement = match (first, second) {
            ('\\', Some('Q')) => {
                taken = through("\\E");
                Some(regex::escape(rest[2..taken].trim_end_matches("\\E")))
            }
            ('\\', Some('p' | 'P' | 'x')) if rest[2..].starts_with('{') => {
                taken = through("}");
                None
            }
            ('\\', Some(escaped)) => {
                taken += escaped.len_utf8();
                escape(escaped).map(String::from)
            }
            ('[', Some(':')) if in_class => {
                taken = through(":]");
                None
            }
            ('[' | '&' | '~', _) if in_class => Some(format!("\\{first}")),
            ('-', Some('-')) if in_class => Some("\\-".into()),
            ('[', _) => {
                in_class = true;
                // A `]` that comes first is a member.
                taken = ["[^]", "[]"].iter().find(|s| rest.starts_with(**s)).map_or(1, |s| s.len());
                None
            }
            (']', _) => {
                in_class = false;
                None
            }
            ('{', next) if !next.is_some_and(|c| c.is_ascii_digit()) => Some("\\{".into()),
            _ => None,
        };
        rust.push_str(replacement.as_deref().unwrap_or(&rest[..taken]));
        rest = &rest[taken..];
    }
    rust
}

fn escape(escaped: char) -> Option<&'static str> {
    Some(match escaped {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        's' => "[\\t\\n\\f\\r ]",
        'S' => "[^\\t\\n\\f\\r ]",
        'b' => "(?-u:\\b)",
        '<' => "<",
        '>' => ">",
        _ => return None,
    })
}
