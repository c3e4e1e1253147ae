//! The commands, flags, keys, variables and exit codes of release 0.1.0. None is ever taken out.

use crate::support::{Project, Ran, root};
use std::net::TcpListener;
use std::path::Path;

const SEARCH: &str = "seed=7 cases=1 check=no-crash jobs=1 baseline=known out=out markdown=out.md";
const SUBJECT: &str = "port=PORT cert-dir=certs env=GIVEN={port} template=template.txt settle=20s \
    ready=/readyz starts=1 cluster=embedded upstream=my-mock=reply.json tls allow-service-account";

/// Each variable that a program gets, and its placeholder.
const VARIABLES: [(&str, &str); 7] = [
    ("CRASHLOOP_PORT", "{port}"),
    ("CRASHLOOP_PROBE_PORT", "{probe_port}"),
    ("CRASHLOOP_CERT_DIR", "{cert_dir}"),
    ("KUBECONFIG", "{kubeconfig}"),
    ("CRASHLOOP_BROKER", "{broker}"),
    ("CRASHLOOP_UPSTREAM_MY_MOCK", "{upstream:my-mock}"),
    ("CRASHLOOP_TEMPLATE", "{template}"),
];

fn project() -> Project {
    let project = Project::new();
    project.copy("harness/targets/webhook/tests/fixtures/pods.yaml", "webhook.yaml");
    project.copy("harness/targets/metacontroller/examples/website/manifests.yaml", "hook.yaml");
    project.copy("scenarios/missing-status/upstream/manifests.yaml", "controller.yaml");
    project.write("mqtt.yaml", "topic: a/b\npayload: hello\n");
    project.write("reply.json", r#"{"ok": true}"#);
    project.write("template.txt", "{port}");
    project.write("known/.keep", "");
    let link =
        |target: &Path, name| std::os::unix::fs::symlink(target, project.path(name)).unwrap();
    link(&root().join("harness/cli/tests/format-1"), "stored");
    let binary = Path::new(env!("CARGO_BIN_EXE_crashloop"));
    link(&binary.with_file_name("examples/small-webhook"), "small-webhook");
    project
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Flags,
    Keys,
    /// In the command's own table, and with `_` for `-`.
    Table,
}

/// Runs `command` with `settings`, which are `NAME` or `NAME=VALUE`, in each of their forms.
fn each_form(command: &str, settings: &str, program: &str, judge: impl Fn(&Project, Ran)) {
    for form in [Form::Flags, Form::Keys, Form::Table] {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = settings.replace("PORT", &port.to_string());
        let (project, mut line, mut toml) = (project(), command.to_owned(), String::new());
        if form == Form::Table {
            toml += &format!("[{}]\n", command.split(' ').next().unwrap());
        }
        for setting in settings.split_whitespace() {
            let (name, value) = match setting.split_once('=') {
                Some((name, number)) if number.parse::<u64>().is_ok() => (name, number.into()),
                Some((name, text)) => (name, format!("{text:?}")),
                None => (setting, "true".into()),
            };
            match form {
                Form::Flags => line += &format!(" --{}", setting.replacen('=', " ", 1)),
                Form::Keys => toml += &format!("{name} = {value}\n"),
                Form::Table => toml += &format!("{} = {value}\n", name.replace('-', "_")),
            }
        }
        match form {
            _ if program.is_empty() => {}
            Form::Flags => line += &format!(" -- {program}"),
            _ => toml += &format!("command = [{program:?}]\n"),
        }
        project.write("crashloop.toml", &toml);
        println!("crashloop {line}\n{toml}");
        judge(&project, project.line(&line));
    }
}

/// Runs `command` with the flags of a search, and with `own`.
fn searches(command: &str, own: &str, program: &str, code: i32) {
    let time = if command == "soak" { "time=200ms" } else { "time=10m" };
    // These two exclude each other.
    for budget in [time, "shard=1/1"] {
        each_form(command, &format!("{SEARCH} {budget} {own}"), program, |project, ran| {
            ran.exits(code);
            assert_eq!(project.json("out/report.json")["seed"], 7);
            assert!(!project.read("out.md").is_empty());
        });
    }
}

#[test]
fn run_takes_its_flags_and_one_case_of_many_is_inconclusive() {
    searches("run concurrent-register", "skip=one-owner variant=fixed", "", 3);
}

#[test]
fn soak_takes_its_flags() {
    let own = "skip=none-lost duration=200ms publishers=2 interval=10ms variant=fixed keep-going";
    searches("soak", own, "", 0);
}

#[test]
fn webhook_takes_its_flags() {
    searches("webhook", &format!("{SUBJECT} skip=no-hang file=webhook.yaml"), "./small-webhook", 0);
}

/// A program that does nothing is inconclusive, once every input has been read.
#[test]
fn hook_controller_and_mqtt_take_their_flags() {
    for (command, check) in [("hook", "settles"), ("controller", "settles"), ("mqtt", "no-hang")] {
        searches(command, &format!("{SUBJECT} skip={check} file={command}.yaml"), "true", 3);
    }
}

#[test]
fn replay_takes_its_flags() {
    let settings = format!("{SUBJECT} file=hook.yaml report-to=again");
    each_form("replay stored/programs/hook.json", &settings, "true", |project, ran| {
        ran.exits(3);
        assert_eq!(project.json("again/report.json")["verdict"], "inconclusive");
    });
    let replay = "replay stored/run/findings/one-owner-b1e287e5.json";
    each_form(replay, "on-variant=fixed", "", |_, ran| drop(ran.exits(0)));
    project().line(replay).exits(1);
}

#[test]
fn report_takes_its_flags() {
    each_form("report stored/run", "baseline=known out=out markdown=out.md", "", |project, ran| {
        ran.exits(0);
        assert!(project.path("out/report.html").exists() && project.path("out.md").exists());
    });
}

#[test]
fn short_flags_aliases_and_the_small_commands_work() {
    let project = project();
    for line in ["hook -f hook.yaml -- true", "hook --filename hook.yaml -- true"] {
        project.line(line).exits(3);
    }
    let finding = "stored/run/findings/one-owner-b1e287e5.json";
    project.line(&format!("replay {finding} --variant fixed --out again")).exits(0);
    assert!(project.path("again/report.json").exists());
    for line in ["-h", "--help", "help", "help run", "-V", "--version", "init"] {
        project.line(line).exits(0).says("crashloop");
    }
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        project.line(&format!("completions {shell}")).exits(0).says("webhook");
    }
    project.line("run --no-such-flag").exits(2);
}

