use crashloop_core::text::{escape_controls, normalise, shell_path, shell_word};
use std::path::Path;

#[test]
fn control_characters_cannot_steer_a_terminal() {
    assert_eq!(escape_controls("é\u{1b}[2J\r\n\u{202e}"), r"é\u{1b}[2J\r\n\u{202e}");
}

#[test]
fn messages_with_one_cause_normalise_alike() {
    assert_eq!(normalise("index 3 of pod-7f9c"), normalise("index 12 of pod-a01b"));
    assert_ne!(normalise("index 3 is nil"), normalise("index 3 is taken"));
}

#[cfg(unix)]
#[test]
fn a_shell_reads_each_quoted_word_back_unchanged() {
    for word in
        ["plain", "two words", "$(echo x)", "it's \"so\"; `true`", "new\nline\u{1b}", "*", ""]
    {
        let script = format!("printf %s {}", shell_word(word));
        let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), word);
    }
    assert_eq!(shell_path(Path::new("-rf")), "./-rf");
}
