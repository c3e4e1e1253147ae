//! The crate's integration tests.

#[test]
fn the_tables_of_builtin_kinds_load() {
    assert!(crashloop_manifest::Kind::builtins().len() > 50);
}
