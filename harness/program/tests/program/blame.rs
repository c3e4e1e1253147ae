//! The one rule of blame, as a table.

use crashloop_program::Failure::{Connection, Garbled, Stall, Status};
use crashloop_program::{Exit, Failure, Role, crashes_in, is_deliberate, is_excused};

pub fn trace(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/traces/{name}.txt", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

pub fn python(exception: &str) -> String {
    format!(
        "Traceback (most recent call last):\n  File \"/app/op.py\", line 3, in f\n    g()\n{exception}\n"
    )
}

fn while_handling(first: &str, second: &str) -> String {
    let link = "During handling of the above exception, another exception occurred:";
    format!("{}\n{link}\n\n{}", python(first), python(second).replace("g()", "raise e"))
}

fn group(members: &[&str]) -> String {
    let mut text = "  + Exception Group Traceback (most recent call last):\n  |   File \"/app/op.py\", line 9, in main\n  \
        | ExceptionGroup: unhandled errors in a TaskGroup (2 sub-exceptions)\n".to_owned();
    for (member, number) in members.iter().zip(1..) {
        let corner = if number == 1 { "  +-+" } else { "    +" };
        text += &format!("{corner}---------------- {number} ----------------\n");
        text.extend(python(member).lines().map(|line| format!("    | {line}\n")));
    }
    text + "    +------------------------------------\n"
}

/// The messages of the crashes that are the program's fault.
fn blamed(text: &str, failures: &[Failure]) -> Vec<String> {
    let mut crashes = crashes_in(text);
    assert!(!crashes.is_empty(), "nothing is seen in {text}");
    crashes.retain(|crash| !is_excused(crash, failures));
    crashes.into_iter().map(|it| it.crash.message).collect()
}

const ALL: [Failure; 7] =
    [Status(404), Status(409), Status(422), Status(500), Connection, Stall, Garbled];

#[test]
fn an_exception_is_excused_only_by_the_failure_that_it_reports() {
    let table = [
        (trace("handled-java-connection-closed"), Connection, Status(500)),
        (trace("handled-node-client-409"), Status(409), Status(500)),
        (trace("handled-node-fetch-connection-closed"), Connection, Status(409)),
        (trace("handled-python-chained-409"), Status(409), Status(404)),
        (python("kubernetes.client.exceptions.NotFoundException: (404)"), Status(404), Connection),
        (python("requests.exceptions.HTTPError: 503 Server Error"), Status(503), Status(404)),
        (python("kopf.APIConflictError: the object has been modified"), Status(409), Status(404)),
        (python("TimeoutError"), Stall, Status(500)),
        (python("BrokenPipeError: [Errno 32] Broken pipe"), Connection, Garbled),
        (python("json.decoder.JSONDecodeError: Expecting value"), Garbled, Status(500)),
        (while_handling("KeyError: 'cached'", "ApiException: (500)"), Status(500), Status(409)),
        (
            while_handling("ApiException: (500)", "kopf.TemporaryError: later"),
            Status(500),
            Connection,
        ),
        (group(&["ApiException: (500)", "ApiException: (500)"]), Status(500), Status(409)),
    ];
    for (text, its_own, another) in table {
        assert_eq!(blamed(&text, &[its_own]), [""; 0], "{text}");
        assert!(!blamed(&text, &[another]).is_empty(), "{text}");
        assert!(!blamed(&text, &[]).is_empty(), "{text}");
    }
}

#[test]
fn a_bug_is_a_crash_whatever_has_failed() {
    let table = [
        (trace("bug-go-recovered-by-log"), "panic: assignment to entry in nil map"),
        (trace("bug-python-structlog"), "KeyError: 'status'"),
        (python("InvalidStatusError: no phase"), "InvalidStatusError: no phase"),
        (python("shop.api.ScrapingError: none left"), "shop.api.ScrapingError: none left"),
        (
            python("kubernetes.ApiValueError: Missing `name`"),
            "kubernetes.ApiValueError: Missing `name`",
        ),
        (python("KeyError: 404"), "KeyError: 404"),
        (python("FileNotFoundError: a.yaml"), "FileNotFoundError: a.yaml"),
        (while_handling("ApiException: (409)", "KeyError: 'reason'"), "KeyError: 'reason'"),
        (
            while_handling("ApiException: (409)", "ValueError: abc").replace("raise e", "int(a)"),
            "ValueError: abc",
        ),
        (group(&["ApiException: (500)", "IndexError: none"]), "IndexError: none"),
    ];
    for (text, message) in table {
        assert_eq!(blamed(&text, &ALL), [message], "{text}");
    }
}

#[test]
fn a_connection_that_the_system_refused_did_fail_though_we_did_not_see_it() {
    assert_eq!(
        blamed(&python("ConnectionRefusedError: [Errno 111] Connection refused"), &[]),
        [""; 0]
    );
}

#[test]
fn a_client_may_exit_for_a_reason_and_a_server_never() {
    let table = [
        (Exit::Code(0), Role::Client, false, "", true),
        (Exit::Code(1), Role::Client, true, "", true),
        (Exit::Code(1), Role::Client, false, "error: leader election lost", true),
        (Exit::Code(1), Role::Client, false, "no such plan", false),
        (Exit::Code(139), Role::Client, true, "", false),
        (Exit::Signal(11), Role::Client, true, "", false),
        (Exit::Code(0), Role::Server, false, "", false),
        (Exit::Code(1), Role::Server, true, "", false),
    ];
    for (exit, role, has_met_fault, output, expected) in table {
        assert_eq!(is_deliberate(exit, role, has_met_fault, output), expected, "{exit} {role:?}");
    }
}

#[test]
fn any_go_stack_through_panic_is_a_crash_however_it_is_logged() {
    let logged = trace("bug-go-recovered-by-log");
    let stack = logged.split_once('\n').unwrap().1;
    let quoted = format!("{stack:?}");
    let prefixed: String = stack.lines().map(|line| format!("12:00:01 ERR {line}\n")).collect();
    let zap = "runtime.gopanic\n\t/usr/local/go/src/runtime/panic.go:860\nmain.bug\n\t/app/gogen/main.go:3";
    let error = "runtime error: index out of range [0] with length 0";
    for text in [
        format!("level=error msg=\"Error in Go routine: {error}\"\nlevel=error msg={quoted}"),
        format!("{{\"msg\":\"oops\",\"error\":\"{error}\",\"stack\":{quoted}}}"),
        format!("12:00:01 ERR {error}\n{prefixed}"),
        format!("ERROR\tworker failed\t{error}\n{zap}"),
        format!("{{\"error\":\"{error}\",\"stacktrace\":{zap:?}}}"),
    ] {
        let seen: Vec<_> = crashes_in(&text).iter().map(|it| it.crash.to_string()).collect();
        assert_eq!(seen, [format!("panic: {error} (main.go:3)")], "{text}");
    }
    assert_eq!(crashes_in(stack)[0].crash.to_string(), "panic: (no message) (main.go:3)");
    let no_panic = stack.replace("panic({", "main.dump({");
    assert_eq!(crashes_in(&format!("SetLogger was never called\n{no_panic}")), []);
}

#[test]
fn a_crash_on_a_command_that_we_do_not_serve_is_excused_unless_its_handler_has_a_bug() {
    let ours = "ERR unknown command 'SAVE': crashloop does not serve it";
    let panic = |error: &str| {
        format!("panic: {error}\n\ngoroutine 1 [running]:\nmain.main()\n\t/app/main.go:9 +0x1d\n")
    };
    let exception = format!("redis.exceptions.ResponseError: {ours}");
    assert!(blamed(&panic(ours), &[]).is_empty());
    assert!(blamed(&python(&exception), &[]).is_empty());
    assert!(is_deliberate(Exit::Code(1), Role::Client, false, ours));
    assert_eq!(blamed(&panic("ERR unknown command"), &[]).len(), 1);
    assert_eq!(blamed(&while_handling(&exception, "TypeError: not callable"), &[]).len(), 1);
}

#[test]
fn a_broker_s_reason_is_excused_only_if_a_connection_was_lost() {
    for reason in ["Server shutting down", "Session taken over", "Server unavailable"] {
        let text = python(&format!("agent.BrokerError: {reason}"));
        assert!(blamed(&text, &[Connection]).is_empty(), "{reason}");
        assert_eq!(blamed(&text, &[Garbled]).len(), 1, "{reason}");
    }
}
