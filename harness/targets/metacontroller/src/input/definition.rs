//! Variations of a parent that is itself a CustomResourceDefinition.

use crashloop_manifest::{Kind, Mutator, Refusal, Stage, read_str};
use serde_json::Value;

/// The server's rules for these are not modelled, so a change to them might never be stored.
const KEPT: [&str; 10] = [
    "metadata.name",
    "spec.group",
    "spec.scope",
    "spec.versions",
    "spec.conversion",
    "spec.preserveUnknownFields",
    "spec.names.kind",
    "spec.names.listKind",
    "spec.names.plural",
    "spec.names.singular",
];

/// Varies the metadata, the short names and the categories of `definition`.
pub(super) fn mutator(definition: Value) -> Result<Mutator, Refusal> {
    let shape = read_str("definition.yaml", include_str!("definition.yaml")).expect("it is YAML");
    let kinds = Kind::from_crd(&shape[0].value).expect("it is a valid CRD");
    let mutator = Mutator::new(&kinds[0], definition, Stage::Created)?;
    Ok(KEPT.into_iter().fold(mutator, Mutator::keeping))
}
