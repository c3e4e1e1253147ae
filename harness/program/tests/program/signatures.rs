//! One cause has one signature, and two causes have two.

use crate::blame::{python, trace};
use crashloop_core::Impact;
use crashloop_program::crashes_in;

fn signature(text: &str) -> String {
    let mut crashes = crashes_in(text);
    assert_eq!(crashes.len(), 1, "{text}");
    crashes.remove(0).with_impact(Impact::Died).signature()
}

/// A traceback through these files, each at its line.
fn through(frames: &[(&str, u32, &str, &str)], exception: &str) -> String {
    let frame = |(path, line, function, source): &(&str, u32, &str, &str)| {
        format!("  File \"{path}\", line {line}, in {function}\n    {source}\n")
    };
    format!(
        "Traceback (most recent call last):\n{}{exception}",
        String::from_iter(frames.iter().map(frame))
    )
}

#[test]
fn an_installed_program_is_placed_in_its_package_and_not_in_its_launcher_or_a_library() {
    let installed = |line| {
        let frames = [
            ("/venv/bin/boards", 8, "<module>", "sys.exit(main())"),
            ("/venv/lib/python3.11/site-packages/click/core.py", 1, "invoke", "f()"),
            ("/venv/lib/python3.11/site-packages/boards/sync.py", line, "sync", "g()"),
            ("/venv/lib/python3.11/site-packages/yaml/load.py", 2, "load", "h()"),
            ("/usr/lib/python3.11/json/decoder.py", 3, "decode", "i()"),
        ];
        signature(&through(&frames, "ValueError: no"))
    };
    assert_eq!(installed(12), "ValueError at sync.py:12 in sync");
    assert_ne!(installed(12), installed(30));
}

#[test]
fn the_type_tells_causes_on_one_line_apart_and_the_message_does_not() {
    assert_ne!(signature(&python("KeyError: 'a'")), signature(&python("TypeError: None")));
    assert_eq!(signature(&python("KeyError: 'a'")), signature(&python("KeyError: 'b'")));
    let go = trace("bug-go-recovered-by-log");
    assert_eq!(signature(&go), "nil map at main.go:3 in main.bug");
    assert_eq!(signature(&trace("bug-python-structlog")), "KeyError at gen.py:16 in <module>");
}

#[test]
fn a_handler_that_wraps_every_error_does_not_make_them_one() {
    for link in
        ["The above exception was the direct cause", "During handling of the above exception"]
    {
        let wrapped = |line| {
            let bug = through(&[("/app/op.py", line, "sync", "a['b']")], "KeyError: 'b'");
            signature(&format!("{bug}\n\n{link}\n\n{}", python("SyncError: it failed")))
        };
        assert_ne!(wrapped(10), wrapped(20), "{link}");
    }
}
