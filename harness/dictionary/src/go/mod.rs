//! Takes the strings that a Go program's own packages refer to from its machine code, on x86-64.

mod callee;
mod compares;
mod data;
mod found;
mod function;
mod own;
mod registers;
mod table;

use std::collections::BTreeMap;

use found::Variables;
use own::{Modules, is_generated, is_initialiser};
use table::Table;

use crate::image::Image;
use crate::rank::Place;

/// How much code is read. A large operator has a few megabytes of its own.
const CODE_BYTES_MAX: u64 = 24 << 20;

/// The strings of each function, or nothing if this is no Go program that we can read.
pub(crate) fn places(image: &Image) -> Option<Vec<Place>> {
    let build_info = image.build_info().filter(|_| image.is_x86_64)?;
    let (table, modules) = (Table::find(image)?, Modules::new(build_info));
    let mut bytes = 0;
    let own = table.functions().filter(|function| modules.hold(function.name));
    let (initialisers, others): (Vec<_>, Vec<_>) = own
        .filter(|function| !table.file(function).is_some_and(is_generated))
        .take_while(|function| {
            bytes += function.end.saturating_sub(function.start);
            bytes <= CODE_BYTES_MAX
        })
        .partition(|function| is_initialiser(function.name));

    // A map, or a string that is computed, is in no data. The code that fills it in names its
    // strings, and they count for each function that uses the variable.
    let (mut variables, mut last) = (Variables::new(), Vec::new());
    for function in &initialisers {
        let mut found = function::read(function, &table, image, &variables);
        variables.append(&mut found.variables);
        last.push(Place { is_minor: true, ..found.place(&BTreeMap::new()) });
    }
    let read = |function| function::read(function, &table, image, &variables);
    let all: BTreeMap<_, _> =
        others.iter().map(|function| (function.start, read(function))).collect();
    Some(all.values().map(|found| found.place(&all)).chain(last).collect())
}
