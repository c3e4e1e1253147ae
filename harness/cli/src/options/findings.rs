//! Findings named on the command line.

use crate::exit::Failure;
use crashloop_core::{Finding, text};
use crashloop_program::{OutputRules, rediagnose};
use std::path::{Path, PathBuf};

/// The findings of each `--baseline`, made comparable with those that `rules` give today.
pub fn baseline_in(paths: &[PathBuf], rules: &OutputRules) -> Result<Vec<Finding>, Failure> {
    let mut baseline = Vec::new();
    for path in paths {
        for (_, mut finding) in findings_in(path)? {
            rediagnose(&mut finding, rules);
            baseline.push(finding);
        }
    }
    Ok(baseline)
}

/// The finding in a file, or all those in a folder. A run's output folder stands for its findings.
pub fn findings_in(path: &Path) -> Result<Vec<(PathBuf, Finding)>, Failure> {
    if !path.is_dir() {
        return Ok(vec![(path.to_owned(), Finding::load(path)?)]);
    }
    let inner = path.join("findings");
    let folder = if inner.is_dir() { &inner } else { path };
    let mut files = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .map_err(|cause| format!("{}: cannot be read: {cause}", text::escape_path(folder)))?;
    files.retain(|file| {
        let hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !hidden && file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
    });
    files.sort();
    files.into_iter().map(|file| Ok((file.clone(), Finding::load(file)?))).collect()
}