#[test]
fn every_scenario_variant_and_check_keeps_its_name() {
    let (listed, mut names, mut heading) = (project().line("list").exits(0).stdout, Vec::new(), "");
    for line in listed.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [sort, name, ..] if line.starts_with(' ') => {
                names.push(format!("{heading}: {sort} {name}"));
            }
            _ => heading = line.split(':').next().unwrap(),
        }
    }
    for name in include_str!("released-names.txt").lines() {
        assert!(names.iter().any(|it| it == name), "{name} is gone");
    }
}

#[test]
fn a_program_gets_every_variable_and_placeholder() {
    let project = project();
    let mut script = "test $PYTHONUNBUFFERED = 1 && test $(cat {template}) = {port} && \
        test {broker} = {broker_host}:{broker_port} && test $GIVEN = {port} && \
        test {cert_dir} = $TMPDIR/k8s-webhook-server/serving-certs"
        .to_owned();
    for (variable, placeholder) in VARIABLES {
        script += &format!(" && test ${variable} = {placeholder}");
    }
    script += " && touch agreed";
    let line =
        "mqtt --env GIVEN={port} --template template.txt --upstream my-mock=reply.json -- sh -xc";
    project.crashloop(&line.split(' ').chain([&*script]).collect::<Vec<_>>()).exits(3);
    assert!(project.path("agreed").exists());
}

#[test]
#[ignore = "needs kubectl and a control plane"]
fn kustomize_and_the_real_cluster_are_still_there() {
    let project = project();
    for (command, program, code) in
        [("webhook", "./small-webhook", 0), ("hook", "true", 3), ("controller", "true", 3)]
    {
        project.write(&format!("{command}/all.yaml"), project.read(&format!("{command}.yaml")));
        project.write(&format!("{command}/kustomization.yaml"), "resources: [all.yaml]");
        let rest = format!("--check no-crash --cases 1 -- {program}");
        project.line(&format!("{command} -k {command} --cluster real {rest}")).exits(code);
    }
    project.line("replay stored/programs/hook.json --kustomize hook -- true").exits(3);
    project.write("crashloop.toml", "kustomize = ['hook']\nenv = { A = 'b' }");
    project.line("hook -- true").exits(3);
}
