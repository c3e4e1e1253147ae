//! The Invariant documents of a bundle, which are neither installed nor samples.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Bundle;
use super::error::BundleError;
use crate::invariant::{DeclaredInvariant, Invariant, InvariantError};
use crate::kind::Kind;
use crate::read::{Document, decode_text, field_lines, read_bytes};

/// The line of each field of each Invariant, by the place of its document.
pub(super) type Lines = BTreeMap<String, BTreeMap<String, usize>>;

/// The documents of one file. The lines of its invariants are added to `lines`.
pub(super) fn read_noting_lines(
    name: &str,
    bytes: &[u8],
    lines: &mut Lines,
) -> Result<Vec<Document>, crate::ReadError> {
    let documents = read_bytes(name, bytes)?;
    for document in documents.iter().filter(|it| DeclaredInvariant::is_meant_by(it)) {
        lines.insert(document.place(), field_lines(&decode_text(name, bytes)?, document.line));
    }
    Ok(documents)
}

impl Bundle {
    pub(super) fn declare(&mut self, document: Document, lines: &Lines) -> Result<(), BundleError> {
        let lines = lines.get(&document.place()).cloned().unwrap_or_default();
        let new = DeclaredInvariant::read(document, lines).map_err(
            |InvariantError { place, problem }| BundleError::Invariant { place, problem },
        )?;
        // The later one would replace the earlier, and a rule would go unchecked.
        let is_namesake = |it: &&DeclaredInvariant| it.name() == new.name();
        match self.invariants.iter().find(is_namesake).map(DeclaredInvariant::document) {
            None => self.invariants.push(new),
            Some(old) if old.value == new.document().value => {}
            Some(old) => {
                let problem = format!("metadata.name: the one at {} has it too", old.place());
                return Err(BundleError::Invariant { place: new.document().place(), problem });
            }
        }
        Ok(())
    }
}

/// The user's own rules, as they were written.
pub fn declared_invariants(bundle: &Bundle) -> &[DeclaredInvariant] {
    &bundle.invariants
}

/// The invariants of `bundle`, over the kinds of its CRDs and the built-in ones.
pub fn invariants_of(bundle: &Bundle) -> Result<Vec<Invariant>, InvariantError> {
    bundle.invariants.iter().map(|it| Invariant::new(it, bundle.kinds())).collect()
}

/// The invariants whose `documents` a finding holds, over `custom` kinds and the built-in ones.
pub fn saved_invariants(
    documents: &[Value],
    custom: &[Kind],
) -> Result<Vec<Invariant>, InvariantError> {
    let restore = |(value, line): (&Value, usize)| {
        let document = Document { value: value.clone(), file: "its invariants".to_owned(), line };
        Invariant::new(&DeclaredInvariant::read(document, BTreeMap::new())?, custom)
    };
    documents.iter().zip(1..).map(restore).collect()
}
