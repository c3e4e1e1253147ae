//! Takes the string literals of source files, function by function.

mod constants;
mod roles;
mod tokens;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use constants::Constants;
use roles::{names_labels, role};
use tokens::{Kind, Token, statements};

use crate::rank::{Literal, Place, Role};
use crate::shape::{among, domain_of_key, is_field};

/// A longer function, or code outside of any, is cut into windows.
const PLACE_STATEMENTS_MAX: usize = 80;
const PLACE_STRINGS_MAX: usize = 1024;
/// How many tokens on each side of a string tell its role.
const REACH: usize = 128;

/// A source file that has been read.
pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    /// It is known to be part of the program, and does not merely lie near it.
    pub(crate) is_named: bool,
}

pub(crate) fn places(sources: &[Source]) -> Vec<Place> {
    let has_slash_comments = |path: &Path| among("cjs go js mjs ts", part(path.extension()));
    let files: Vec<_> = sources
        .iter()
        .map(|source| statements(&source.text, has_slash_comments(&source.path)))
        .collect();
    // A constant may come from another file. The file's own are defined again as it is read.
    let mut constants = Constants::default();
    for statement in files.iter().rev().flatten() {
        if statement.iter().take(3).any(|token| token.is("const var")) || is_capitalised(statement)
        {
            constants.define(statement);
        }
    }
    let mut places = Vec::new();
    for (file, is_used) in files.iter().zip(used(sources, &files)) {
        let mut constants = constants.clone();
        // Definitions come last, since a constant counts for most where it is used.
        let mut defined = Vec::new();
        for function in file.chunk_by(|_, next| !starts_function(next)) {
            for window in function.chunks(PLACE_STATEMENTS_MAX) {
                let mut literals = Vec::new();
                for statement in window {
                    if constants.define(statement) {
                        let is_value = |at: &usize| statement[*at].kind == Kind::Text;
                        let values = (0..statement.len()).filter(is_value);
                        let texts = values.flat_map(|at| constants.value(statement, at).0);
                        defined.extend(texts.map(|text| Literal { text, role: Role::Incidental }));
                    } else {
                        read(statement, &constants, &mut literals);
                    }
                }
                literals.retain(|literal| !is_field(&literal.text));
                if is_used || literals.iter().any(|literal| domain_of_key(&literal.text).is_some())
                {
                    places.push(Place { literals, is_minor: !is_used });
                }
            }
        }
        places.push(Place { literals: defined, is_minor: true });
    }
    places
}

fn read(statement: &[Token], constants: &Constants, literals: &mut Vec<Literal>) {
    let mut at = 0;
    while at < statement.len() && literals.len() < PLACE_STRINGS_MAX {
        let (texts, end) = constants.value(statement, at);
        if !texts.is_empty() {
            // A sum of strings, or a constant with its module's name, is judged as one token.
            let mut before = &statement[at.saturating_sub(REACH)..at];
            while let [rest @ .., module, dot] = before
                && module.kind == Kind::Name
                && dot.is(".")
            {
                before = rest;
            }
            let after = &statement[end..statement.len().min(end + REACH)];
            let role = role(before, after);
            literals.extend(texts.into_iter().map(|text| Literal { text, role }));
        } else if let Some(text) = property(statement, at) {
            literals.push(Literal { text: text.into(), role: Role::LookedUp });
        }
        at = end;
    }
}

/// The key in JavaScript's `labels.inject` or `labels?.inject`.
fn property<'a>(statement: &[Token<'a>], at: usize) -> Option<&'a str> {
    let map = match &statement[..at] {
        [.., map, optional, dot] if optional.is("?") && dot.is(".") => map,
        [.., map, dot] if dot.is(".") => map,
        _ => return None,
    };
    let is_map = map.kind == Kind::Name && names_labels(map) && map.text.ends_with('s');
    let is_read = !statement.get(at + 1).is_some_and(|next| next.is("( = {"));
    (is_map && is_read && statement[at].kind == Kind::Name).then_some(statement[at].text)
}

fn starts_function(statement: &[Token]) -> bool {
    let is_arrow = |pair: &[Token]| pair[0].is("=>") && pair[1].is("{");
    statement.iter().take(3).any(|token| token.is("def func function"))
        || statement.first().is_some_and(|first| first.is("const export module"))
            && statement.windows(2).any(is_arrow)
}

fn is_capitalised(statement: &[Token]) -> bool {
    statement
        .first()
        .is_some_and(|name| name.text.starts_with(|first: char| first.is_ascii_uppercase()))
}

/// For each file, whether it is named, or a file that is used seems to import it or its folder.
fn used(sources: &[Source], files: &[Vec<Vec<Token>>]) -> Vec<bool> {
    let mut used: Vec<bool> = sources.iter().map(|source| source.is_named).collect();
    let mut due: Vec<usize> = (0..used.len()).filter(|number| used[*number]).collect();
    while let Some(number) = due.pop() {
        let imports = files[number].iter().filter(|statement| {
            statement.iter().any(|token| token.is("from import require require_relative source"))
        });
        let names: BTreeSet<&str> =
            imports.flatten().flat_map(|token| token.text.split(['/', '.'])).collect();
        for (other, Source { path, .. }) in sources.iter().enumerate() {
            let stem = part(path.file_stem());
            let folder = part(path.parent().and_then(Path::file_name));
            if !used[other]
                && names.contains(if among("__init__ index", stem) { folder } else { stem })
            {
                used[other] = true;
                due.push(other);
            }
        }
    }
    used
}

fn part(name: Option<&std::ffi::OsStr>) -> &str {
    name.and_then(|name| name.to_str()).unwrap_or_default()
}
