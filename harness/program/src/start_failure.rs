//! The common reasons why a program does not start, and what to do about each.

use crate::crash::pattern::pattern;
use crate::launch::leads_to_a_cluster;
use std::path::Path;

/// `words`, then the program's last `output` if there is any, and then the cure if one is known.
pub fn with_output_and_cure(words: &str, command: &[String], output: &str) -> String {
    let mut message = words.to_owned();
    if !output.is_empty() {
        message += &format!("; its last output:\n{output}");
    }
    if let Some(cure) = cure(command, output) {
        message += &format!("\nhint: {cure}");
    }
    message
}

/// Whether `output` says that a port was taken.
pub fn lacks_its_port(output: &str) -> bool {
    output.contains("EADDRINUSE") || output.to_lowercase().contains("address already in use")
}

fn cure(command: &[String], output: &str) -> Option<String> {
    if lacks_its_port(output) {
        return Some(
            "a port that the program needs is in use. Stop the process that holds it, or make the \
             program listen on {port} and {probe_port}. With --sandbox on, it has ports of its own"
                .to_owned(),
        );
    }
    if output.contains("leader election namespace") || output.contains("LeaderElectionNamespace") {
        return Some(
            "leader election needs the namespace of the program's Pod, which it finds only in a \
             sandbox. Give --sandbox on, or start the program without leader election"
                .to_owned(),
        );
    }
    if let Some(name) = missing_variable(output) {
        if leads_to_a_cluster(name) {
            return Some(
                "the program knows only in-cluster configuration, which it finds only in a \
                 sandbox. Give --sandbox on"
                    .to_owned(),
            );
        }
        return Some(format!(
            "the program seems to need the environment variable {name}. Give --env {name}=VALUE, \
             or take the variables from its Deployment with --deployment NAME"
        ));
    }
    is_go_run(command).then(|| GO_RUN.to_owned())
}

/// Why `go run` is slow, and what to use instead.
pub const GO_RUN: &str = "`go run` compiles the program in each start, which can take minutes the \
    first time. Build it with `go build -cover -o bin/manager`, and give ./bin/manager as the command";

/// Whether `command` compiles a Go program before it runs it.
pub fn is_go_run(command: &[String]) -> bool {
    matches!(command, [go, run, ..] if Path::new(go).ends_with("go") && run == "run")
}

fn missing_variable(output: &str) -> Option<&str> {
    let lacks_value = pattern!(concat!(
        "(?i)not (set|defined|found|present|provided)|must be (set|defined|provided)|unset|",
        "missing|required|empty|undefined|KeyError"
    ));
    // A name that is called a variable, or else one with an underscore.
    let variable = pattern!(concat!(
        r#"(?i:variable|env var|env|KeyError):? [\\'"`$]*([A-Z][A-Z0-9_]+)\b"#,
        r"|\b([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b"
    ));
    let mut complaints = output.lines().rev().filter(|line| lacks_value.is_match(line));
    let captures = complaints.find_map(|line| variable.captures(line))?;
    Some(captures.get(1).or(captures.get(2))?.as_str())
}

#[cfg(test)]
mod tests {
    use super::cure;

    #[test]
    fn a_missing_variable_is_named_in_the_words_of_each_runtime() {
        for (output, name) in [
            ("WATCH_NAMESPACE must be set", "WATCH_NAMESPACE"),
            (r#"{"level":"ERROR","msg":"required env \"REGION\" is empty"}"#, "REGION"),
            ("Traceback (most recent call last):\nKeyError: 'TOKEN'", "TOKEN"),
            ("starting\nError: missing environment variable: POD_NAME\nbye", "POD_NAME"),
        ] {
            let cure = cure(&[], output).unwrap_or_default();
            assert!(cure.contains(&format!("--env {name}=VALUE")), "{output}: {cure}");
        }
    }

    #[test]
    fn other_output_gets_no_guess() {
        for output in ["ERROR config file not found", "LOG_LEVEL is debug\nno such file", ""] {
            assert_eq!(cure(&["./go".to_owned()], output), None, "{output}");
        }
    }
}
