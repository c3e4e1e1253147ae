//! The coverage that a report holds.

use super::code::{Function, Package, Share, SourceFile};
use crate::text;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// Why there are no counters, unless more is known.
pub(super) const HOW_TO_GET_COUNTERS: &str =
    "statements are counted only in a Go program that is built with `go build -cover`, on Linux";

/// What one run, or several together, reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reached {
    /// The percentage of statements that a pass needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    /// Why there are no counters, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lack: Option<String>,
    /// What the program was seen to do, by group.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub behaviours: BTreeMap<String, BTreeSet<String>>,
    /// For each run with counters: seconds, and the percentage reached by then.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub over_time: Vec<Vec<(f64, f64)>>,
    /// The code that has counters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Package>,
}

impl Reached {
    /// The share of all statements. `None` without counters.
    pub fn total(&self) -> Option<Share> {
        let blocks = self.packages.iter().flat_map(Package::blocks);
        (!self.packages.is_empty()).then(|| Share::of(blocks))
    }

    /// The share of each package: the program's own first, and then by the statements missed.
    pub fn by_package(&self) -> Vec<(&str, Share)> {
        let mut shares =
            Vec::from_iter(self.packages.iter().map(|it| (it, Share::of(it.blocks()))));
        shares.sort_by_key(|(it, share)| {
            (!it.is_own, Reverse(share.statements - share.reached), &it.path)
        });
        shares.into_iter().map(|(package, share)| (package.path.as_str(), share)).collect()
    }

    /// The functions that never ran, with their statements: the program's own first, then by size.
    pub fn unreached_functions(&self) -> Vec<(&SourceFile, &Function, u64)> {
        let mut found = Vec::new();
        for package in &self.packages {
            for file in &package.files {
                for function in &file.functions {
                    if let Share { reached: 0, statements: size @ 1.. } =
                        Share::of(&function.blocks)
                    {
                        found.push((package.is_own, (file, function, size)));
                    }
                }
            }
        }
        found.sort_by_key(|(is_own, (.., size))| (!is_own, Reverse(*size)));
        found.into_iter().map(|(_, function)| function).collect()
    }

    /// A cover profile, as `go test -coverprofile` writes it. `None` without counters.
    pub fn profile(&self) -> Option<String> {
        // How often a block ran says more about the search than about the program.
        let mut profile = "mode: set\n".to_owned();
        for file in self.packages.iter().flat_map(|package| &package.files) {
            let path = text::escape_controls(&file.path);
            for block in file.functions.iter().flat_map(|function| &function.blocks) {
                let _ = writeln!(profile, "{path}:{block}");
            }
        }
        (!self.packages.is_empty()).then_some(profile)
    }

    /// Why [`Reached::min`] is not met, if it is not.
    pub fn shortfall(&self) -> Option<String> {
        let min = self.min?;
        let Some(total) = self.total() else {
            let reason = self.lack.as_deref().unwrap_or(HOW_TO_GET_COUNTERS);
            return Some(format!("--min-coverage {min} cannot be met: {reason}"));
        };
        (total.percent() < min).then(|| {
            format!("{total} of the statements were reached, and --min-coverage asks for {min}%")
        })
    }

    /// Adds what another run reached. False if it ran another version of a file, which is left out.
    pub fn absorb(&mut self, other: Self) -> bool {
        self.min = self.min.into_iter().chain(other.min).reduce(f64::max);
        self.over_time.extend(other.over_time);
        for (group, seen) in other.behaviours {
            self.behaviours.entry(group).or_default().extend(seen);
        }
        let is_same_code = self.add_packages(other.packages);
        self.lack = self.lack.take().or(other.lack).filter(|_| self.packages.is_empty());
        is_same_code
    }

    pub(super) fn add_packages(&mut self, packages: Vec<Package>) -> bool {
        let mut is_same_code = true;
        for package in packages {
            let Some(known) = self.packages.iter_mut().find(|it| it.path == package.path) else {
                self.packages.push(package);
                continue;
            };
            for file in package.files {
                match known.files.iter_mut().find(|it| it.path == file.path) {
                    Some(same) => is_same_code &= same.absorb(&file),
                    None => known.files.push(file),
                }
            }
        }
        is_same_code
    }
}
