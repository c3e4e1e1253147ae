//! What a program finds in its sandbox, and what stays outside.

use crate::{PATIENCE, eventually, shell};
use crashloop_core::{Cutoff, Notes};
use crashloop_program::net::Client;
use crashloop_program::{
    ApiAccess, CleanRun, Endpoints, Environment, Launch, LaunchError, Mode, Program,
    calibrate_where_it_works,
};
use std::fs;
use std::net::TcpListener;
use tempfile::TempDir;

fn sandboxed(script: &str) -> Launch {
    let mut launch = shell(script);
    launch.sandbox = Mode::On;
    launch
}

fn start_in(environment: &Environment, launch: &Launch) -> Program {
    let api = ApiAccess {
        url: "https://127.0.0.1:6443".into(),
        ca_pem: Some("the CA".into()),
        token: "the token".into(),
    };
    let endpoints =
        Endpoints { environment: environment.clone(), api: Some(api), ..Endpoints::default() };
    let mut program = Program::prepare(launch, &endpoints).unwrap();
    program.start().unwrap();
    program
}

fn start(launch: &Launch) -> Program {
    start_in(&Environment::new(launch, &Notes::default()).unwrap(), launch)
}

fn output(mut program: Program) -> String {
    program.wait(PATIENCE).unwrap();
    program.tail(20)
}

fn connects_to(port: u16) -> String {
    format!(
        "python3 -c 'import socket; print(socket.socket().connect_ex((\"127.0.0.1\", {port})) == 0)'"
    )
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn copies_share_a_fixed_port_with_each_other_and_with_the_machine() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let copies = ["first", "second"].map(|name| {
        let mut launch = sandboxed(&format!(
            "cd $TMPDIR; printf {name} > name; exec python3 -m http.server -b 127.0.0.1 {port}"
        ));
        launch.port = Some(port);
        (name, start(&launch))
    });
    for (name, copy) in &copies {
        eventually("it listens", || copy.listening_ports() == [port]);
        let mut client = Client::new(port).network(&copy.environment().network);
        assert_eq!(client.get("/name").unwrap().body(), name);
    }
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn a_server_outside_cannot_be_reached() {
    let outside = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = connects_to(outside.local_addr().unwrap().port());
    assert_eq!(output(start(&sandboxed(&script))), "False");
    assert_eq!(output(start(&shell(&script))), "True");
}

#[test]
#[ignore = "needs Linux namespaces"]
fn in_cluster_configuration_names_our_server() {
    let mut launch = sandboxed(
        "cd /var/run/secrets/kubernetes.io/serviceaccount; for file in *; do echo $file $(cat $file); \
         done; echo $KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT",
    );
    launch.pod.namespace = Some("shop".into());
    let expected = "ca.crt the CA\nnamespace shop\ntoken the token\n127.0.0.1:6443";
    assert_eq!(output(start(&launch)), expected);
}

#[test]
#[ignore = "needs Linux namespaces"]
fn the_user_s_certificate_folder_is_never_touched() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("tls.crt"), "mine").unwrap();
    fs::write(folder.path().join("notes"), "kept\n").unwrap();
    let names = || fs::read_dir(folder.path()).unwrap().count();
    // A program may also clear its temporary folder, where the private files are kept.
    let mut launch = sandboxed(
        "cd {cert_dir}; cat notes; head -1 tls.crt; rm tls.*; rm -rf $TMPDIR/.sandbox 2> /dev/null; \
         echo done; sleep 60",
    );
    launch.cert_dir = Some(folder.path().to_owned());
    let program = start(&launch);
    eventually("it is done", || program.tail(1) == "done");
    assert_eq!(program.tail(3), "kept\n-----BEGIN CERTIFICATE-----\ndone");
    assert_eq!(names(), 2);
    drop(program);
    for (name, text) in [("tls.crt", "mine"), ("notes", "kept\n")] {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
    }
}

#[test]
#[ignore = "needs Linux namespaces"]
fn volumes_appear_at_any_path_and_the_machine_s_files_stay() {
    let folder = TempDir::new().unwrap();
    let mut launch = sandboxed(
        "cat /crashloop-volume/a/b /etc/crashloop-file; test -d /crashloop-empty -a -f /etc/passwd \
         && echo there; echo written > result",
    );
    launch.folder = Some(folder.path().to_owned());
    let files = [("/crashloop-volume/a/b", "one\n"), ("/etc/crashloop-file", "two\n")];
    launch.pod.files = files.map(|(path, text)| (path.into(), text.into())).into();
    launch.pod.folders = vec!["/crashloop-empty".into()];
    assert_eq!(output(start(&launch)), "one\ntwo\nthere");
    assert_eq!(fs::read_to_string(folder.path().join("result")).unwrap(), "written\n");
    assert!(files.iter().all(|(path, _)| !fs::exists(path).unwrap()));
}

