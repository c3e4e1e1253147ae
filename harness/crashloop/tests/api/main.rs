//! The public API of `crashloop`, against its committed listing. See docs/developing.md.

#[path = "../common/mod.rs"]
mod common;
mod listing;
mod reach;
mod rustdoc;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use listing::listing;

fn lines_of(file: &Path) -> BTreeSet<String> {
    fs::read_to_string(file).unwrap().lines().map(Into::into).collect()
}

/// The lines that only `these` has.
fn only_in(these: &BTreeSet<String>, others: &BTreeSet<String>) -> String {
    these.difference(others).map(|line| format!("{line}\n")).collect()
}

#[test]
#[ignore = "needs the Rust release whose rustdoc JSON public-api reads"]
fn nothing_released_has_changed_each_addition_is_listed_and_each_type_has_a_name() {
    let features = rustdoc::features();
    let crates = rustdoc::document(&features);
    let unnameable = reach::unnameable(&crates);
    assert!(unnameable.is_empty(), "export these, or hide what mentions them: {unnameable:?}");

    let mut current = listing(&crates);
    current.extend(features["crashloop"].iter().map(|name| format!("feature {name}")));

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/api");
    let (released, added) = (lines_of(&folder.join("released.txt")), folder.join("added.txt"));
    let (lost, additions) = (only_in(&released, &current), only_in(&current, &released));
    assert!(lost.is_empty(), "released, but now removed or changed:\n{lost}\nnew:\n{additions}");
    if std::env::var_os("CRASHLOOP_UPDATE_API").is_some() {
        fs::write(&added, additions).unwrap();
    }
    let listed = &released | &lines_of(&added);
    let (new, gone) = (only_in(&current, &listed), only_in(&listed, &current));
    assert!(
        current == listed,
        "if this is meant, run the test with CRASHLOOP_UPDATE_API=1\nnew:\n{new}\ngone:\n{gone}"
    );
}

/// Stands for our inner crates. Users can name `Door` and `Side`, and only meet the others.
const INNER: &str = "
    pub struct Door { pub side: Side }
    impl Door { pub fn key(&self, copies: u8) -> key::Key { todo!() } }
    #[derive(Clone)] pub enum Side { Front, Back }
    mod key { pub struct Key { pub teeth: u16, pub lock: crate::Lock } }
    pub struct Lock(std::sync::Arc<str>);
    pub struct Unrelated;
";

fn listing_over(inner: &str) -> BTreeSet<String> {
    listing(&crates_over(inner))
}

fn crates_over(inner: &str) -> rustdoc::Crates {
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.current_dir(&folder).env("RUSTC_BOOTSTRAP", "1");
        command.args(["--edition=2024", "--crate-type=lib", "-L.", "--out-dir=."]);
        common::output_of(command.args(arguments));
    };
    let outer = "extern crate inner; pub use inner::{Door, Side};";
    let crates = [("inner", inner), ("crashloop", outer)].map(|(name, source)| {
        let file = format!("{name}.rs");
        fs::write(folder.path().join(&file), source).unwrap();
        run("rustc", &[&file, "--emit=metadata"]);
        run("rustdoc", &[&[&*file], &rustdoc::JSON_FLAGS[..]].concat());
        (name.to_owned(), rustdoc::read(folder.path(), name))
    });
    crates.into()
}

#[test]
#[ignore = "needs the Rust release whose rustdoc JSON public-api reads"]
fn each_kind_of_break_in_an_inner_crate_loses_a_line_and_a_harmless_change_none() {
    let before = listing_over(INNER);
    for (from, to, lost) in [
        ("copies: u8", "copies: u32", "pub fn Door::key(&self, u8) -> Key"),
        ("pub fn", "fn", "pub fn Door::key(&self, u8) -> Key"),
        ("#[derive(Clone)]", "", "impl std::clone::Clone for Side"),
        ("Back", "Back, Roof", "exhaustive Side { Front, Back }"),
        ("side: Side", "side: Side, width: u8", "exhaustive Door { side }"),
        ("teeth: u16", "teeth: u8", "pub Key::teeth: u16"),
        ("sync::Arc", "rc::Rc", "impl std::marker::Send for Lock"),
    ] {
        let gone = only_in(&before, &listing_over(&INNER.replace(from, to)));
        assert!(gone.lines().any(|line| line == lost), "{from} to {to} loses:\n{gone}");
    }
    let harmless = INNER.replace("Unrelated", "Other").replace("copies", "count");
    assert_eq!(listing_over(&harmless.replace("mod key", "mod k").replace("key::", "k::")), before);
}

#[test]
#[ignore = "needs the Rust release whose rustdoc JSON public-api reads"]
fn a_type_that_is_not_exported_is_reported_unless_only_hidden_items_mention_it() {
    let unnameable = |inner: &str| Vec::from_iter(reach::unnameable(&crates_over(inner)));
    assert_eq!(unnameable(INNER), ["inner::Key", "inner::Lock"]);
    assert_eq!(unnameable(&INNER.replace("pub fn", "#[doc(hidden)] pub fn")), [""; 0]);
}
