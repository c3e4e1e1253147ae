//! Correcting the guess of what installs the subject, once its Deployment has been named.

use crashloop_core::text::escape_controls;

use super::Bundle;
use super::install::ROLE;
use crate::read::Document;

/// Moves the samples that are `used` to the installation, unless their annotation says otherwise.
pub fn count_as_installation(bundle: &mut Bundle, used: impl Fn(&Document) -> bool) {
    let summary = |bundle: &Bundle| -> Vec<String> {
        bundle.summary(&[]).iter().map(|note| escape_controls(note)).collect()
    };
    let outdated = summary(bundle);
    let moves =
        |it: &mut Document| used(it) && it.value["metadata"]["annotations"][ROLE] != "sample";
    bundle.install.extend(bundle.samples.extract_if(.., moves));
    bundle.notes.retain(|note| !outdated.contains(note));
    bundle.notes.splice(..0, summary(bundle));
}
