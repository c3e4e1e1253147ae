//! Tells what a statement does with a string from the tokens around it.

use super::tokens::{Kind, Token};
use crate::rank::Role;
use crate::shape::names_a_secret;

const EQUALS: &str = "== != === !== case when";
const SEARCHES: &str = "Contains EqualFold HasPrefix HasSuffix TrimPrefix endsWith endswith includes \
    indexOf removeprefix startsWith startswith";
const LOOKUPS: &str = "fetch get has hasOwn hasOwnProperty pop";
const REPORTS: &str = "Error Errorf Info Printf Println add_argument console debug environ error \
    exception getenv import info log logger logging print raise require send_header setHeader throw \
    warn warning";

/// The role of the string, or the constant, that stands between `before` and `after`.
pub(super) fn role(before: &[Token], after: &[Token]) -> Role {
    let last_is = |tokens: &[Token], list| tokens.last().is_some_and(|token| token.is(list));
    let next_is = |number: usize, list| after.get(number).is_some_and(|token| token.is(list));
    // The name of a field is no key, unless it is looked up in the labels or annotations.
    let key_in = |tokens: &[Token]| {
        if tokens.iter().any(names_labels) { Role::LookedUp } else { Role::Incidental }
    };
    let receiver = |end: usize| key_in(&before[end.saturating_sub(10)..end]);
    let is_indexed = next_is(0, "[") && after.get(1).is_some_and(|index| index.kind == Kind::Name);

    if before.is_empty() && after.is_empty() {
        // A line of Go's imports, or a sentence of documentation.
        return Role::Incidental;
    }
    if last_is(before, EQUALS) && !next_is(0, "[ .") || next_is(0, "== != === !==") {
        return Role::Compared;
    }
    if next_is(0, "in") || next_is(0, "not") && next_is(1, "in") {
        let rest = after.iter().take_while(|token| !token.is("and or : && |")).count();
        return if key_in(&after[..rest]) == Role::LookedUp {
            Role::LookedUp
        } else {
            Role::Compared
        };
    }
    if last_is(before, "in range")
        || is_indexed
        || next_is(0, ".") && next_is(1, "get has includes")
    {
        return Role::Compared;
    }
    // Step back over the other items of a list, to its bracket and to what stands before that.
    let items =
        before.iter().rev().take_while(|token| token.kind == Kind::Text || token.is(", |")).count();
    let start = before.len() - items;
    let closed = after.iter().take_while(|token| token.kind == Kind::Text || token.is(",")).count();
    match &before[..start] {
        [.., word] if word.is("case when") => Role::Compared,
        [.., word, _, _, _, open] if word.is("range") && open.is("{") => Role::Compared,
        [.., word, open] if word.is("in") && open.is("( [ {") => Role::Compared,
        [.., name, open] | [.., name, open, _] if name.is(SEARCHES) && open.is("(") => {
            Role::Compared
        }
        [.., name] if name.kind == Kind::Name && before.iter().any(|token| token.is(SEARCHES)) => {
            Role::Compared
        }
        _ if next_is(closed, "]") && next_is(closed + 2, SEARCHES) => Role::Compared,
        [.., name, open] if name.is(LOOKUPS) && open.is("(") && items == 0 => receiver(start),
        [.., name, open]
            if open.is("[")
                && (name.kind == Kind::Name || name.is(") ]"))
                && !name.is("return") =>
        {
            if next_is(1, "=") {
                Role::Incidental
            } else {
                receiver(start)
            }
        }
        _ if next_is(0, ":") && last_is(before, "{ ,") => Role::Incidental,
        _ if before.iter().any(|token| token.is(REPORTS)) => Role::Incidental,
        _ => Role::Plain,
    }
}

pub(super) fn names_labels(token: &Token) -> bool {
    ["label", "Label", "annot", "Annot"].iter().any(|part| token.text.contains(part))
}

/// Whether the string at `at` is given to, or compared with, something that is named like a secret.
pub(super) fn may_be_secret(statement: &[Token], at: usize) -> bool {
    let near = at.saturating_sub(8)..statement.len().min(at + 4);
    let first = statement.iter().position(|token| token.is("= :=")).filter(|end| *end < at);
    near.chain(0..first.unwrap_or(0).min(8)).any(|other| {
        let Token { kind, text } = statement[other];
        // A string is a name where it is a key, as in `"password": ...` or `get("TOKEN", ...)`.
        let is_key = other < at && statement[other + 1].is(": , ] )") && !text.contains('/');
        let name = text.to_ascii_lowercase();
        (kind == Kind::Name || is_key) && names_a_secret(&name)
    })
}
