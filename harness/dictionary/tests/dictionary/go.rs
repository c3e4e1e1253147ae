use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{folder, groups};

/// The order of a `switch` is the compiler's, so only the key has to come first.
const EXPECTED: [&str; 8] = [
    "[acme.io/mode] y on off fast mirror passive failover round-robin least-recently-used-first",
    "[acme.io/tier] gold silver",
    "[acme.io/region] europe asia africa",
    "[acme.io/drain] immediately",
    "[acme.io/target] tcp unix: primary .eu.internal staging canary",
    "[other.dev/zone] north south",
    "[inject] enabled Always sidecar-",
    "[team] core",
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/widget")
}

fn build(flags: &[&str], folder: &Path) {
    let mut go = Command::new("go");
    go.arg("build").args(flags).arg("-o").arg(folder.join("widget")).current_dir(source());
    let output = go.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn check(flags: &[&str]) {
    let folder = folder(&[]);
    build(flags, folder.path());
    let found = groups(&["./widget"], folder.path());
    fn unordered(group: &str) -> (Option<&str>, BTreeSet<&str>) {
        (group.split(' ').next(), group.split(' ').collect())
    }
    let first: Vec<_> = found.iter().take(EXPECTED.len()).map(|group| unordered(group)).collect();
    assert_eq!(first, EXPECTED.map(unordered), "{flags:?}: {found:#?}");
    for noise in ["logged", "generated", "config-name", "v1beta1", "json", "github", "quay", "docs"]
    {
        assert!(!found.concat().contains(noise), "{flags:?}: {noise} is in {found:#?}");
    }
}

#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn each_key_of_a_go_binary_comes_with_the_words_that_its_value_is_compared_with() {
    for flags in
        [&[][..], &["-ldflags=-s -w"], &["-gcflags=./...=-N -l"], &["-cover", "-covermode=atomic"]]
    {
        check(flags);
    }
}

#[test]
#[ignore = "needs Go and a C compiler, on Linux and x86-64"]
fn the_race_detector_and_the_systems_linker_change_nothing() {
    check(&["-race"]);
    check(&["-buildmode=pie", "-ldflags=-s -w -linkmode=external"]);
}

#[test]
#[ignore = "needs Go, on Linux and x86-64"]
fn a_damaged_go_binary_gives_no_panic() {
    let folder = folder(&[]);
    build(&["-ldflags=-s -w"], folder.path());
    let whole = fs::read(folder.path().join("widget")).unwrap();
    let table = memchr::memmem::find(&whole, b"\xf1\xff\xff\xff\0\0\x01\x08").unwrap();
    for field in 1..9 {
        for byte in [0, 1, 0xff] {
            let mut damaged = whole.clone();
            damaged[table + 8 * field..][..8].fill(byte);
            fs::write(folder.path().join("damaged"), damaged).unwrap();
            assert!(groups(&["./damaged"], folder.path()).len() <= 256);
        }
    }
    fs::write(folder.path().join("cut"), &whole[..table]).unwrap();
    assert!(groups(&["./cut"], folder.path()).concat().contains("[acme.io/"));
}

#[test]
fn go_run_is_read_from_the_modules_source() {
    let found = groups(&["go", "run", "."], &source());
    assert_eq!(found[..3], EXPECTED[..3], "{found:#?}");
}
