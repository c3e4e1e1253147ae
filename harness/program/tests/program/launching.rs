use crate::{PATIENCE, shell, started};
use crashloop_program::{ApiAccess, Endpoints, Exit, Launch, LaunchError, Program};
use std::fs;

fn output_of(launch: &Launch, endpoints: &Endpoints) -> (Program, String) {
    let mut program = Program::prepare(launch, endpoints).unwrap();
    program.start().unwrap();
    assert_eq!(program.wait(PATIENCE), Some(Exit::Code(0)), "{}", program.tail(20));
    let output = program.tail(200);
    (program, output)
}

fn refusal(launch: &Launch) -> LaunchError {
    Program::prepare(launch, &Endpoints::default()).unwrap_err()
}

#[test]
fn placeholders_and_variables_agree() {
    let mut launch = shell(
        "echo {port} $CRASHLOOP_PORT {broker} $CRASHLOOP_BROKER $CRASHLOOP_UPSTREAM_MY_HOOK $URL \
         '{\"a\":1}' '${port}'; test {cert_dir} = $TMPDIR/k8s-webhook-server/serving-certs && \
         test -s $CRASHLOOP_CERT_DIR/tls.key && test {kubeconfig} = $KUBECONFIG",
    );
    launch.env.push(("URL".into(), "{upstream:my-hook}/sync".into()));
    let upstreams = vec![("my-hook".into(), "u".into())];
    let endpoints = Endpoints { broker_port: Some(7), upstreams, ..Default::default() };
    let (program, output) = output_of(&launch, &endpoints);
    let port = program.port();
    let expected = format!("{port} {port} 127.0.0.1:7 127.0.0.1:7 u u/sync {{\"a\":1}} ${{port}}");
    assert_eq!(output, expected);
}

#[test]
fn the_kubeconfig_names_only_our_server() {
    let api = ApiAccess { url: "https://127.0.0.1:1".into(), ca_pem: None, token: "t".into() };
    let endpoints = Endpoints { api: Some(api), ..Default::default() };
    let (_, output) = output_of(&shell("cat $KUBECONFIG"), &endpoints);
    let config: serde_json::Value = serde_json::from_str(&output).unwrap();
    assert_eq!(config["clusters"].as_array().unwrap().len(), 1);
    assert_eq!(config["clusters"][0]["cluster"]["server"], "https://127.0.0.1:1");
}

#[test]
fn a_template_is_copied_with_its_placeholders_filled() {
    let folder = tempfile::tempdir().unwrap();
    let template = folder.path().join("agent.toml");
    fs::write(&template, "port = {port}").unwrap();
    let mut launch = shell("basename {template}; cat {template}");
    launch.template = Some(template.clone());
    let (program, output) = output_of(&launch, &Endpoints::default());
    assert_eq!(output, format!("agent.toml\nport = {}", program.port()));
    assert_eq!(fs::read_to_string(template).unwrap(), "port = {port}");
}

#[test]
fn a_template_in_utf_16_or_with_a_byte_order_mark_arrives_as_plain_utf_8() {
    let text = "\u{feff}é: {port}";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [little, big, text.into()] {
        let template = tempfile::NamedTempFile::new().unwrap();
        fs::write(&template, bytes).unwrap();
        let mut launch = shell("cat {template}");
        launch.template = Some(template.path().into());
        let (program, output) = output_of(&launch, &Endpoints::default());
        assert_eq!(output, format!("é: {}", program.port()));
    }
}

#[test]
fn a_bad_template_is_refused_with_its_line() {
    for (bytes, cause) in [
        (&b"a: 1\nb: caf\xe9\n"[..], ":2: the text is not UTF-8, nor UTF-16"),
        (b"a: 1\n\nb: {broker}\n", ":3 uses {broker}"),
    ] {
        let template = tempfile::NamedTempFile::new().unwrap();
        fs::write(&template, bytes).unwrap();
        let mut launch = shell("true");
        launch.template = Some(template.path().into());
        let error = refusal(&launch).to_string();
        assert!(error.starts_with(&format!("{}{cause}", template.path().display())), "{error}");
    }
}

#[test]
fn a_placeholder_with_nothing_behind_it_is_an_error() {
    assert!(refusal(&shell("echo {broker}")).to_string().starts_with("the command uses {broker}"));
}

#[test]
fn a_mounted_service_account_is_refused() {
    let token = tempfile::NamedTempFile::new().unwrap();
    let mut launch = shell("true");
    launch.service_account_token = Some(token.path().into());
    assert!(refusal(&launch).to_string().contains("--allow-service-account"));
}

#[test]
fn a_fixed_port_that_is_taken_is_an_error() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut launch = shell("true");
    launch.port = Some(taken.local_addr().unwrap().port());
    assert!(matches!(refusal(&launch), LaunchError::PortInUse(_)));
}

#[test]
fn a_missing_program_is_an_error() {
    let mut launch = shell("");
    launch.command = vec!["./no-such-program".into()];
    let error = Program::prepare(&launch, &Endpoints::default()).unwrap().start().unwrap_err();
    assert!(error.to_string().starts_with("cannot start ./no-such-program: "), "{error}");
}

#[test]
fn a_program_is_looked_up_in_its_own_path_at_each_start() {
    let folder = tempfile::tempdir().unwrap();
    let mut launch = shell("exit 7");
    launch.command[0] = "late".into();
    launch.env.push(("PATH".into(), folder.path().display().to_string()));
    let mut program = Program::prepare(&launch, &Endpoints::default()).unwrap();
    let error = program.start().unwrap_err().to_string();
    assert!(error.starts_with("cannot start late: No such file"), "{error}");
    assert!(!program.is_running());
    std::os::unix::fs::symlink("/bin/sh", folder.path().join("late")).unwrap();
    program.start().unwrap();
    assert_eq!(program.wait(PATIENCE), Some(Exit::Code(7)));
}

#[test]
fn its_folder_is_looked_up_at_each_start() {
    let home = tempfile::tempdir().unwrap();
    let (folder, mut launch) = (home.path().join("work"), shell("cat name"));
    launch.folder = Some(folder.clone());
    let mut program = Program::prepare(&launch, &Endpoints::default()).unwrap();
    for name in ["first", "second"] {
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("name"), name).unwrap();
        program.start().unwrap();
        assert_eq!((program.wait(PATIENCE), &*program.tail(1)), (Some(Exit::Code(0)), name));
        std::fs::remove_dir_all(&folder).unwrap();
    }
    assert!(matches!(program.start(), Err(LaunchError::Spawn { .. })));
}

#[test]
fn exits_and_signals_are_told_apart() {
    assert_eq!(started(&shell("exit 139")).wait(PATIENCE), Some(Exit::Code(139)));
    assert_eq!(started(&shell("kill -9 $$")).wait(PATIENCE), Some(Exit::Signal(9)));
}

#[test]
fn a_flood_is_kept_as_a_bounded_tail_and_hides_no_crash() {
    let mut program = started(&shell(
        "head -c 3000000 /dev/zero; yes | head -n 5000; echo 'error: panic: boom [recovered]'",
    ));
    program.wait(PATIENCE).unwrap();
    assert_eq!(program.crashes()[0].crash.message, "panic: boom");
    assert!(program.output_bytes() > 3_000_000 && program.tail(usize::MAX).len() < 1000);
}
