//! Remembers the strings that a script gives a name, so that they count where the name is used.

use std::collections::BTreeMap;

use super::roles::may_be_secret;
use super::tokens::{Kind, Token};
use crate::shape::domain_of_key;

const STRINGS_MAX: usize = 64;
const STRING_BYTES_MAX: usize = 317;

/// What a list or a set of constants may be made with.
const MAKERS: &str = "( ) [ ] { } , : . + False Object Set True as bool const false freeze frozenset \
    map new set string true tuple";

#[derive(Clone, Default)]
pub(super) struct Constants(BTreeMap<String, Vec<String>>);

impl Constants {
    /// Takes note of `statement` if it is like `NAME = "text"` or `const name = ["a", "b"]`, and
    /// says whether it was.
    pub(super) fn define(&mut self, statement: &[Token]) -> bool {
        let start =
            statement.iter().take_while(|token| token.is("const export let readonly var")).count();
        let Some(equals) = statement.iter().position(|token| token.is("= :=")) else {
            return false;
        };
        let name = match statement.get(start..equals) {
            Some([name]) => name,
            // The name has a type.
            Some([name, next, ..]) if next.is(":") || next.kind == Kind::Name => name,
            _ => return false,
        };
        let is_constant = |token: &Token| {
            token.kind == Kind::Text
                || token.is(MAKERS)
                || token.text.starts_with(|first: char| first.is_ascii_digit())
                || self.0.contains_key(token.text)
        };
        if name.kind != Kind::Name
            || name.is("if for while")
            || !statement[equals + 1..].iter().all(is_constant)
        {
            return false;
        }
        let (mut texts, mut at) = (Vec::new(), equals + 1);
        while at < statement.len() && texts.len() < STRINGS_MAX {
            let (mut more, next) = self.value(statement, at);
            // What is searched for in a table is its keys, not its values.
            more.retain(|text| !statement[at - 1].is(":") || domain_of_key(text).is_some());
            texts.extend(more);
            at = next;
        }
        texts.truncate(STRINGS_MAX);
        !texts.is_empty() && {
            self.0.insert(name.text.into(), texts);
            true
        }
    }

    /// The strings of the value that starts at `at`, such as `PREFIX + "/mode"`, and where it ends.
    pub(super) fn value(&self, statement: &[Token], at: usize) -> (Vec<String>, usize) {
        let (mut texts, mut end) = (self.strings(&statement[at]), at + 1);
        while let ([text], Some([plus, next])) = (&mut texts[..], statement.get(end..end + 2))
            && plus.is("+")
            && text.len() <= STRING_BYTES_MAX
            && let [more] = &self.strings(next)[..]
        {
            *text += more;
            end += 2;
        }
        if !texts.is_empty() && may_be_secret(statement, at) {
            texts.retain(|text| domain_of_key(text).is_some());
        }
        (texts, end)
    }

    fn strings(&self, token: &Token) -> Vec<String> {
        match token.kind {
            Kind::Text if token.text.len() <= STRING_BYTES_MAX => vec![self.fill(token.text)],
            Kind::Name => self.0.get(token.text).cloned().unwrap_or_default(),
            _ => Vec::new(),
        }
    }

    /// Fills in the constants of `f"{PREFIX}/mode"`, up to the first thing that is not one.
    fn fill(&self, template: &str) -> String {
        let (mut text, mut rest) = (String::new(), template);
        while let Some((before, (name, after))) =
            rest.split_once('{').and_then(|(before, after)| Some((before, after.split_once('}')?)))
        {
            text += before.trim_end_matches('$');
            match self.0.get(name).map(Vec::as_slice) {
                Some([value]) if text.len() <= STRING_BYTES_MAX => text += value,
                _ => return text + "%s",
            }
            rest = after;
        }
        text + rest
    }
}
