//! What a supervisor makes of a real process.

use crate::blame::python;
use crate::{PATIENCE, shell};
use crashloop_core::{Crash, Cutoff};
use crashloop_program::{Endpoints, Failure, OutputRules, ProgramEvent, Role, Supervisor};
use regex::Regex;
use std::sync::Arc;

fn started(script: &str, rules: OutputRules) -> Supervisor {
    let mut launch = shell(script);
    launch.rules = rules;
    let (endpoints, cutoff) = (Endpoints::default(), Cutoff::default());
    let mut supervisor =
        Supervisor::new(&launch, Role::Client, endpoints, Arc::default(), cutoff).unwrap();
    supervisor.start().unwrap();
    supervisor
}

fn printing(text: &str, then: &str) -> String {
    format!("cat <<'END'\n{text}\nEND\n{then}")
}

/// The events of a script that prints `text` and keeps running.
fn surviving(text: &str, rules: OutputRules) -> Vec<ProgramEvent> {
    let mut supervisor = started(&printing(text, "echo done >&2; exec sleep 600"), rules);
    crate::eventually("it has printed all", || supervisor.program().tail(200).contains("done"));
    supervisor.observe(std::time::Duration::ZERO)
}

fn dying(script: &str) -> Crash {
    let mut supervisor = started(script, OutputRules::default());
    supervisor.program_mut().wait(PATIENCE).unwrap();
    match &supervisor.observe(PATIENCE)[..] {
        [ProgramEvent::Crashed(crash), ProgramEvent::Exited(_)] => crash.clone(),
        events => panic!("{events:?}"),
    }
}

fn words(events: &[ProgramEvent]) -> Vec<String> {
    let words = events.iter().map(|event| match event {
        ProgramEvent::Crashed(crash) => crash.to_string(),
        ProgramEvent::LoggedError(error) => format!("advice: {}", error.message),
        other => format!("{other:?}"),
    });
    words.collect()
}

#[test]
fn a_crash_says_whether_the_process_died_or_lived() {
    let trace = python("KeyError: 'a'");
    assert_eq!(
        dying(&printing(&trace, "exit 1")).to_string(),
        "KeyError: 'a' (op.py:3); the process died"
    );
    assert_eq!(
        words(&surviving(&trace, OutputRules::default())),
        ["KeyError: 'a' (op.py:3); the process logged it and kept running"]
    );
}

#[test]
fn a_process_that_is_slow_to_die_has_still_died() {
    let slowly = "echo next >&2; timeout 0.4 sh -c 'while :; do :; done'; sleep 0.01; exit 1";
    let script = printing(&python("KeyError: 'a'"), slowly);
    let events = started(&script, OutputRules::default()).observe(PATIENCE);
    assert_eq!(words(&events)[0], "KeyError: 'a' (op.py:3); the process died");
}

#[test]
fn exits_are_told_apart_by_their_last_words_and_not_by_times_or_stacks() {
    let signature =
        |last: &str| dying(&printing(&format!("starting\n{last}"), "exit 1")).signature();
    let plain = signature("2026/01/02 10:00:00 no plan for web-1");
    assert_eq!(plain, "the process exited with status 1 after: no plan for web-#");
    assert_eq!(plain, signature("Dec 25 11:30:59 no plan for web-2\nmain.main\n\t/app/main.go:9"));
    assert_eq!(plain, signature(r#"{"ts":1.5,"msg":"no plan for web-3","id":"abc"}"#));
    assert_eq!(signature(r#"handling {"a": "b"}"#), signature(r#"handling {"label": "c"}"#));
    assert_ne!(plain, signature("2026/01/02 10:00:00 the quota is spent"));
    assert_ne!(dying("exit 1").signature(), dying("exit 2").signature());
}

#[test]
fn a_runtime_error_with_no_stack_is_advice_unless_its_trace_is_there_too() {
    let line = "12:00 failed: TypeError: Cannot read properties of undefined (reading 'x')";
    assert_eq!(
        words(&surviving(line, OutputRules::default())),
        ["advice: TypeError: Cannot read properties of undefined (reading 'x')"]
    );
    let traced = format!("{line}\n    at f (/app/a.js:9:3)\nnext\n{line}");
    assert!(matches!(surviving(&traced, OutputRules::default())[..], [ProgramEvent::Crashed(_)]));
}

#[test]
fn an_excused_exception_that_nothing_catches_is_a_crash_unless_a_fault_was_injected() {
    for is_injected in [false, true] {
        let mut supervisor =
            started(&printing(&python("ApiException: (409)"), "exit 1"), OutputRules::default());
        supervisor.failures().note(Failure::Status(409));
        if is_injected {
            supervisor.failures().note_fault();
        }
        supervisor.program_mut().wait(PATIENCE).unwrap();
        let events = supervisor.observe(PATIENCE);
        assert_eq!(
            events.iter().any(|it| matches!(it, ProgramEvent::Crashed(_))),
            !is_injected,
            "{events:?}"
        );
    }
}

#[test]
fn the_user_s_rules_add_a_crash_ignore_one_and_choose_its_frame() {
    let pattern = |text| vec![Regex::new(text).unwrap()];
    let rules = OutputRules { crash_patterns: pattern("BUG:"), ..OutputRules::default() };
    assert!(words(&surviving("12:00 BUG: two leaders", rules))[0].starts_with("BUG: two leaders;"));
    assert_eq!(surviving("12:00 BUG: two leaders", OutputRules::default()), []);

    let rules = OutputRules { ignore_patterns: pattern("KeyError: 'a'"), ..OutputRules::default() };
    let events = surviving(&(python("KeyError: 'a'") + &python("KeyError: 'b'")), rules);
    assert!(events.len() == 1 && words(&events)[0].starts_with("KeyError: 'b'"), "{events:?}");

    let vendored =
        python("KeyError: 'a'").replace("    g()", "  File \"/app/third/lib.py\", line 7, in g");
    assert!(words(&surviving(&vendored, OutputRules::default()))[0].contains("(lib.py:7)"));
    let rules = OutputRules { own_code: vec!["op".into()], ..OutputRules::default() };
    assert!(words(&surviving(&vendored, rules))[0].contains("(op.py:3)"));
}

#[test]
fn a_program_that_never_comes_up_is_given_up_on() {
    let mut supervisor = started("echo no licence; exit 1", OutputRules::default());
    while supervisor.restart_if_needed().unwrap() {
        supervisor.program_mut().wait(PATIENCE);
    }
    assert!(
        supervisor
            .down_reason()
            .unwrap()
            .ends_with("10 starts in a row; its last output:\nno licence")
    );
}
