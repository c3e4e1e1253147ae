//! Which findings a baseline knows, and what a finding shows of a long trace.

use crate::toy::{Add, budget, toy};
use crashloop_core::baseline::{AMBIGUOUS, known_among};
use crashloop_core::{Case, Crash, Diagnosis, Finding, Impact, Origin};
use std::time::Duration;

/// A crash of `program` on this line, with this text, once it is given `number`.
fn crash_at(program: &str, line: u32, source: &str, number: u32) -> Finding {
    let diagnosis = Diagnosis {
        signature: format!("KeyError at op.py:{line}"),
        stable_signature: format!("KeyError at op.py: {source}"),
        impact: Impact::Died,
    };
    let frames: String =
        (0..60).map(|depth| format!("  File \"lib.py\", line {depth}, in f\n")).collect();
    let trace = format!("Traceback\n{frames}  File \"op.py\", line {line}, in g\nKeyError: 'a'");
    let crash = Crash::new("KeyError: 'a'".into(), Some(format!("op.py:{line}")), Some(trace));
    let crash = diagnosis.attach_to(crash);
    let mut subject = toy(|given, history| {
        if given == number {
            history.crash(Duration::ZERO, "toy", crash.clone());
        }
    });
    let case = |_, _: &mut _| Some(Case::new(vec![Add(number)]));
    budget(1, 1).run(&Origin::new("hook", program), &mut subject, case).unwrap().findings.remove(0)
}

#[test]
fn a_known_crash_stays_known_when_its_line_its_input_or_its_interpreter_changes() {
    let baseline = [crash_at("python3", 10, "x['a']", 1)];
    let known = |finding: Finding| known_among(&[&finding], &baseline)[0];
    assert!(known(crash_at("python3.11", 14, "x['a']", 2)));
    assert!(
        !known(crash_at("python3", 14, "y['a']", 1)),
        "another line, reached by the same input"
    );
    assert!(!known(crash_at("node", 10, "x['a']", 1)));
}

#[test]
fn where_the_output_does_not_tell_lines_apart_the_steps_must() {
    let at = |line, number| crash_at("node", line, AMBIGUOUS, number);
    assert_eq!(known_among(&[&at(14, 1)], &[at(10, 1)]), [true]);
    assert_eq!(known_among(&[&at(14, 2)], &[at(10, 1)]), [false]);
}

#[test]
fn a_crash_that_was_survived_does_not_excuse_a_death() {
    let died = crash_at("python3", 10, "x['a']", 1);
    let mut survived = died.clone();
    survived.summary = survived.summary.replace("died", "logged it and kept running");
    assert_eq!(known_among(&[&died], std::slice::from_ref(&survived)), [false]);
    assert_eq!(known_among(&[&survived], &[died]), [true]);
}

#[test]
fn one_saved_finding_excuses_one_cause() {
    let at = |line| crash_at("python3", line, "x['a']", 1);
    assert_eq!(known_among(&[&at(30), &at(10)], &[at(10)]), [false, true]);
    assert_eq!(known_among(&[&at(12), &at(32)], &[at(10), at(10)]), [true, false]);
}

#[test]
fn the_terminal_shows_the_end_of_a_trace_that_holds_the_cause() {
    let shown = crash_at("python3", 99, "x['a']", 1).to_string();
    assert!(shown.contains("|   File \"op.py\", line 99, in g\n  | KeyError: 'a'"), "{shown}");
    assert!(!shown.contains("line 30,"), "{shown}");
}
