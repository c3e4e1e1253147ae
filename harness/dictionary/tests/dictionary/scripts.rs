use crate::{folder, groups};

const HOOK: &str = r#"#!/usr/bin/env python3
"""Looks at "acme.io/documented"."""
import rules
from rules import PREFIX

ENABLE = "acme.io/enable"  # not "acme.io/commented"
MODES = (
    "fast",
    "slow",
)

def wanted(pod):
    annotations = pod["metadata"].get("annotations", {})
    print("checking")
    return annotations.get(ENABLE) != "yes" and annotations[f"{PREFIX}/mode"] in MODES

def injected(labels):
    return "inject" in labels and labels.get(PREFIX + "/tier") in ("gold", "silver")

def owned(labels):
    return labels.get(rules.TEAM) == rules.CORE
"#;
const EXPECTED: [&str; 3] = [
    "[acme.io/enable] yes [acme.io/mode] fast slow",
    "[inject] [acme.io/tier] gold silver",
    "[team] core",
];

#[test]
fn a_constant_counts_where_it_is_used_however_the_script_is_started() {
    let folder = folder(&[
        ("app/hook.py", HOOK),
        ("app/rules.py", "PREFIX = 'acme.io'\nTEAM = 'team'\nCORE = 'core'"),
        ("start", "#!/bin/sh\nexec python3 \"$(dirname \"$0\")/app/hook.py\" \"$@\"\n"),
    ]);
    for command in [
        &["python3", "-u", "app/hook.py"][..],
        &["./app/hook.py"],
        &["python3.12", "-m", "app.hook"],
        &["uvicorn", "app.hook:server"],
        &["sh", "-c", "exec python app/hook.py"],
        &["./start"],
    ] {
        assert_eq!(groups(command, folder.path()), EXPECTED, "{command:?}");
    }
}

#[test]
fn javascript_gives_its_properties_cases_and_lists() {
    let server = r#"
        const KEY = 'acme.io/mode'; // 'acme.io/commented'
        function mode(pod) {
          switch (pod.metadata.annotations[KEY]) {
            case 'mirror': return 1;
            case `split`: return 2;
          }
        }
        const wanted = (pod) => {
          return ['on', 'always'].includes(pod.metadata.labels?.inject);
        };"#;
    let folder = folder(&[("server.js", server), ("node_modules/a/index.js", "x == 'library'")]);
    let expected = ["[acme.io/mode] mirror split", "on always [inject]"];
    assert_eq!(groups(&["node", "server.js"], folder.path()), expected);
}

#[test]
fn a_file_that_is_not_imported_comes_last() {
    let folder = folder(&[
        ("hook.py", "import rules"),
        ("other.py", "labels['acme.io/other'] == 'a'"),
        ("rules.py", "mode == 'strict'"),
    ]);
    assert_eq!(groups(&["python", "hook.py"], folder.path()), ["strict", "[acme.io/other] a"]);
}

#[test]
fn secrets_settings_tests_and_libraries_are_left_out() {
    let hook = r#"
DB_PASSWORD = "hunter2"
connect(user, password="swordfish")
login = os.environ.get("API_TOKEN", "letmein")
if given == DB_PASSWORD or request.token == "opensesame" or given == "x9Kq2mZ7pL4vB8nR":
    options = {"secret": "tiger"}
if kind == "Secret" and labels["acme.io/secret-name"] == "auto":
    pass
"#;
    let other = "x == 'elsewhere'";
    let folder = folder(&[
        ("hook.py", hook),
        ("settings.py", other),
        ("values.yaml", other),
        ("test_hook.py", other),
        ("tests/a.py", other),
        (".hidden/a.py", other),
        ("env/pyvenv.cfg", ""),
        ("env/a.py", other),
    ]);
    let found = groups(&["python", "hook.py", "values.yaml"], folder.path());
    assert_eq!(found, ["Secret [acme.io/secret-name] auto"]);
}

#[test]
fn a_huge_or_broken_script_gives_a_bounded_dictionary() {
    let many: String = (0..2000).map(|n| format!("def f{n}(x): return x == 'w{n}'\n")).collect();
    let doubling = "A = 'ab'\n".to_owned() + &"A = A + A\nB = A, B, B\n".repeat(100);
    let folder = folder(&[("hook.py", &format!("x = 'é\n= [ in . +\n{doubling}{many}\"\"\""))]);
    assert_eq!(groups(&["python", "hook.py"], folder.path()).len(), 256);
}
