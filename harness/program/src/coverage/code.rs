//! The code of one binary, with a number for each block that is not generated.

use super::generated::Source;
use super::metadata::Metadata;
use crashloop_core::coverage::{Package, SourceFile};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct Code {
    /// Their blocks are numbered in order. Those of the main module come first.
    pub packages: Arc<[Package]>,
    pub blocks: u32,
    pub own_blocks: u32,
    pub is_set_mode: bool,
    /// For each package, in the order in which they registered.
    functions: Vec<Vec<Numbers>>,
    /// The place in that order, by the id that the counters use.
    positions: BTreeMap<u32, usize>,
}

/// The blocks of one function.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbers {
    /// `None` if it is generated.
    pub first: Option<u32>,
    pub count: u32,
}

impl Code {
    /// The source is looked for in and above `places`.
    pub fn new(metadata: Vec<Metadata>, main_module: Option<&str>, places: &[&Path]) -> Self {
        let of_main = metadata.iter().find(|it| it.name == "main").map(|it| it.module.as_str());
        let module = main_module.or(of_main).unwrap_or_default().to_owned();
        let source = Source::find(&module, places);
        let is_in_module = |it: &Metadata| {
            let rest = it.module.strip_prefix(&module).filter(|_| !module.is_empty());
            it.name == "main" || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        // If only dependencies have counters, they are what the user wants to know about.
        let has_own = metadata.iter().any(is_in_module);
        let is_own = |package: &Metadata| !has_own || is_in_module(package);

        let positions = metadata.iter().enumerate().map(|(index, it)| (it.id, index)).collect();
        let is_set_mode = metadata.iter().all(|it| it.is_set_mode);
        let mut functions = vec![Vec::new(); metadata.len()];
        let mut ordered: Vec<(usize, Metadata)> = metadata.into_iter().enumerate().collect();
        ordered.sort_by_cached_key(|(_, it)| (!is_own(it), it.path.clone()));
        let (mut packages, mut blocks, mut own_blocks) = (Vec::new(), 0, 0);
        for (position, package) in ordered {
            let (is_own, path) = (is_own(&package), package.path.clone());
            let files = number(package, &source, &mut blocks, &mut functions[position]);
            own_blocks = if is_own { blocks } else { own_blocks };
            packages.extend((!files.is_empty()).then_some(Package { path, is_own, files }));
        }
        Self { packages: packages.into(), blocks, own_blocks, is_set_mode, functions, positions }
    }

    /// As a function's counters name it in memory.
    pub fn function(&self, package_id: u32, function: u32) -> Option<Numbers> {
        self.function_at(*self.positions.get(&package_id)?, function)
    }

    /// As a file of counters names it.
    pub fn function_at(&self, position: usize, function: u32) -> Option<Numbers> {
        self.functions.get(position)?.get(function as usize).copied()
    }
}

/// Gives the blocks of `package` the numbers from `next` on, and returns the files that count.
fn number(
    package: Metadata,
    source: &Source,
    next: &mut u32,
    numbers: &mut Vec<Numbers>,
) -> Vec<SourceFile> {
    let mut files: Vec<SourceFile> = Vec::new();
    let mut generated = None;
    for (path, function) in package.functions {
        let count = function.blocks.len() as u32;
        if files.last().is_none_or(|file| file.path != path) {
            if generated.as_ref() == Some(&path) || source.is_generated(&path) {
                numbers.push(Numbers { first: None, count });
                generated = Some(path);
                continue;
            }
            files.push(SourceFile { path, functions: Vec::new() });
        }
        numbers.push(Numbers { first: Some(*next), count });
        *next += count;
        files.last_mut().expect("a file has been added").functions.push(function);
    }
    files
}
