//! A program that refuses most mutated objects.

use crate::toy::{Program, Target, explore, sample};
use crashloop_core::Search;

fn notes_of(mut program: Program) -> String {
    let (mut search, mut target) = (Search::new(1), Target::new(sample()));
    (search.is_guided, target.listed_max) = (false, 400);
    explore(&search, target, &mut program);
    search.notes.all().join("\n")
}

#[test]
fn the_reasons_are_said_when_most_are_refused_and_only_then() {
    let notes = notes_of(Program::with_frozen_data());
    assert!(notes.contains("300 of 400 mutated objects were refused"), "{notes}");
    assert!(notes.contains("\"data is immutable\" (300)"), "{notes}");
    assert_eq!(notes_of(Program::default()), "");
}
