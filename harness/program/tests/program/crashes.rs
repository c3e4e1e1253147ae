use crate::{PATIENCE, eventually, shell, started};
use crashloop_program::{crashes_in, is_runtime_error};

fn seen(text: &str) -> Vec<String> {
    crashes_in(text).iter().map(|sighting| sighting.crash.to_string()).collect()
}

const GOROUTINE: &str = "goroutine 7 [running]:
main.recoverer()
\t/src/app/recover.go:9 +0x1d
panic({0x1, 0x2})
\t/usr/local/go/src/runtime/panic.go:770 +0x132
example.org/lib.Set(...)
\t/go/pkg/mod/example.org/lib@v1.2.0/set.go:12
app/internal/hook.(*Pods).Default(0xc0)
\t/src/app/internal/hook/pods.go:88 +0x1d
created by net/http.(*Server).Serve in goroutine 1
\t/usr/local/go/src/net/http/server.go:3285 +0x4b4
";

#[test]
fn go_panics_are_one_crash_in_every_log_format() {
    let folded = GOROUTINE.replace('\n', "\\n").replace('\t', "\\t");
    let indented = GOROUTINE.replace('\n', "\n\t");
    let again = r#"{"msg":"Reconciler error","error":"panic: boom [recovered]"}"#;
    for text in [
        format!("panic: boom\n\n{GOROUTINE}exit status 2"),
        format!("panic: boom [recovered]\n\tpanic: boom\n\n{GOROUTINE}"),
        format!("2026/01/01 http2: panic serving 127.0.0.1:5: boom\n{GOROUTINE}next"),
        format!(
            "{{\"msg\":\"Observed a panic\",\"panic\":\"boom\",\"stacktrace\":\"{folded}\"}}\n{again}"
        ),
        format!(
            "T\tERROR\tObserved a panic\t{{\"panic\": \"boom\", \"stacktrace\": \"{folded}\"}}"
        ),
        format!("E1 panic.go:262] \"Observed a panic\" panic=\"boom\" stacktrace=<\n\t{indented}>"),
        format!(
            "{{\"msg\":\"Observed a panic in reconciler: boom\",\"name\":\"db\"}}\n\
             panic: boom [recovered, repanicked]\n\n{GOROUTINE}"
        ),
        format!("I1 c.go:9] \"Observed a panic in reconciler: boom\" name=\"db\"\n{GOROUTINE}"),
        format!("E1 runtime.go:79] Observed a panic: \"boom\" (boom)\n{GOROUTINE}"),
    ] {
        assert_eq!(seen(&text), ["panic: boom (pods.go:88)"], "{text}");
    }
}

#[test]
fn with_no_frame_of_its_own_the_library_is_named() {
    let text = format!("panic: boom\n\n{}", GOROUTINE.replace("/src/app/", "/mod/app@v1/"));
    assert_eq!(seen(&text), ["panic: boom (set.go:12)"]);
}

#[test]
fn a_fatal_error_is_read_through_other_output() {
    let text =
        format!("fatal error: {{\"msg\":\"registering\"}}\nconcurrent map writes\n\n{GOROUTINE}");
    assert_eq!(seen(&text), ["fatal error: concurrent map writes (pods.go:88)"]);
}

#[test]
fn a_race_is_the_same_whichever_access_came_first() {
    let report = |first: u32, second: u32| {
        seen(&format!(
            "==================\nWARNING: DATA RACE\nWrite at 0x1 by goroutine 8:\n  main.a()\n      \
             /src/main.go:{first} +0x1\n\nPrevious read at 0x1 by goroutine 9:\n  main.b()\n      \
             /src/main.go:{second} +0x1\n\nGoroutine 8 (running) created at:\n==================\n"
        ))
    };
    assert_eq!(report(11, 22), ["data race with main.go:22 (main.go:11)"]);
    assert_eq!(report(22, 11), report(11, 22));
}

#[test]
fn rust_panics_are_read_in_both_forms() {
    assert_eq!(
        seen("thread 'w' (7) panicked at src/a.rs:2:5:\nboom\nnext"),
        ["panic: boom (a.rs:2)"]
    );
    assert_eq!(seen("thread 'w' panicked at 'boom', src/a.rs:2:5"), ["panic: boom (a.rs:2)"]);
}

