//! What is taken from programs of each kind, and from their output.

mod text;

use crashloop_manifest::Term;

/// A group on one line, with each key in brackets.
fn shown(group: &[Term]) -> String {
    let terms = group.iter().map(|term| match term {
        Term::Key(key) => format!("[{key}]"),
        Term::Word(word) => word.clone(),
    });
    terms.collect::<Vec<_>>().join(" ")
}
