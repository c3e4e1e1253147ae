//! A misspelt kind would otherwise pass for a custom one whose CRD is not at hand.

use std::collections::BTreeSet;

use super::Bundle;
use super::error::BundleError;
use crate::builtin;
use crate::json::Json;
use crate::read::Document;

pub(super) fn check(bundle: &Bundle, documents: &[Document]) -> Result<(), BundleError> {
    let mut seen = BTreeSet::new();
    for document in documents {
        let version = document.value["apiVersion"].text();
        let given = document.value["kind"].text();
        if !seen.insert((version, given)) || bundle.known_kind(version, given).is_some() {
            continue;
        }
        let letters = given.replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let kinds = bundle.kinds.iter().chain(builtin::kinds());
        let names = kinds.filter(|it| it.api_version() == version).map(|it| it.kind.as_str());
        let mut names = names.chain((version == "v1").then_some("List"));
        if let Some(known) = names.find(|it| *it != given && it.eq_ignore_ascii_case(&letters)) {
            let place = document.place();
            let given = given.into();
            let known = known.into();
            return Err(BundleError::Misspelt { place, given, known });
        }
    }
    Ok(())
}