#[test]
fn a_rust_panic_that_only_passes_on_an_earlier_one_is_no_second_crash() {
    let joined =
        "thread 'main' panicked at src/main.rs:9:1:\nJoinError::Panic(Id(5), \"boom\", ...)";
    let first = "thread 'w' panicked at src/a.rs:2:5:\nboom";
    assert_eq!(seen(&format!("{first}\n{joined}")), ["panic: boom (a.rs:2)"]);
    assert_eq!(seen(joined).len(), 1);
}

#[test]
fn a_chain_of_python_exceptions_is_one_crash() {
    let traceback = |line: u32, error: &str| {
        format!(
            "Traceback (most recent call last):\n  File \"/app/hook.py\", line {line}, in sync\n    \
             f()\n  File \"/usr/lib/python3.11/json/decoder.py\", line 1, in f\n    g()\n{error}"
        )
    };
    let link = "During handling of the above exception, another exception occurred:";
    let (first, second) = (traceback(3, "KeyError: 'a'"), traceback(5, "ValueError: b"));
    assert_eq!(
        seen(&format!("{first}\n\n{link}\n\n{second}\n----")),
        ["ValueError: b (hook.py:5)"]
    );
    assert_eq!(seen(&format!("{first}\n{second}")).len(), 2);
    let json = serde_json::json!({ "exc_info": first, "level": "error" });
    assert_eq!(seen(&json.to_string()), ["KeyError: 'a' (hook.py:3)"]);
}

#[test]
fn java_names_the_last_cause() {
    let text = "Exception in thread \"main\" java.lang.RuntimeException: wrapped\n\
        \tat org.springframework.web.Servlet.run(Servlet.java:1)\n\
        Caused by: java.lang.NullPointerException: spec is null\n\
        \tat java.base/java.util.Objects.requireNonNull(Objects.java:233)\n\
        \tat com.acme.Hook.mutate(Hook.java:41)\n\t... 3 more\nnext";
    assert_eq!(seen(text), ["java.lang.NullPointerException: spec is null (Hook.java:41)"]);
}

#[test]
fn a_java_stack_that_is_only_dumped_is_no_crash() {
    let with_stack = |thrown: &str| seen(&format!("{thrown}\n\tat app.Main.run(Main.java:7)\n"));
    for dump in [
        "WARN Thread has been blocked for 7058 ms\nio.vertx.core.VertxException: Thread blocked",
        "java.lang.Exception: Apparent connection leak detected",
        "java.lang.Exception: Stack trace",
    ] {
        assert_eq!(with_stack(dump), [""; 0], "{dump}");
    }
    assert_eq!(with_stack("io.vertx.core.VertxException: Invalid state").len(), 1);
}

#[test]
fn a_blank_java_cause_gives_way_to_the_one_before_it() {
    let thrown = "java.lang.RuntimeException: wrapped\n\tat com.acme.Main.run(Main.java:1)";
    let named = "Caused by: java.io.IOException: closed\n\tat com.acme.Io.read(Io.java:2)";
    for blank in ["Caused by:", "Caused by: ", "Caused by: \t\u{a0}"] {
        assert_eq!(
            seen(&format!("{thrown}\n{blank}")),
            ["java.lang.RuntimeException: wrapped (Main.java:1)"]
        );
        assert_eq!(
            seen(&format!("{thrown}\n{named}\n{blank}\n\tat com.acme.Hook.f(Hook.java:3)")),
            ["java.io.IOException: closed (Hook.java:3)"]
        );
    }
}

