//! A schema's `pattern`, which is a Go regular expression.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crashloop_core::Choices;
use regex::Regex;

use super::matching;

const FAMILIAR: [&str; 8] =
    ["a", "1", "1s", "https://example.invalid", "0", "0s", "", "9223372036854775807"];
const TRIES: u64 = 32;
const EXAMPLES_MAX: usize = 8;

/// Compiled on first use: most of a large CRD's patterns are never needed.
#[derive(Debug)]
pub(crate) struct Pattern {
    pub text: String,
    regex: OnceLock<Option<Regex>>,
    examples: OnceLock<Vec<String>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), regex: OnceLock::new(), examples: OnceLock::new() }
    }

    /// `None` if the pattern does not compile.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let regex = self.regex.get_or_init(|| Regex::new(&translate(&self.text)).ok());
        Some(regex.as_ref()?.is_match(text))
    }

    /// Strings that match: familiar ones if there are any, then the shortest, then others.
    pub fn examples(&self) -> &[String] {
        self.examples.get_or_init(|| {
            let syntax =
                self.matches("").and_then(|_| regex_syntax::parse(&translate(&self.text)).ok());
            let sources =
                [Choices::from_bytes(&[])].into_iter().chain((0..TRIES).map(Choices::from_seed));
            let generated = sources.filter_map(|mut choices| {
                let mut text = String::new();
                matching::generate(syntax.as_ref()?, &mut choices, &mut text);
                Some(text)
            });
            let mut seen = BTreeSet::new();
            let is_match = |text: &String| self.matches(text) == Some(true);
            let mut examples: Vec<_> =
                FAMILIAR.map(String::from).into_iter().filter(is_match).collect();
            // Where a URL is wanted, a generated one could name a real host.
            let wants_url = examples.first().is_some_and(|first| first.contains("://"));
            examples.extend(
                generated.filter(|text| is_match(text) && !(wants_url && text.contains("://"))),
            );
            examples.retain(|text| seen.insert(text.clone()));
            examples.truncate(EXAMPLES_MAX);
            examples
        })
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
            ('-', _) if in_class && rust.ends_with('-') && !rust.ends_with("\\-") => {
                Some("\\-".into())
            }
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