#[test]
#[ignore = "needs Linux namespaces"]
fn what_a_program_writes_beside_an_absent_certificate_folder_is_kept() {
    let folder = TempDir::new().unwrap();
    let mut launch = sandboxed("read go < go; head -1 certs/serving/tls.crt > written");
    launch.folder = Some(folder.path().to_owned());
    launch.cert_dir = Some(folder.path().join("certs/serving"));
    let go = folder.path().join("go");
    assert!(std::process::Command::new("mkfifo").arg(&go).status().unwrap().success());
    // The copy that made the folder must not take it from the other.
    let (first, second) = (start(&launch), start(&launch));
    drop(first);
    fs::write(&go, "\n").unwrap();
    output(second);
    let written = fs::read_to_string(folder.path().join("written")).unwrap();
    assert_eq!(written, "-----BEGIN CERTIFICATE-----\n");
    assert!(!folder.path().join("certs").exists());

    launch.cert_dir = launch.folder.clone();
    let environment = Environment::new(&launch, &Notes::default()).unwrap();
    let refusal = Program::prepare(&launch, &Endpoints { environment, ..Endpoints::default() });
    assert!(refusal.unwrap_err().to_string().contains("cannot cover the program's working folder"));
}

/// Whether `auto` keeps the sandbox for a program whose output is its result, and the notes.
fn keeps_the_sandbox(script: &str) -> (bool, Vec<String>) {
    let (mut launch, notes) = (shell(script), Notes::default());
    launch.sandbox = Mode::Auto;
    let calibrate = |environment: &Environment| {
        let result = output(start_in(environment, &launch));
        notes.note(format!("sandboxed: {}", environment.is_sandboxed()));
        let is_healthy = !result.contains("crash");
        let results = [("its output".to_owned(), result)].into();
        Ok::<_, LaunchError>(((), CleanRun { is_healthy, results, ..CleanRun::default() }))
    };
    let ((), environment) =
        calibrate_where_it_works(&launch, &notes, &Cutoff::default(), calibrate, |()| {}).unwrap();
    (environment.is_sandboxed(), notes.all())
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn auto_leaves_the_sandbox_only_for_a_program_that_does_something_else_outside() {
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let needs_it = connects_to(database.local_addr().unwrap().port());
    let (is_kept, notes) = keeps_the_sandbox(&needs_it);
    assert!(!is_kept && notes.len() == 2 && notes[0] == "sandboxed: false", "{notes:?}");
    assert!(notes[1].starts_with("running without a sandbox: its output differs"), "{notes:?}");

    let has_a_bug_too = format!("[ $({needs_it}) = True ] && echo crash later || echo crash early");
    assert!(!keeps_the_sandbox(&has_a_bug_too).0);

    let stays = (true, vec!["sandboxed: true".to_owned()]);
    assert_eq!(keeps_the_sandbox(&format!("{needs_it} > /dev/null; echo same")), stays);
    assert_eq!(keeps_the_sandbox(&format!("{needs_it} > /dev/null; date +%N")), stays);
    assert_eq!(keeps_the_sandbox("echo crash"), stays);

    // Only the second start, which is the first outside, has another result.
    let starts = format!("{}/starts-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    std::fs::write(&starts, "").unwrap();
    let by_chance = format!("echo >> {starts}; [ $(wc -l < {starts}) = 2 ]; echo $?");
    assert_eq!(keeps_the_sandbox(&format!("{needs_it} > /dev/null; {by_chance}")), stays);
    assert_eq!(std::fs::read_to_string(&starts).unwrap().lines().count(), 4);
}

#[test]
#[ignore = "needs Linux namespaces and Python"]
fn auto_stays_in_the_sandbox_for_a_program_that_misses_only_pods_and_services() {
    let database = TcpListener::bind("127.0.0.1:0").unwrap();
    let differs_outside = connects_to(database.local_addr().unwrap().port());
    let stays = |failures: &[&str]| {
        let lines =
            failures.iter().map(|it| format!("echo dial tcp {it}: connect: connection refused; "));
        keeps_the_sandbox(&(String::from_iter(lines) + &differs_outside)).0
    };
    assert!(stays(&["127.0.3.7:9999", "db.shop.svc:80"]));
    assert!(!stays(&["127.0.3.7:9999", "127.0.0.1:5432"]));
}