#[test]
fn a_crash_with_a_blank_message_still_says_something_in_every_language() {
    let go = |first: &str| format!("{first}\n\n{GOROUTINE}");
    let python = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError";
    for (text, expected) in [
        (go("panic: "), "panic: (no message) (pods.go:88)"),
        (go("panic:   [recovered]"), "panic: (no message) (pods.go:88)"),
        (go("http: panic serving 127.0.0.1:5: "), "panic: (no message) (pods.go:88)"),
        (go(r#""Observed a panic" panic="""#), "panic: (no message) (pods.go:88)"),
        (go("fatal error: "), "fatal error: (no message) (pods.go:88)"),
        ("error: panic:  [recovered]".into(), "panic: (no message)"),
        ("thread 'w' panicked at a.rs:2:5:\n\nnext".into(), "panic: (no message) (a.rs:2)"),
        ("thread 'w' panicked at a.rs:2:5:".into(), "panic: (no message) (a.rs:2)"),
        ("thread 'w' panicked at '', a.rs:2:5".into(), "panic: (no message) (a.rs:2)"),
        (python.into(), "KeyError (a.py:1)"),
        ("Error\n    at f (/app/a.js:9:3)\nCaused by: ".into(), "Error (a.js:9)"),
    ] {
        assert_eq!(seen(&text), [expected], "{text}");
    }
}

#[test]
fn node_skips_its_own_modules() {
    let text = "TypeError: x is undefined\n    at JSON.parse (<anonymous>)\n    \
        at get (/app/node_modules/lib/index.js:1:2)\n    at mutate (/app/hook.js:9:3)\n    \
        at Server.emit (node:events:517:28)";
    assert_eq!(seen(text), ["TypeError: x is undefined (hook.js:9)"]);
}

#[test]
fn ordinary_logs_are_no_crash() {
    let text = "don't panic\npanic: level unset, using info\nnon-fatal error: retrying\n\
        T\tERROR\tReconciler error\t{\"error\": \"conflict\"}\nexample.org/lib.Run\n\
        \t/go/pkg/mod/example.org/lib@v1.2.0/run.go:12\nError: not found\n  at least one is needed";
    assert_eq!(seen(text), [""; 0]);
}

#[test]
#[ignore = "needs Python"]
fn a_real_traceback_is_recognised() {
    let mut program = started(&shell("python3 -c 'import json; json.loads(\"\")'"));
    program.wait(PATIENCE).unwrap();
    let crashes = program.crashes();
    assert!(crashes[0].crash.message.starts_with("json.decoder.JSONDecodeError"), "{crashes:?}");
    assert_eq!(crashes[0].crash.location.as_deref(), Some("<string>:1"));
}

#[test]
fn a_trace_that_ends_the_process_comes_with_its_exit() {
    let script = format!("cat >&2 <<'E'\npanic: boom\n\n{GOROUTINE}E\nsleep 0.1; exit 2");
    let mut program = started(&shell(&script));
    eventually("it has crashed", || !program.crashes().is_empty());
    assert!(program.exit().is_some());
}

#[test]
fn a_long_trace_keeps_its_last_line() {
    let frames = format!("  File \"{}.py\", line 3, in f\n", "é".repeat(60)).repeat(200);
    let seen = crashes_in(&format!("Traceback (most recent call last):\n{frames}KeyError: 'a'"));
    let trace = seen[0].crash.trace.as_ref().unwrap();
    assert!(trace.len() < frames.len() && trace.ends_with("KeyError: 'a'"));
}

#[test]
fn a_runtime_s_error_is_told_from_a_refusal() {
    for bug in [
        "TypeError: Cannot read properties of undefined (reading 'template')",
        "'NoneType' object is not subscriptable",
        "KeyError('spec')",
    ] {
        assert!(is_runtime_error(bug), "{bug}");
    }
    for refusal in ["spec.image is undefined", "error: replicas is out of range", "it is null"] {
        assert!(!is_runtime_error(refusal), "{refusal}");
    }
}

#[test]
fn the_stack_that_zap_adds_to_a_logged_panic_is_no_second_crash() {
    let log = concat!(
        "ERROR\tadmission\tObserved a panic\t",
        r#"{"panic": "boom", "stacktrace": "goroutine 7 [running]:\npanic({0x1, 0x2})\n"#,
        r#"\t/go/src/runtime/panic.go:860 +0x13a\nmain.Default()\n\t/app/hook.go:34 +0xbe\n"}"#,
        "\nruntime.gopanic\n\t/go/src/runtime/panic.go:860\nmain.Default\n\t/app/hook.go:34\n",
    );
    let crashes = crashloop_program::crashes_in(log);
    let found: Vec<String> = crashes.iter().map(|it| it.crash.to_string()).collect();
    assert_eq!(found, ["panic: boom (hook.go:34)"]);
}
