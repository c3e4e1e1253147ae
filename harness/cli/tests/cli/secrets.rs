//! No secret is written or printed, and a replay gets the real values.

use crate::support::{Project, Ran, format_1, small_webhook};

/// The given token, raw and in base64, and the value that `program.py` makes.
const SECRETS: [&str; 3] = ["open-sesame", "b3Blbi1zZXNhbWU", "made-by-the-program"];
const LACKING: &str = "in place of the secret values vault/token/";

fn project() -> Project {
    let project = Project::new();
    for file in ["guard.yaml", "secret.yaml", "program.py", "unmasked-finding.json"] {
        project.copy(&format!("harness/cli/tests/secrets/{file}"), file);
    }
    project.copy("harness/targets/metacontroller/tests/hooks/styles/mirror.yaml", "mirror.yaml");
    std::os::unix::fs::symlink(small_webhook(), project.path("webhook")).unwrap();
    project
}

#[track_caller]
fn assert_no_secret(project: &Project, ran: &Ran) {
    let entries = walkdir::WalkDir::new(project.path("out")).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    let mut texts = Vec::from_iter(files.map(|it| std::fs::read_to_string(it.path()).unwrap()));
    assert!(texts.len() >= 4, "the reports and a finding");
    texts.extend([ran.stdout.clone(), ran.stderr.clone()]);
    for (text, secret) in texts.iter().flat_map(|text| SECRETS.map(|secret| (text, secret))) {
        assert!(!text.contains(secret), "{secret} in:\n{text}");
    }
}

/// Of the flaws, the first needs the real token and prints it, and the second is unrelated.
fn assert_masked_and_replayed(search: &str, program: &str, [flaw, other]: [&str; 2]) {
    let project = project();
    let flags = "--seed 1 --out out --markdown out/report.md";
    let ran = project.line(&format!("{search} {flags} -- {program} {flaw}"));
    let ran = ran.exits(1).says("cannot parse <masked>");
    assert_no_secret(&project, &ran);
    let pasted = project.shell(ran.replay_line()).exits(1).says("1 still failing");
    assert_no_secret(&project, &pasted);

    let replay = |flags, flaw| project.line(&format!("replay out {flags} -- {program} {flaw}"));
    replay("", flaw).exits(3).says("the saved failure did not show").says(LACKING);
    replay("", other).exits(3).says("a different failure showed").says(LACKING);
    replay("-f secret.yaml", "none").exits(0).says("HELD");
    let ran = replay("-f secret.yaml --out again", other).exits(1).says("a different failure");
    assert!(!ran.stdout.contains("still failing"), "{}", ran.stdout);
    assert!(!project.read("again/junit.xml").contains("cannot parse"));

    let command = search.split(' ').next().unwrap();
    for table in [String::new(), format!("[{command}]")] {
        project.write("crashloop.toml", format!("{table}\nfile = ['secret.yaml']"));
        replay("", flaw).exits(1).says("1 still failing");
    }
}

#[test]
fn a_webhook_s_finding_hides_a_secret_and_replays_with_it() {
    let search = "webhook -f guard.yaml -f secret.yaml --cases 3 --starts 0";
    assert_masked_and_replayed(search, "./webhook", ["prints-a-token", "refuses-secrets"]);
}

#[test]
#[ignore = "needs Python"]
fn a_hook_s_finding_hides_a_secret_and_replays_with_it() {
    let search = "hook -f mirror.yaml --cases 1";
    assert_masked_and_replayed(search, "python3 program.py hook", ["hyphen", "other"]);
}

#[test]
#[ignore = "needs Python"]
fn a_controller_s_finding_hides_a_secret_and_replays_with_it() {
    let search = "controller -f secret.yaml --cases 1 --jobs 1";
    assert_masked_and_replayed(search, "python3 program.py controller", ["hyphen", "other"]);
}

#[test]
fn a_finding_from_before_values_were_masked_replays_and_is_reported_without_them() {
    let project = project();
    let replay = |flags| {
        project.line(&format!("replay unmasked-finding.json {flags} -- ./webhook prints-a-token"))
    };
    replay("").exits(3).says(LACKING);
    let ran = replay("-f secret.yaml --out out").exits(1).says("1 still failing");
    assert_no_secret(&project, &ran);
}

#[test]
fn a_secret_in_the_command_or_in_an_error_is_masked_too() {
    let project = project();
    let search = "webhook -f guard.yaml -f secret.yaml --cases 3 --starts 0 --out out --";
    let program = r#"sh -c 'test ${#0} = 11 && exec ./webhook prints-a-token' open-sesame"#;
    let ran = project.shell(&format!("\"$0\" {search} {program}")).exits(1);
    assert_no_secret(&project, &ran);
    project.shell(ran.replay_line()).exits(1).says("1 still failing");

    let failing = "\"$0\" hook -f mirror.yaml -- sh -c 'echo bad token open-sesame; exit 7'";
    project.shell(failing).refuses("bad token <masked>");
}

