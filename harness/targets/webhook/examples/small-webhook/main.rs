//! A webhook program with one flaw to order, or none: `small-webhook [FLAW]`.
//!
//! It serves the webhooks of `tests/fixtures`: a sidecar injector, a guard against deleting
//! protected Pods, the defaults of Fleets, and the conversion of Widgets.

mod admission;
mod conversion;
mod defaults;
mod http;
mod lifecycle;

use serde_json::{Value, json};
use std::io::Write;
use std::net::TcpListener;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, process, thread};

static FLAW: LazyLock<String> = LazyLock::new(|| env::args().nth(1).unwrap_or_default());
static IS_UP: AtomicBool = AtomicBool::new(false);

fn has(flaw: &str) -> bool {
    *FLAW == flaw
}

fn listen(variable: &str) -> TcpListener {
    let port = env::var(variable).expect("crashloop sets it");
    TcpListener::bind(format!("127.0.0.1:{port}")).expect("the port is free")
}

/// Counts its starts in a file, to fail in every third as a race would in some.
fn is_unlucky_start() -> bool {
    let file = env::temp_dir().join("starts");
    let starts = fs::read(&file).unwrap_or_default();
    fs::write(file, [&starts[..], b"x"].concat()).expect("TMPDIR is writable");
    starts.len() % 3 == 2
}

/// Logs an exception as Python would.
fn log_exception(exception: &str) {
    let frame = "  File \"/app/webhook.py\", line 7, in handle\n    respond()";
    eprintln!("Traceback (most recent call last):\n{frame}\n{exception}");
}

/// The flaws, and their correct twins, that log an error or pass it on and still allow the request.
fn report_errors(response: &mut Value) {
    let type_error = "TypeError: Cannot read properties of undefined (reading 'labels')";
    if has("warns-of-a-bug") {
        response["warnings"] = json!([format!("policy skipped: {type_error}")]);
    }
    if has("logs-a-bug") {
        eprintln!("{type_error}");
    }
    if has("meets-a-conflict") {
        let taken = json!({ "metadata": { "name": "default" } });
        assert_eq!(http::create("/api/v1/namespaces?dryRun=All", &taken).unwrap()["code"], 409);
    }
    if has("meets-a-conflict") || has("invents-a-conflict") {
        eprintln!("creating a namespace");
        log_exception("kubernetes.client.exceptions.ApiException: (409)");
    }
}

fn main() {
    let is_unlucky = is_unlucky_start();
    assert!(!(has("dies-at-start") && is_unlucky), "two threads wrote to the map");
    if has("floods") {
        let line = "all is well ".repeat(100) + "\n";
        thread::spawn(move || while std::io::stdout().write_all(line.as_bytes()).is_ok() {});
    }
    if has("listens-late") {
        thread::sleep(Duration::from_millis(400));
    }
    let probes = listen("CRASHLOOP_PROBE_PORT");
    thread::spawn(move || {
        let is_ready = || has("ready-early") || IS_UP.load(Ordering::SeqCst);
        http::serve_plain(&probes, move |_, _| (if is_ready() { 200 } else { 503 }, Value::Null));
    });
    let webhooks = match lifecycle::registers() {
        true => TcpListener::bind("127.0.0.1:0").expect("a port is free"),
        false => listen("CRASHLOOP_PORT"),
    };
    thread::spawn(|| {
        let is_slow = has("ready-early") || has("starts-slowly");
        thread::sleep(Duration::from_millis(if is_slow { 400 } else { 0 }));
        IS_UP.store(true, Ordering::SeqCst);
    });
    lifecycle::serve(webhooks, move |path, review| {
        let request = &review["request"];
        let mut response = match path {
            _ if !IS_UP.load(Ordering::SeqCst) => return (404, Value::Null),
            _ if has("denies") => json!({ "allowed": false, "status": { "message": "no" } }),
            "/validate" if has("lacks-a-path") => return (404, Value::Null),
            "/validate" if has("breaks-a-path") && is_unlucky => panic!("the hook has no logger"),
            "/mutate" if has("redirects") => return (307, Value::Null),
            "/mutate" | "/moved" => admission::mutate(request),
            _ if path.strip_prefix("/mutate/") == Some(&process::id().to_string()) => {
                admission::mutate(request)
            }
            "/logger" => admission::add_logger(request),
            "/size" => conversion::default_size(request),
            "/replicas" => conversion::check_replicas(request),
            "/default" => defaults::mutate(request),
            "/validate" => admission::validate(request),
            "/convert" => conversion::convert(request),
            _ => return (404, Value::Null),
        };
        if request["operation"] == "UPDATE" {
            report_errors(&mut response);
        }
        if has("exits") && request["operation"] == "DELETE" {
            process::exit(7);
        }
        if has("issues-at-each-start") && request["operation"] == "DELETE" {
            process::exit(0);
        }
        if !(has("forgets-uid") && response["allowed"] == false) {
            response["uid"] = request["uid"].clone();
        }
        let mut reply = json!({ "apiVersion": review["apiVersion"], "kind": review["kind"], "response": response });
        if has("answers-in-v1") {
            reply["apiVersion"] = "admission.k8s.io/v1".into();
        }
        (200, reply)
    });
}
