//! Kustomize's own files, which are not objects until they are rendered.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::error::BundleError;
use super::invariants::{Lines, read_noting_lines};
use super::renderer::output_of;
use crate::json::Json;
use crate::read::Document;

/// The lists of a kustomization that name files other than resources.
const HELPER_LISTS: [&str; 7] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "configurations",
    "transformers",
    "generators",
    "replacements",
];

pub(super) fn render(folder: &Path, lines: &mut Lines) -> Result<Vec<Document>, BundleError> {
    let name = folder.display().to_string();
    let failed = |problem: String| BundleError::Kustomize { folder: name.clone(), problem };
    // An absolute path can be taken neither for a flag nor for a repository's address.
    let path = folder.canonicalize().map_err(|error| failed(error.to_string()))?;
    let rendered = output_of(Command::new("kubectl").arg("kustomize").arg(path)).map_err(failed)?;
    Ok(read_noting_lines(&format!("{name} (rendered)"), &rendered, lines)?)
}

/// The documents that stand on their own, and the files of those that do not.
pub(super) fn set_aside(documents: Vec<Document>) -> (Vec<Document>, Vec<String>) {
    let mut folders = Vec::new();
    let mut helpers = BTreeSet::new();
    let mut resources = BTreeSet::new();
    for kustomization in documents.iter().filter(|document| is_kustomization(document)) {
        let folder = tidy(Path::new(&kustomization.file).parent().unwrap_or(Path::new("")));
        let files = |list: &str| {
            let entries = kustomization.value[list].items().iter();
            let names = entries.filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
            names.map(|name| tidy(&folder.join(name))).collect::<Vec<_>>()
        };
        helpers.extend(HELPER_LISTS.into_iter().flat_map(files));
        resources.extend(files("resources"));
        folders.push(folder);
    }
    let (aside, kept): (Vec<_>, Vec<_>) = documents.into_iter().partition(|document| {
        let file = tidy(Path::new(&document.file));
        // Scaffolds keep patches that are commented out of their kustomization.
        let is_spare = folders.iter().filter_map(|it| file.strip_prefix(it).ok()).any(|relative| {
            let name = relative.to_string_lossy();
            let mut words = name.split(|c: char| !c.is_alphanumeric());
            document.kind().is_none() || words.any(|word| word == "patch" || word == "patches")
        });
        is_kustomization(document)
            || is_patch(&document.value)
            || helpers.contains(&file)
            || (is_spare && !resources.contains(&file))
    });
    let mut files: Vec<_> = aside.into_iter().map(|document| document.file).collect();
    files.dedup();
    (kept, files)
}

fn is_kustomization(document: &Document) -> bool {
    Path::new(&document.file)
        .file_stem()
        .is_some_and(|stem| stem.eq_ignore_ascii_case("kustomization"))
        || document.api_version().is_some_and(|it| it.starts_with("kustomize.config.k8s.io/"))
}

fn is_patch(value: &Value) -> bool {
    value.has("$patch") || value.items().first().is_some_and(|it| it.has("op") && it.has("path"))
}

/// Resolves `.` and `..` without looking at the disk.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => drop(tidied.pop()),
            component => tidied.push(component),
        }
    }
    tidied
}
