use crate::{folder, groups};

#[test]
fn another_binary_gives_the_keys_under_its_domains_and_the_words_after_them() {
    let strings = "\x7fELF\0other.dev/key\0acme.io/mode\0fast\0slow\0cannot read %s\0\
        sync.acme.io/paused\0true\0widgets.acme.io/v1\0";
    let folder = folder(&[("app", strings)]);
    let expected = ["[acme.io/mode] fast slow", "[sync.acme.io/paused] true"];
    assert_eq!(groups(&["./app"], folder.path()), expected);
    assert_eq!(groups(&["env", "A=1", "./app"], folder.path()), expected);
}

#[test]
fn what_cannot_be_read_gives_nothing() {
    let folder = folder(&[("empty", ""), ("short", "\x7fELF"), ("notes.txt", "\"acme.io/mode\"")]);
    for command in [
        &[][..],
        &[""],
        &["./missing"],
        &["./empty"],
        &["./short"],
        &["./notes.txt"],
        &["/dev/zero"],
    ] {
        assert_eq!(groups(command, folder.path()), [""; 0], "{command:?}");
    }
}
