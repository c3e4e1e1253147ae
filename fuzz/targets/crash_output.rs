//! A subject's output, to the scanner that recognises the crashes of five languages.

#![no_main]

use crashloop_fuzz::{json, mutate_list, mutate_text, mutate_with};
use crashloop_program::crashes_in;

mutate_with!(|bytes, choices| {
    let mut lines: Vec<String> = String::from_utf8_lossy(bytes).lines().map(Into::into).collect();
    mutate_list(&mut lines, choices, |line, choices| {
        let logged = json::mutate(line.as_bytes(), choices).and_then(|it| it.try_into().ok());
        *line = logged.unwrap_or_else(|| mutate_text(line));
    });
    Some(lines.join("\n").into())
});

libfuzzer_sys::fuzz_target!(|bytes| {
    let output = String::from_utf8_lossy(bytes);
    let crashes = |text: &str| Vec::from_iter(crashes_in(text).into_iter().map(|it| it.crash));
    let found = crashes(&output);
    let after_a_log_line = crashes(&format!("starting\n\n{output}"));
    assert_eq!(found.len(), after_a_log_line.len(), "an ordinary line changed what was found");
    for crash in found {
        let is_blank = ["", "panic:", "fatal error:"].contains(&crash.message.trim());
        assert!(!is_blank, "{crash:?} has nothing to say");
    }
});
