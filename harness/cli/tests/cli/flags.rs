//! Flags that a command has no use for.

use crate::support::{Project, format_1};

/// Each command with what makes it end at once, its exit code, and the flags that it ignores.
const IGNORED: [(&str, i32, &[&str]); 6] = [
    ("controller", 2, &["--tls"]),
    ("hook -f hook.yaml --time 1ms -- true", 3, &["--cluster real", "--starts 3", "--tls"]),
    ("mqtt", 2, &["--cluster real", "--deployment agent", "--ready /readyz"]),
    ("replay none", 3, &["--starts 3"]),
    ("soak --duration 0", 3, &["--cases 3", "--jobs 2"]),
    ("webhook", 2, &["--tls"]),
];

fn project() -> Project {
    let project = Project::new();
    project.copy("harness/targets/metacontroller/examples/website/manifests.yaml", "hook.yaml");
    project.write("none/.keep", "");
    project
}

#[test]
fn a_flag_that_was_ignored_gets_a_warning_and_is_not_in_the_help() {
    let project = project();
    for (line, code, flags) in IGNORED {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        assert!(!project.line(line).exits(code).stderr.contains("warning"), "{line}");
        let ran = project.line(&format!("{command} {} {rest}", flags.join(" "))).exits(code);
        let help = project.line(&format!("{command} --help")).stdout;
        for name in flags.iter().filter_map(|flag| flag.split(' ').next()) {
            let warning = format!("warning: {command} ignores {name}: ");
            assert!(ran.stderr.contains(&warning), "no {warning:?} in {}", ran.stderr);
            assert!(!help.contains(name), "{help}");
        }
    }
}

#[test]
fn a_flag_that_a_command_never_had_is_refused() {
    let project = project();
    project.line("run --tls").refuses("unexpected argument '--tls'");
    project.line("replay none --jobs 2").refuses("unexpected argument '--jobs'");
    project.line("mqtt -k none -- true").refuses("mqtt takes sample messages");
}

#[test]
fn a_key_for_all_commands_gets_no_warning_but_one_in_the_command_s_table_does() {
    let project = project();
    project.write("crashloop.toml", "cluster = 'real'\nkustomize = ['none']\n");
    let ran = project.line("mqtt -- ./absent").refuses("cannot start ./absent");
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    project.write("crashloop.toml", "[mqtt]\ncluster = 'real'\n");
    project.line("mqtt -- ./absent").refuses("warning: mqtt ignores --cluster");
}

#[test]
fn replay_warns_of_a_flag_that_none_of_its_findings_uses() {
    let project = project();
    project.write("crashloop.toml", "port = 9443\ncommand = ['true']\n");
    let scenario = format_1("run/findings/one-owner-b1e287e5.json");
    assert_eq!(project.crashloop(&["replay", &scenario]).exits(1).stderr, "");
    let ran = project.crashloop(&["replay", &scenario, "--settle", "1s"]).exits(1);
    assert_eq!(ran.stderr, "warning: replay ignores --settle: none of these findings uses it\n");

    project.write("crashloop.toml", "");
    let hook = format_1("programs/hook.json");
    let ran = project.crashloop(&["replay", &hook, "--tls", "--variant", "x", "--", "true"]);
    let ran = ran.exits(3);
    assert!(ran.stderr.contains("ignores --tls") && ran.stderr.contains("ignores --variant"));
    assert_eq!(ran.stderr.lines().count(), 2, "{}", ran.stderr);
}