#[test]
fn a_replay_line_names_a_variable_and_replay_looks_its_value_up() {
    let project = project();
    let variables = "--env API_TOKEN=open-sesame --env 'LISTEN=127.0.0.1:{port}'";
    let program = r#"sh -c 'test ${#API_TOKEN} = 11 && exec ./webhook refuses-secrets'"#;
    let search = "webhook -f guard.yaml --cases 3 --starts 0 --out out";
    project.write("guard.yaml", project.read("guard.yaml").replace("open-sesame", "elsewhere"));
    let ran = project.shell(&format!("\"$0\" {search} {variables} -- {program}")).exits(1);
    assert_no_secret(&project, &ran);
    let line = ran.replay_line();
    assert!(line.contains(".json --env API_TOKEN --env 'LISTEN=127.0.0.1:{port}' -- "), "{line}");

    project.shell(line).refuses("--env API_TOKEN has no value: set API_TOKEN in the environment");
    project.shell(&format!("API_TOKEN=open-sesame {line}")).exits(1).says("1 still failing");
    for table in ["", "[webhook]", "[replay]"] {
        project.write("crashloop.toml", format!("{table}\nenv = {{ API_TOKEN = 'open-sesame' }}"));
        project.shell(line).exits(1).says("1 still failing");
    }
}

#[test]
fn an_agent_that_prints_a_secret_variable_does_not_give_it_away() {
    let project = Project::new();
    let program = "sh -c 'echo refused: $BROKER_PASSWORD; exit 7'";
    for command in ["mqtt".to_owned(), format!("replay {}", format_1("programs/mqtt.json"))] {
        let line = format!("\"$0\" {command} --env BROKER_PASSWORD -- {program} 2>&1");
        project.shell(&format!("BROKER_PASSWORD=open-sesame {line}")).says("refused: <masked>");
    }
}

#[test]
fn a_copy_of_a_secret_inside_other_base64_is_not_saved_and_is_put_back() {
    let project = project();
    // The base64 of "user:open-sesame".
    let copy = "dXNlcjpvcGVuLXNlc2FtZQ==";
    let map = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{auth: '{copy}'}}}}"
    );
    project.write("map.yaml", map);
    let search = "webhook -f guard.yaml -f secret.yaml -f map.yaml --cases 3 --starts 0 --out out";
    let ran = project.line(&format!("{search} -- ./webhook prints-a-token")).exits(1);
    let saved = project.shell("cat out/findings/*.json").stdout;
    assert!(!saved.contains(copy) && saved.contains("{masked:ConfigMap/default/a#1}"), "{saved}");
    project.shell(&ran.replay_line().replace("prints-a-token", "none")).exits(0).says("HELD");
    project
        .line("replay out -f secret.yaml -- ./webhook none")
        .exits(3)
        .says("ConfigMap/default/a#1");
}

#[test]
fn replay_gives_the_variables_that_the_search_took_from_the_file() {
    let project = project();
    project.write("crashloop.toml", "[webhook]\nenv = { FLAW = 'prints-a-token' }");
    let program = "sh -c 'exec ./webhook $FLAW'";
    let search = "webhook -f guard.yaml -f secret.yaml --cases 3 --starts 0 --out out";
    let ran = project.shell(&format!("FLAW=none \"$0\" {search} -- {program}")).exits(1);
    project.shell(&format!("FLAW=none {}", ran.replay_line())).exits(1).says("1 still failing");
    project.shell(&format!("\"$0\" replay out -f secret.yaml -- {program}")).exits(1);
}

#[test]
fn the_way_to_the_users_own_cluster_is_never_looked_up() {
    let project = project();
    let search = "webhook -f guard.yaml -f secret.yaml --cases 3 --starts 0 --out out";
    let ran =
        project.line(&format!("{search} --env KUBECONFIG=absent -- ./webhook prints-a-token"));
    assert!(ran.exits(1).replay_line().contains("KUBECONFIG=absent"));
    let bare = "KUBECONFIG=mine \"$0\" replay out --env KUBECONFIG -- ./webhook none";
    project.shell(bare).refuses("--env KUBECONFIG is never taken from your environment");
}

#[test]
fn the_password_in_a_variable_that_is_a_url_is_masked() {
    let variable = "--env DATABASE_URL=postgres://shop:open-sesame@db/orders";
    let line =
        format!("\"$0\" mqtt {variable} -- sh -c 'echo refused: $DATABASE_URL; exit 7' 2>&1");
    Project::new().shell(&line).says("refused: postgres://shop:<masked>@db/orders");
}
