//! Input past a limit is refused by name. `benches/limits.rs` measures how quickly.

use crashloop_manifest::{Kind, Mutator, Problem, Stage, read_path, read_str, to_yaml};

fn problem(text: &str) -> Problem {
    read_str("f.yaml", text).unwrap_err().problem
}

#[test]
fn a_file_over_64_mib_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((64 << 20) + 1).unwrap();
    assert!(read_path(file.path()).unwrap_err().to_string().ends_with("the limit of 64 MiB"));
}

#[test]
fn nesting_is_allowed_to_256_levels_and_no_further() {
    let json = |levels: usize| "[".repeat(levels) + &"]".repeat(levels);
    let flow = |levels: usize| format!("a: {}", json(levels - 1));
    let block = |levels: usize| "- ".repeat(levels) + "a";
    for nest in [&json as &dyn Fn(usize) -> String, &flow, &block] {
        assert!(read_str("f.yaml", &nest(256)).is_ok());
        assert!(matches!(problem(&nest(257)), Problem::TooDeep));
        assert!(matches!(problem(&nest(100_000)), Problem::TooDeep));
    }
}

#[test]
fn aliases_cannot_add_levels_past_the_limit() {
    let nest = |inner: &str| "[".repeat(200) + inner + &"]".repeat(200);
    assert!(matches!(
        problem(&format!("a: &a {}\nb: {}", nest("1"), nest("*a"))),
        Problem::TooDeep
    ));
}

#[test]
fn a_file_that_is_weighed_first_reads_as_a_small_one_does() {
    let text = "a: &a {b: [1, {c: d}]}\ne: {<<: [*a], f: *a}\n---\n- g\n";
    let padded = format!("{text}#{}", " ".repeat(16 << 20));
    assert_eq!(read_str("f.yaml", &padded).unwrap(), read_str("f.yaml", text).unwrap());
}

#[test]
fn an_alias_bomb_is_refused() {
    let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let text = "k0: &a0 x\n".to_owned() + &(1..30).map(level).collect::<String>();
    assert!(matches!(problem(&text), Problem::TooManyAliases));
}

#[test]
fn the_deepest_allowed_object_can_be_mutated_and_written() {
    let spec = "{a: ".repeat(255) + "1" + &"}".repeat(255);
    let text = format!("apiVersion: a.b/v1\nkind: A\nmetadata: {{name: a}}\nspec: {spec}");
    let sample = read_str("f.yaml", &text).unwrap().remove(0).value;
    assert_eq!(read_str("f.yaml", &to_yaml(&sample)).unwrap()[0].value, sample);
    let mutator = Mutator::new(&Kind::schemaless("a.b/v1", "A"), sample, Stage::Stored).unwrap();
    assert_eq!(mutator.sweep().take(20).count(), 20);
}
