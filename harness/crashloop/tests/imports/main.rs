//! No source files of a crate under `harness/` import each other in a circle.

mod graph;
mod modules;

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use graph::circles;
use modules::imports;

#[test]
fn no_files_of_a_crate_import_each_other_in_a_circle() {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut crates = 0;
    let mut report = String::new();
    for entry in WalkDir::new(harness).max_depth(4).sort_by_file_name() {
        let root = entry.unwrap().into_path();
        if root.ends_with("src/lib.rs") || root.ends_with("src/main.rs") {
            crates += 1;
            let folder = root.parent().unwrap().strip_prefix(harness).unwrap();
            for circle in circles(&imports(&root)) {
                report += &format!("harness/{}: {circle}\n", folder.display());
            }
        }
    }
    assert!(crates > 1, "no crates were found in {}", harness.display());
    assert!(report.is_empty(), "these files import each other in a circle:\n{report}");
}

fn circles_in(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, source) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, source).unwrap();
    }
    circles(&imports(&folder.path().join("lib.rs")))
}

#[test]
fn a_circle_is_found_however_the_import_is_written() {
    for import in [
        "use crate::A;",
        "use crate::{a::{A as Other}};",
        "use super::super::a::*;",
        "fn f() { use crate::a::A; }",
        "fn f(_: crate::A) {}",
        "use crate::a; fn f() { a::A::new(); }",
        "fn f() { vec![crate::A]; }",
    ] {
        let found = circles_in(&[
            ("lib.rs", "mod a; mod b; pub use a::A;"),
            ("a.rs", "use crate::b::C; pub struct A;"),
            ("b/mod.rs", "mod c; pub(crate) use c::C;"),
            ("b/c.rs", &format!("pub struct C; {import}")),
        ]);
        assert_eq!(found.len(), 1, "{import}");
        assert!(found[0].starts_with("a.rs -(C)-> b/c.rs -("), "{found:?}");
    }
}

#[test]
fn declarations_reexports_and_tests_are_not_imports() {
    let with_root = |more: &str| {
        circles_in(&[
            ("lib.rs", &format!("mod a; mod b; pub use a::A; struct Root; {more}")),
            ("a.rs", "use crate::Root; pub struct A; #[cfg(test)] mod tests { use crate::b::B; }"),
            ("b.rs", "use crate::A; pub struct B;"),
        ])
    };
    assert_eq!(with_root(""), [""; 0]);
    assert_eq!(with_root("fn f(_: A) {}"), ["a.rs -(Root)-> lib.rs -(A)-> a.rs"]);
}
