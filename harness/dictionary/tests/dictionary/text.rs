use crashloop_dictionary::of_text;

use crate::shown;

fn terms(text: &str) -> String {
    shown(&of_text(text, &["widgets.acme.io".into()]))
}

#[test]
fn a_denial_gives_its_key_and_the_values_that_it_asks_for() {
    for (text, expected) in [
        (r#"annotation "acme.io/mode" must be one of fast, slow"#, "[acme.io/mode] fast slow"),
        ("acme.io/mode must be 'on' or 'off' for a Pod", "[acme.io/mode] on off"),
        ("the label other.dev/tier must be gold.", "[other.dev/tier] gold"),
        (r#"missing label "team""#, "[team]"),
        (r#"spec.mode: Unsupported value: "x": supported values: "Fast", "Slow""#, "Fast Slow"),
        ("mode is not one of [tcp udp]", "tcp udp"),
        (r#"level=warn msg="label \"team\" must be set to \"core\"""#, "[team] core"),
    ] {
        assert_eq!(terms(text), expected, "{text}");
    }
}

#[test]
fn a_structured_log_gives_its_keys_but_not_its_names_times_and_ids() {
    let fields = r#"{"level":"info","ts":"2026-01-02T03:04:05Z","caller":"app/main.go:12",
        "name":"web","msg":"skipping","annotation":"acme.io/sync","allowed":["always","never"]}"#;
    assert_eq!(terms(fields), "[acme.io/sync] always never");
    assert_eq!(terms(&format!("INFO\tReconciling\t{fields}")), "[acme.io/sync] always never");
}

#[test]
fn ordinary_output_gives_nothing() {
    for text in [
        "I0102 03:04:05.678 1 main.go:12] Starting workers for widgets.acme.io/v1beta1",
        "pulled quay.io/acme/app:1.2 and images.example.org/app from https://acme.io/docs",
        "github.com/acme/app/internal.Run(0xc000123456)",
        "replicas must be greater than zero, and the name should be reviewed by someone",
        "expected 3f2b8c1e-9a4d-4c6b-8e2f-1a2b3c4d5e6f",
        "admin password set to hunter2abc",
        r#"bad token, expected "letmein""#,
        r#"{"broken": "#,
        "\"",
        &"é".repeat(5000),
    ] {
        assert_eq!(terms(text), "", "{text}");
    }
}
