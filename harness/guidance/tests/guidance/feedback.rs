//! What a case reaches decides the later ones.

use crate::toy::{Program, RARE_SIZE, Target, depth, explore, sample};
use crashloop_core::{Search, Verdict};
use crashloop_manifest::{Edit, Mutant};

#[test]
fn nested_conditions_are_passed_one_at_a_time_whether_or_not_inputs_share_a_case() {
    for shares_cases in [false, true] {
        let (mut search, mut target) = (Search::new(1), Target::new(sample()));
        (search.findings_max, target.shares_cases) = (1, shares_cases);
        let mut program = Program::flawed();
        assert_eq!(explore(&search, target, &mut program).verdict(), Verdict::Violated);
        let objects: Vec<_> = program.cases.iter().flatten().map(|it| depth(&it.value())).collect();
        let first = |wanted| objects.iter().position(|depth| *depth == wanted).unwrap();
        assert!(first(1) < first(3), "it was found by luck");
        assert_eq!(program.cases.iter().any(|case| case.len() > 1), shares_cases);
    }
}

#[test]
fn the_correct_twin_holds_with_its_deepest_code_reached() {
    let mut program = Program::default();
    let outcome = explore(&Search::new(1), Target::new(sample()), &mut program);
    assert_eq!(outcome.verdict(), Verdict::Held);
    assert!(program.cases.iter().flatten().any(|it| depth(&it.value()) == 3));
}

#[test]
fn guided_cases_begin_with_the_fields_that_the_sample_lacks() {
    let (mut program, mut target) = (Program::default(), Target::new(sample()));
    target.guided_max = 1;
    explore(&Search::new(1), target, &mut program);
    let first_guided = program.cases.last().unwrap()[0].value();
    assert!(first_guided["immutable"].is_boolean(), "{first_guided}");
}

#[test]
fn an_edit_that_reaches_something_new_is_also_made_to_a_live_object() {
    let (mut program, mut target) = (Program::default(), Target::new(sample()));
    target.has_updates = true;
    explore(&Search::new(1), target, &mut program);
    let is_update = |case: &Vec<Mutant>| match &case[..] {
        [before, after] => before.value() == sample() && depth(&after.value()) > 0,
        _ => false,
    };
    assert!(program.cases.iter().any(is_update));
}

#[test]
fn the_object_of_a_listed_batch_that_reached_something_new_is_varied() {
    let with_size = |size: &str| {
        let edits = vec![Edit::Set { path: "data.size".into(), value: size.into() }];
        Mutant { edits, ..Mutant::unchanged(sample()) }
    };
    let (mut program, mut target) = (Program::default(), Target::new(sample()));
    (target.shares_cases, target.guided_max) = (true, 100);
    target.batch = ["2", "3", RARE_SIZE, "4"].map(with_size).to_vec();
    explore(&Search::new(1), target, &mut program);
    let is_variation = |it: &Mutant| it.value()["data"]["size"] == RARE_SIZE && it.edits.len() > 1;
    assert!(program.cases.iter().flatten().any(is_variation));
}

#[test]
fn without_guidance_only_the_listed_cases_run() {
    let (mut search, mut target) = (Search::new(1), Target::new(sample()));
    (search.is_guided, target.listed_max) = (false, 200);
    let mut program = Program::flawed();
    assert_eq!(explore(&search, target, &mut program).verdict(), Verdict::Held);
    assert_eq!(program.cases.len(), 200);
}
